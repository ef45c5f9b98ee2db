//! What several commands share.

use std::{
    ffi::OsString,
    io::{self, Write},
    num::NonZeroU16,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use instar_core::{
    EngineChoice, Model, Progress, Runtime, RuntimeOptions,
    engine::Precision,
    evaluate::Share,
    files::{Existing, draft_beside},
};
use instar_data::LabelledSet;
use serde::Serialize;

use crate::{Device, Libtorch, Terminal};

/// How a command ended, if it did its job.
pub enum Finish {
    AllDone,
    SomeFailed,
}

impl Finish {
    pub fn with_failures(count: usize) -> Self {
        if count == 0 { Self::AllDone } else { Self::SomeFailed }
    }
}

#[derive(Args)]
#[command(next_help_heading = "This machine")]
pub struct Machine {
    /// Where to compute [default: a GPU for `train` and `explain` if there is one, else the CPU]
    #[arg(long, global = true, value_enum)]
    pub device: Option<Device>,
    /// What runs the networks on the CPU
    #[arg(long, global = true, value_enum, default_value_t)]
    engine: EngineName,
    /// How exactly they are run
    #[arg(long, global = true, value_enum, default_value_t)]
    precision: PrecisionName,
    /// How many photos to work on at once [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where to keep OpenVINO, compiled networks and features [default: your cache folder]
    #[arg(long, global = true, env = "INSTAR_CACHE", value_name = "FOLDER")]
    cache: Option<OsString>,
    #[arg(skip)]
    pub libtorch: Option<&'static dyn Libtorch>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum EngineName {
    /// OpenVINO, or rten where that cannot be had
    #[default]
    Auto,
    /// Intel's engine, installed by the first run
    Openvino,
    /// The built-in engine, which is slower
    Rten,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum PrecisionName {
    /// The quickest that this processor and the model allow
    #[default]
    Auto,
    /// Never int8
    Float,
    /// 32-bit floats throughout
    F32,
}

impl Machine {
    /// The GPU that was asked for.
    pub fn gpu(&self) -> Option<Device> {
        self.device.filter(|&device| device != Device::Cpu)
    }

    pub fn precision(&self) -> Precision {
        match self.precision {
            PrecisionName::Auto => Precision::Auto,
            PrecisionName::Float => Precision::Float,
            PrecisionName::F32 => Precision::F32,
        }
    }

    pub fn start(&self) -> Result<Runtime> {
        let precision = self.precision();
        let options = RuntimeOptions {
            engine: match (self.libtorch.zip(self.gpu()), self.engine) {
                (Some((libtorch, gpu)), _) => EngineChoice::Given(libtorch.engine(gpu, precision)?),
                (None, EngineName::Auto) => EngineChoice::Auto,
                (None, EngineName::Openvino) => EngineChoice::OpenVino,
                (None, EngineName::Rten) => EngineChoice::Rten,
            },
            precision,
            threads: self.threads.and_then(NonZeroU16::new).map(Into::into),
            cache: self.cache.as_ref().filter(|folder| !folder.is_empty()).map(PathBuf::from),
        };
        Runtime::start(options, Box::new(Terminal::default()))
    }
}

/// How a report is printed.
#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ReportFormat {
    /// For people
    #[default]
    Table,
    /// For programs
    Json,
}

impl ReportFormat {
    pub fn print<T: Serialize>(self, report: &T, table: impl FnOnce(&T) -> String) -> Result<()> {
        let text = match self {
            Self::Table => table(report),
            Self::Json => serde_json::to_string(report)? + "\n",
        };
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}

pub fn model_or_starter(path: Option<&Path>) -> Result<Model> {
    path.map_or_else(Model::starter, Model::load)
}

/// Reads a labelled set, and tells the user of everything in it that was left out or repaired.
pub fn read_set(path: &Path) -> Result<LabelledSet> {
    let set = LabelledSet::read(path)?;
    set.problems.iter().for_each(|problem| Terminal::default().warn(&problem.to_string()));
    Ok(set)
}

/// Fails now, rather than after the work, if `path` may not or cannot be written.
pub fn claim_output<'a>(
    path: &Path,
    overwrite: bool,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Existing> {
    let (name, is_there) = (path.display().to_string(), path.symlink_metadata().is_ok());
    ensure!(
        name != "-",
        "--out takes the name of a file; without it, results go to standard output"
    );
    ensure!(
        path.is_file() || !is_there && !name.ends_with(std::path::is_separator),
        "{name} is not an ordinary file; give --out the name of one"
    );
    if let Ok(real) = path.canonicalize() {
        let is_read =
            inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == real));
        ensure!(
            !is_read,
            "{name} is one of the files that this command reads; choose another name"
        );
    }
    ensure!(
        overwrite || !is_there,
        "{name} is already there; choose another name, or add --overwrite"
    );
    draft_beside(path).with_context(|| format!("cannot write {name}"))?;
    Ok(if overwrite { Existing::Replace } else { Existing::Keep })
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Such as `82.4% (95% interval 77.9% to 86.1%)`.
pub fn with_interval(share: &Share) -> String {
    let [low, high] = share.interval.map(percent);
    format!("{} (95% interval {low} to {high})", percent(share.value))
}

/// Such as `1 photo` or `2 photos`.
pub fn photos(count: usize) -> String {
    format!("{count} photo{}", if count == 1 { "" } else { "s" })
}
