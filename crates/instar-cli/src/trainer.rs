//! Installing `instar-torch`, and handing a command over to it.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::{self, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use instar_core::{Progress, files::beside_the_program, packages};

use crate::{Terminal, paths::data_folder, report::Finish};

const PACKAGE: &str = "crates/instar-torch";

/// Add training, `explain` and GPUs, with a PyTorch of their own that never meets yours
#[derive(Args)]
pub struct InstallTrainer {
    /// The instar_trainer wheel; or, with Rust and a C++ compiler, instar's source folder or git URL
    source: PathBuf,
}

impl InstallTrainer {
    pub fn run(self) -> Result<Finish> {
        let (wanted, home) = (self.requirement()?, home()?);
        Terminal::default()
            .note(&format!("installing in {}, which takes some minutes", home.display()));
        packages::install(&home, &[wanted], &[("LIBTORCH_USE_PYTORCH", "1")], || false)
            .with_context(|| format!("cannot write {}", home.display()))?
            .map_err(|log| anyhow!(log).context("neither uv nor pip could install the trainer"))?;
        writeln!(io::stdout(), "Installed. `instar train` now works from any folder.")?;
        Ok(Finish::AllDone)
    }

    /// As pip takes it.
    fn requirement(&self) -> Result<OsString> {
        let text = self.source.to_string_lossy();
        if text.contains("://") {
            let url = text.trim_start_matches("git+");
            return Ok(format!("instar-trainer @ git+{url}#subdirectory={PACKAGE}").into());
        }
        let name = self.source.file_name().unwrap_or_default().to_string_lossy();
        let is_wheel = name.starts_with("instar_trainer-") && name.ends_with(".whl");
        let path = if is_wheel { self.source.clone() } else { self.source.join(PACKAGE) };
        ensure!(
            path.exists(),
            "{text} is not an instar_trainer wheel, instar's source folder or a git URL"
        );
        Ok(path::absolute(path)?.into())
    }
}

fn home() -> Result<PathBuf> {
    Ok(data_folder()?.join(concat!("trainer-", env!("CARGO_PKG_VERSION"))))
}

/// Becomes `instar-torch`: the one beside this program, the one that it installed, or one on the
/// path. It returns only if that fails.
pub fn hand_over(arguments: &[OsString]) -> anyhow::Error {
    let name = format!("instar-torch{}", env::consts::EXE_SUFFIX);
    let installed =
        || home().ok().map(|own| own.join("bin").join(&name)).filter(|path| path.exists());
    let program = beside_the_program(&name).or_else(installed).unwrap_or(name.into());
    let error = replace_process(Command::new(program).args(&arguments[1..]));
    match error.kind() {
        io::ErrorKind::NotFound => anyhow!(
            "this needs the trainer, which is not installed\n\
             run: instar install-trainer SOURCE, with instar's source folder or git URL, or the instar_trainer wheel"
        ),
        _ => anyhow!(error).context("cannot start instar-torch"),
    }
}

/// Signals meant for this program then reach that one.
fn replace_process(command: &mut Command) -> io::Error {
    cfg_select! {
        unix => std::os::unix::process::CommandExt::exec(command),
        _ => match command.status() {
            Ok(status) => std::process::exit(status.code().unwrap_or(1)),
            Err(error) => error,
        },
    }
}
