//! The Python environment of the tests, benchmarks and linters.

use std::{env, path::Path};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Installs `requirements-dev.txt` if need be, and puts that Python first on the shell's path.
/// It lives in the user's cache, since it is several gigabytes that every checkout can share.
pub fn activate(shell: &Shell, root: &Path) -> Result<()> {
    let home =
        dirs::cache_dir().context("this user has no cache folder")?.join("instar-dev/python");
    let programs = home.join(if cfg!(windows) { "Scripts" } else { "bin" });
    let (wanted, installed) = (root.join("requirements-dev.txt"), home.join("installed.txt"));
    if shell.read_file(&installed).ok() != Some(shell.read_file(&wanted)?) {
        let (system, python) =
            (if cfg!(windows) { "python" } else { "python3" }, programs.join("python"));
        cmd!(shell, "{system} -m venv {home}").run().context("Python 3.11 or later is needed")?;
        cmd!(shell, "{python} -m pip install --quiet uv").run()?;
        cmd!(shell, "{python} -m uv pip install --quiet --python {python} -r {wanted}").run()?;
        shell.copy_file(wanted, installed)?;
    }
    let path = shell.var_os("PATH").unwrap_or_default();
    shell.set_var("PATH", env::join_paths([programs].into_iter().chain(env::split_paths(&path)))?);
    Ok(())
}
