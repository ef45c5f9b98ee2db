//! Python environments: one for the tests, benchmarks and linters, and one for the trainer.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use xshell::{Shell, TempDir, cmd};

const HUB_WAIT: &str = "HF_HUB_ETAG_TIMEOUT";

/// The tools' environment: it lives in the user's cache, since it is several gigabytes that every
/// checkout can share.
pub fn activate_tools(shell: &Shell, root: &Path) -> Result<()> {
    let cache = dirs::cache_dir().context("this user has no cache folder")?;
    activate(
        shell,
        &cache.join("instar-dev/python"),
        &shell.read_file(root.join("requirements-dev.txt"))?,
    )?;
    // The hub's client overflows on a wait of over 24 days, which some mirrors ask for.
    if let Ok(Ok(seconds)) = shell.var(HUB_WAIT).map(|text| text.parse::<u64>()) {
        shell.set_var(HUB_WAIT, seconds.min(24 * 60 * 60).to_string());
    }
    // Test programs of other crates link libtorch too, and lack `instar-torch`'s path to it.
    let libraries = Path::new(&shell.var("LIBTORCH")?).join("lib");
    prepend(
        shell,
        if cfg!(target_os = "macos") { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" },
        libraries,
    )
}

/// The installed trainer's own environment, so that its torch never meets the user's.
pub fn activate_trainer(shell: &Shell, root: &Path) -> Result<()> {
    let requirements = shell.read_file(root.join("requirements-dev.txt"))?;
    let torch = requirements
        .lines()
        .find(|line| line.starts_with("torch=="))
        .context("torch is not pinned")?;
    let data = dirs::data_local_dir().context("this user has no data folder")?;
    activate(shell, &data.join("instar").join(torch.replace("==", "-")), torch)
}

/// A folder that holds the Python package, with the library that cargo has built beside `instar`.
/// A wheel would compile every crate again; `cargo xtask bench installs` tries the real thing.
pub fn lay_out_package(shell: &Shell, root: &Path, instar: &Path) -> Result<TempDir> {
    let folder = shell.create_temp_dir()?;
    let package = shell.create_dir(folder.path().join("instar"))?;
    for file in shell.read_dir(root.join("python/instar"))?.iter().filter(|own| own.is_file()) {
        shell.copy_file(file, &package)?;
    }
    let library = instar.with_file_name(format!("{DLL_PREFIX}instar_py{DLL_SUFFIX}"));
    shell.copy_file(
        library,
        package.join(if cfg!(windows) { "_native.pyd" } else { "_native.so" }),
    )?;
    Ok(folder)
}

/// Installs the requirements if need be, and points the shell at that Python and its libtorch.
fn activate(shell: &Shell, home: &Path, requirements: &str) -> Result<()> {
    let programs = home.join(if cfg!(windows) { "Scripts" } else { "bin" });
    let (python, wanted, installed) =
        (programs.join("python"), home.join("wanted.txt"), home.join("installed.txt"));
    if shell.read_file(&installed).ok().as_deref() != Some(requirements) {
        let system = if cfg!(windows) { "python" } else { "python3" };
        cmd!(shell, "{system} -m venv {home}").run().context("Python 3.11 or later is needed")?;
        shell.write_file(&wanted, requirements)?;
        cmd!(shell, "{python} -m pip install --quiet uv").run()?;
        // Where Python may not keep its own bytecode, importing timm would take 13 s every time.
        cmd!(shell, "{python} -m uv pip install --quiet --compile-bytecode --python {python}")
            .arg("-r")
            .arg(&wanted)
            .run()?;
        shell.copy_file(wanted, installed)?;
    }
    let packages =
        cmd!(shell, "{python} -c 'import sysconfig; print(sysconfig.get_path(\"platlib\"))'")
            .read()?;
    shell.set_var("LIBTORCH", Path::new(&packages).join("torch"));
    prepend(shell, "PATH", programs)
}

fn prepend(shell: &Shell, variable: &str, folder: PathBuf) -> Result<()> {
    let rest = shell.var_os(variable).map(|folders| env::split_paths(&folders).collect::<Vec<_>>());
    shell.set_var(variable, env::join_paths([folder].into_iter().chain(rest.unwrap_or_default()))?);
    Ok(())
}
