# For each system: the archive, the Python wheel and the trainer's wheel. A tag drafts a release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest images, so that what they build runs on the most machines.
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable
      # In the system's own shell: the tar that comes with Git for Windows writes no zip files.
      - run: cargo xtask archive dist
      - run: python -m pip wheel --no-deps --wheel-dir dist .
      - name: The wheel names the samples
        shell: bash
        run: |
          python -m pip install dist/instar-*.whl
          instar identify samples | grep '^ladybird'
      - name: Build the trainer's wheel
        if: runner.os != 'Windows'
        env:
          LIBTORCH_USE_PYTORCH: "1"
        run: python -m pip wheel --no-deps --wheel-dir dist ./crates/instar-torch
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
