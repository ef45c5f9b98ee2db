//! The options that say how this machine is used.

use std::{ffi::OsString, num::NonZeroU16, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use instar_core::{EngineChoice, Runtime, RuntimeOptions, engine::Precision};

use crate::{Device, Libtorch, Terminal};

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
        self.start_with(match (self.libtorch.zip(self.gpu()), self.engine) {
            (Some((libtorch, gpu)), _) => {
                EngineChoice::Given(libtorch.engine(gpu, self.precision())?)
            }
            (None, EngineName::Auto) => EngineChoice::Auto,
            (None, EngineName::Openvino) => EngineChoice::OpenVino,
            (None, EngineName::Rten) => EngineChoice::Rten,
        })
    }

    /// For a job that runs no network on an engine, and so should not install one.
    pub fn start_without_engine(&self) -> Result<Runtime> {
        self.start_with(EngineChoice::Rten)
    }

    fn start_with(&self, engine: EngineChoice) -> Result<Runtime> {
        let options = RuntimeOptions {
            engine,
            precision: self.precision(),
            threads: self.threads.and_then(NonZeroU16::new).map(Into::into),
            cache: self.cache.as_ref().filter(|folder| !folder.is_empty()).map(PathBuf::from),
        };
        Runtime::start(options, Box::new(Terminal::default()))
    }
}
