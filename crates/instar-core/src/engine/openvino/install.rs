//! Where OpenVINO's library is, and how the first run gets it: from Intel's Python wheel.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use anyhow::{Context, Result, bail};

use crate::{Progress, packages};

const VERSION: &str = "2026.5.1";

/// Offline, an install takes seconds to fail, which every command would otherwise pay.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3600);

/// The folder of packages of the Python that instar has been imported into.
static HOSTS_PACKAGES: OnceLock<PathBuf> = OnceLock::new();

/// Makes this process take OpenVINO from a folder of Python packages, if it is there.
pub fn look_for_openvino_in(packages: PathBuf) {
    let _ = HOSTS_PACKAGES.set(packages);
}

/// The path of `openvino_c`: beside the program, in its Python environment, or in the cache.
pub fn library(cache: &Path, insist: bool, progress: &dyn Progress) -> Result<PathBuf> {
    let home = cache.join(format!("openvino-{VERSION}"));
    let of_host = HOSTS_PACKAGES.get().and_then(|packages| find(packages, "."));
    if let Some(library) = of_host.or_else(beside_the_program).or_else(|| find(&home, ".")) {
        return Ok(library);
    }
    let failure = cache.join("openvino-install.log");
    let failed_ago = failure.metadata().and_then(|log| log.modified()).map(|time| time.elapsed());
    if insist || !matches!(failed_ago, Ok(Ok(ago)) if ago < PAUSE_AFTER_FAILURE) {
        progress.note(&format!("installing OpenVINO {VERSION} in {}, once", home.display()));
        install(&home, &failure).with_context(|| format!("cannot write in {}", cache.display()))?;
    }
    match find(&home, ".") {
        Some(library) => Ok(library),
        None => bail!(
            "neither uv nor pip could install OpenVINO (see {}; --engine openvino tries again)",
            failure.display()
        ),
    }
}

fn beside_the_program() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let packages = [".", "..", "../lib/python3*/site-packages", "../Lib/site-packages"];
    packages.iter().find_map(|packages| find(program.parent()?, packages))
}

fn find(root: &Path, packages: &str) -> Option<PathBuf> {
    let root = glob::Pattern::escape(root.to_str()?);
    glob::glob(&format!("{root}/{packages}/openvino/libs/*openvino_c.*")).ok()?.flatten().next()
}

/// Leaves the package in `home`, or what went wrong in the file `failure`.
fn install(home: &Path, failure: &Path) -> Result<()> {
    // Only the wheel's shared libraries are used, so any Python's wheel will do.
    let wanted = format!("openvino=={VERSION}");
    let arguments = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", &wanted];
    match packages::install(home, &arguments, &[], || find(home, ".").is_some())? {
        Ok(()) => drop(fs::remove_file(failure)),
        Err(log) => fs::write(failure, log)?,
    }
    Ok(())
}
