//! One file for people with no Rust, Python or network: the program, OpenVINO and the starter's weights.

use std::{
    env::consts::{ARCH, OS},
    fmt::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

/// Parts of OpenVINO for other devices and file formats.
const UNUSED: [&str; 11] = [
    "gpu",
    "npu",
    "auto",
    "hetero",
    "gguf",
    "jax",
    "paddle",
    "pytorch",
    "tensorflow",
    "cache.json",
    ".pc",
];

/// Packs `instar` with what its first run fetches, and returns the archive's path.
pub fn make(shell: &Shell, instar: &Path, root: &Path, out: &Path) -> Result<PathBuf> {
    let (scratch, name) =
        (shell.create_temp_dir()?, format!("instar-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION")));
    let [folder, cache, hub] = [&name, "cache", "hub"].map(|part| scratch.path().join(part));
    shell.create_dir(&folder)?;
    shell.copy_file(instar, &folder)?;
    let (packed, samples) =
        (folder.join(instar.file_name().context("it is a file")?), root.join("samples"));
    cmd!(shell, "{packed} identify {samples} --engine openvino --cache {cache}")
        .env("HF_HUB_CACHE", &hub)
        .run()?;

    let is_used = |file: &PathBuf| {
        !UNUSED
            .iter()
            .any(|part| file.file_name().is_some_and(|name| name.to_string_lossy().contains(part)))
    };
    let libraries =
        matching(&cache, "openvino-*/openvino/libs/*")?.into_iter().filter(is_used).collect();
    let mut checkpoints = matching(&hub, "*/blobs/*")?;
    checkpoints.retain(|file| file.extension().is_none());
    for (files, place) in [
        (libraries, "openvino/libs"),
        (checkpoints, "weights"),
        (matching(&samples, "*")?, "samples"),
        (matching(root, "LICENSE-*")?, "licences"),
        (matching(&cache, "openvino-*/*.dist-info/licenses/**/*")?, "licences/openvino"),
    ] {
        let place = shell.create_dir(folder.join(place))?;
        files.iter().try_for_each(|file| shell.copy_file(file, &place))?;
    }
    shell.copy_file(root.join("models/README.md"), folder.join("licences/starter-model.md"))?;
    shell.write_file(folder.join("licences/rust-libraries.txt"), notices(shell, root)?)?;
    shell.write_file(folder.join("README.txt"), include_str!("archive.txt"))?;

    // Windows' own tar writes the zip files that its users expect.
    let ending = if cfg!(windows) { "zip" } else { "tar.gz" };
    let (archive, parent) =
        (shell.create_dir(out)?.join(format!("{name}.{ending}")), scratch.path());
    cmd!(shell, "tar -acf {archive} -C {parent} {name}").run()?;
    Ok(archive)
}

fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    Ok(glob::glob(&format!("{folder}/{pattern}"))?
        .flatten()
        .filter(|path| path.is_file())
        .collect())
}

/// The licence files of each library that is linked, and of what it embeds, such as a font.
fn notices(shell: &Shell, root: &Path) -> Result<String> {
    let manifest = root.join("Cargo.toml");
    let linked = cmd!(
        shell,
        "cargo tree --locked --manifest-path {manifest} -p instar-cli -e normal --prefix none"
    )
    .read()?;
    let metadata =
        cmd!(shell, "cargo metadata --locked --format-version 1 --manifest-path {manifest}")
            .read()?;
    let (metadata, mut text): (Value, _) = (serde_json::from_str(&metadata)?, String::new());
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let [name, version, licence, manifest] = ["name", "version", "license", "manifest_path"]
            .map(|key| package[key].as_str().unwrap_or_default());
        if package["source"].is_null()
            || !linked.lines().any(|line| line.starts_with(&format!("{name} v{version}")))
        {
            continue;
        }
        writeln!(text, "\n===== {name} {version}: {licence}\n")?;
        for pattern in ["**/LICEN[CS]E*", "**/COPYING*", "NOTICE*"] {
            for file in matching(&Path::new(manifest).with_file_name(""), pattern)? {
                writeln!(text, "{}", String::from_utf8_lossy(&shell.read_binary_file(file)?))?;
            }
        }
    }
    Ok(text)
}
