//! Running the tests.

use std::path::Path;

use anyhow::Result;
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
    cmd!(shell, "cargo test {build...} --no-fail-fast {arguments...}").run()?;
    if arguments.is_empty() {
        browser::install(shell)?;
        // With `--tests`, what was compiled for them serves again.
        cmd!(shell, "cargo build {build...} --lib --tests").run()?;
        let package = python::lay_out_package(shell, root, &built_instar()?)?;
        cmd!(shell, "pytest -q -p no:cacheprovider tests/web tests/python")
            .env("INSTAR", built_instar()?)
            .env("PYTHONPATH", package.path())
            .run()?;
    }
    Ok(())
}

/// Options for a release build in which the crates that leave the arithmetic to others are not
/// optimised, since compiling them takes longer than running them.
fn quick_build() -> Vec<String> {
    let plain = ["cli", "py", "torch"]
        .map(|name| format!("--config=profile.release.package.instar-{name}.opt-level=0"));
    ["--release", "--locked", "--workspace"].map(String::from).into_iter().chain(plain).collect()
}
