//! Running the tests.

use std::{path::Path, process::Command};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{browser, built_instar, python};

/// With `arguments` for `cargo test`, the tests in Python are left out.
pub fn run(shell: &Shell, root: &Path, arguments: &[String]) -> Result<()> {
    shell.change_dir(root);
    python::activate_tools(shell, root)?;
    // Tests run side by side, and libtorch's idle threads would spin on each other's cores.
    shell.set_var("OMP_WAIT_POLICY", "passive");
    // They load hundreds of networks, and huge pages spare many of the page faults.
    shell.set_var("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
    let build = &quick_build();
    let in_rust = cmd!(shell, "cargo test {build...} --no-fail-fast {arguments...}");
    if !arguments.is_empty() {
        return Ok(in_rust.run()?);
    }

    browser::install(shell)?;
    // With `--tests`, what is compiled now serves them too.
    cmd!(shell, "cargo build {build...} --lib --tests").run()?;
    let package = python::lay_out_package(shell, root, &built_instar()?)?;
    let pytest = cmd!(shell, "pytest -q -p no:cacheprovider tests/web tests/python")
        .env("INSTAR", built_instar()?)
        .env("PYTHONPATH", package.path());
    // It mostly waits for browsers and servers, so it runs beside the others.
    let mut in_python = Command::from(pytest).spawn()?;
    let (in_rust, in_python) = (in_rust.run(), in_python.wait()?);
    ensure!(in_python.success(), "the tests in Python failed");
    Ok(in_rust?)
}

/// Options for a release build in which the crates that leave the arithmetic to others are barely
/// optimised, since compiling them takes longer than running them.
fn quick_build() -> Vec<String> {
    let lightly = ["cli", "py", "reference", "survey", "torch"]
        .map(|name| format!("--config=profile.release.package.instar-{name}.opt-level=1"));
    ["--release", "--locked", "--workspace"].map(String::from).into_iter().chain(lightly).collect()
}
