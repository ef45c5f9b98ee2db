//! The project's own chores. Run `cargo xtask --help`.

mod archive;
mod browser;
mod python;
mod starter;
mod test;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, after installing the Python packages that they compare against
    Test {
        /// Passed on to `cargo test`; with any, the tests in Python are left out
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Set up libtorch, and install `instar` and `instar-torch`
    Install {
        /// Passed on to `cargo install`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run rustfmt, clippy, ruff, mypy and, with Node.js 26, Biome
    Lint,
    /// Time instar beside its Python peers; `cargo xtask bench -- --help` lists the benchmarks
    Bench {
        /// Passed on to the benchmark
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Pack the program, OpenVINO and the starter's weights for this kind of machine
    Archive {
        /// Where to put it
        #[arg(default_value = "dist")]
        folder: PathBuf,
    },
    /// Make the starter model again
    Starter {
        /// The folder that holds the sets named in models/README.md
        data: PathBuf,
        /// Keeps its detector and its tuned backbone, which are trained unless they are there
        #[arg(long, value_name = "FOLDER")]
        parts: PathBuf,
    },
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    // Asked for now, since one build of this program may serve several checkouts.
    let own_folder = shell.var("CARGO_MANIFEST_DIR")?;
    let root = Path::new(&own_folder).parent().expect("xtask is in the workspace");
    match Task::parse() {
        Task::Test { arguments } => test::run(&shell, root, &arguments)?,
        Task::Install { arguments } => {
            python::activate_trainer(&shell, root)?;
            for package in ["instar-cli", "instar-torch"] {
                let (path, arguments) = (root.join("crates").join(package), &arguments);
                cmd!(shell, "cargo install --locked --force --path {path} {arguments...}").run()?;
            }
        }
        Task::Lint => {
            shell.change_dir(root);
            python::activate_tools(&shell, root)?;
            cmd!(shell, "cargo fmt --all --check").run()?;
            cmd!(shell, "cargo clippy --release --locked --workspace --all-targets -- -D warnings")
                .run()?;
            cmd!(shell, "ruff format --check").run()?;
            cmd!(shell, "ruff check").run()?;
            cmd!(shell, "mypy").run()?;
            cmd!(shell, "npx --yes @biomejs/biome@2.6.13 check --error-on-warnings").run()?;
        }
        Task::Bench { arguments } => {
            python::activate_tools(&shell, root)?;
            let (instar, bench) = (build_instar(&shell)?, root.join("bench/main.py"));
            let package = python::lay_out_package(&shell, root, &instar)?;
            cmd!(shell, "python {bench} --instar {instar} {arguments...}")
                .env("PYTHONPATH", package.path())
                .run()?;
        }
        Task::Archive { folder } => {
            cmd!(shell, "cargo build --release --locked --package instar-cli").run()?;
            println!(
                "Wrote {}.",
                archive::make(&shell, &built_instar()?, root, &folder)?.display()
            );
        }
        Task::Starter { data, parts } => {
            python::activate_tools(&shell, root)?;
            starter::make(&shell, &build_instar(&shell)?, &data, &parts, root)?;
        }
    }
    Ok(())
}

/// Builds both programs, and returns the path of `instar`.
fn build_instar(shell: &Shell) -> Result<PathBuf> {
    cmd!(shell, "cargo build --release --locked --workspace").run()?;
    built_instar()
}

fn built_instar() -> Result<PathBuf> {
    let name = format!("instar{}", std::env::consts::EXE_SUFFIX);
    Ok(std::env::current_exe()?.with_file_name(name))
}
