//! Where OpenVINO's library is, and how the first run gets it: from Intel's Python wheel.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail};

use crate::Progress;

const VERSION: &str = "2026.5.1";

/// Offline, an install takes seconds to fail, which every command would otherwise pay.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3600);

/// Each is tried in turn; they use whatever package index the user has set up.
const INSTALLERS: [&[&str]; 3] = [
    &["uv", "pip", "install"],
    &["python3", "-m", "pip", "install", "--retries=1", "--no-compile", "--no-input"],
    &["python", "-m", "pip", "install", "--retries=1", "--no-compile", "--no-input"],
];

/// The path of `openvino_c`: beside the program, in its Python environment, or in the cache.
pub fn library(cache: &Path, insist: bool, progress: &dyn Progress) -> Result<PathBuf> {
    let home = cache.join(format!("openvino-{VERSION}"));
    if let Some(library) = beside_the_program().or_else(|| find(&home, ".")) {
        return Ok(library);
    }
    let failure = cache.join("openvino-install.log");
    let failed_ago = failure.metadata().and_then(|log| log.modified()).map(|time| time.elapsed());
    if insist || !matches!(failed_ago, Ok(Ok(ago)) if ago < PAUSE_AFTER_FAILURE) {
        progress.note(&format!("installing OpenVINO {VERSION} in {}, once", home.display()));
        install(cache, &home, &failure)
            .with_context(|| format!("cannot write in {}", cache.display()))?;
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
    let packages = [".", "../lib/python3*/site-packages", "../Lib/site-packages"];
    packages.iter().find_map(|packages| find(program.parent()?, packages))
}

fn find(root: &Path, packages: &str) -> Option<PathBuf> {
    let root = glob::Pattern::escape(root.to_str()?);
    glob::glob(&format!("{root}/{packages}/openvino/libs/*openvino_c.*")).ok()?.flatten().next()
}

/// Leaves the package in `home`, or what went wrong in the file `failure`.
fn install(cache: &Path, home: &Path, failure: &Path) -> Result<()> {
    fs::create_dir_all(cache)?;
    let mut log = String::new();
    for installer in INSTALLERS {
        let draft = tempfile::Builder::new().prefix(".openvino-").tempdir_in(cache)?;
        // Only the wheel's shared libraries are used, so any Python's wheel will do.
        let outcome = Command::new(installer[0])
            .args(&installer[1..])
            .args(["--no-deps", "--only-binary=:all:", "--python-version=3.12", "--target=."])
            .arg(format!("openvino=={VERSION}"))
            // `python -m` would run a `pip.py` that lay in the user's current folder.
            .current_dir(draft.path())
            .stdin(Stdio::null())
            .output();
        let cause = match outcome {
            Ok(output) if output.status.success() => {
                // Another run may have got there first.
                if find(home, ".").is_none() {
                    let _ = fs::remove_dir_all(home);
                    fs::rename(draft.path(), home)
                        .or_else(|error| find(home, ".").map(drop).ok_or(error))?;
                }
                let _ = fs::remove_file(failure);
                return Ok(());
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
            Err(error) => error.to_string(),
        };
        log += &format!("{}: {cause}\n", installer.join(" "));
    }
    Ok(fs::write(failure, log)?)
}
