"""Installs the last commit in every documented way, and identifies a photo in an empty folder with
an empty cache; then again with no network. It needs Linux, and the right to `unshare` the network."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from timing import print_table

ROOT = Path(__file__).parents[1]
OFFLINE = ["unshare", "--map-root-user", "--net"]


def run(*command: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, check=True, cwd=ROOT, env=environment)


def cargo(home: Path, *source: str | Path) -> Path:
    run("cargo", "install", "--locked", "--quiet", "--root", home, *source)
    return home / "bin" / "instar"


def pip(home: Path, source: str | Path) -> Path:
    run(sys.executable, "-m", "venv", home)
    run(home / "bin" / "pip", "install", "--quiet", source)
    return home / "bin" / "instar"


def wheel(home: Path) -> Path:
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", home, ".")
    return pip(home, *home.glob("*.whl"))


def archive(home: Path) -> Path:
    run("cargo", "xtask", "archive", home)
    shutil.unpack_archive(next(home.glob("*.tar.gz")), home)
    return next(home.glob("*/instar"))


WAYS: dict[str, Callable[[Path], Path]] = {
    "the archive": archive,
    "cargo, from the path": lambda home: cargo(home, "--path", "crates/instar-cli"),
    "cargo, from git": lambda home: cargo(home, "--git", ROOT.as_uri(), "instar-cli"),
    "pip, from a wheel": wheel,
    "pip, from git": lambda home: pip(home, f"git+{ROOT.as_uri()}"),
}


def first_answer(program: Path, desk: Path, is_online: bool) -> str:
    """Its time. Offline there are no other programs either."""
    caches = {"XDG_CACHE_HOME": str(desk / "cache"), "HF_HOME": str(desk / "hub")}
    environment = (
        {**os.environ, **caches, "PYTHONPATH": ""} if is_online else {**caches, "PATH": ""}
    )
    guard = [] if is_online else [shutil.which(OFFLINE[0]) or OFFLINE[0], *OFFLINE[1:]]
    command = [*guard, str(program), "identify", "bee.jpg", "--engine=openvino"]
    start = time.perf_counter()
    table = subprocess.check_output(command, cwd=desk, env=environment, text=True)
    if not table.splitlines()[1].startswith("bee "):
        raise RuntimeError(f"{program} printed {table}")
    return f"{time.perf_counter() - start:.1f}"


def every_way(scratch: Path) -> None:
    rows = []
    for number, (name, install) in enumerate(WAYS.items()):
        program, desk = install(scratch / f"home-{number}"), scratch / f"desk-{number}"
        desk.mkdir()
        shutil.copy(ROOT / "samples" / "bee.jpg", desk)
        first = first_answer(program, desk, is_online=install is not archive)
        rows.append([name, first, first_answer(program, desk, is_online=False)])
    print_table(["installed by", "first run, s", "offline after it, s"], rows)
