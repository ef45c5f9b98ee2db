//! What only libtorch can do. `instar` never links it, so that it builds with cargo alone and
//! starts at once; `instar-torch` is these same commands with it plugged in.

use std::{env, ffi::OsString, io, process::Command};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use instar_core::{
    Namer, Runtime,
    engine::{Engine, Precision},
    train::{Job, Trained},
};
use instar_data::Pixels;

/// Where to compute.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Device {
    /// The processor
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// An Apple GPU
    Mps,
}

/// Gradients and GPUs. A device that is named and absent is an error; `None` is the best there is.
pub trait Libtorch {
    /// An engine on this device.
    fn engine(&self, device: Device, precision: Precision) -> Result<Box<dyn Engine>>;

    /// Does a training job.
    fn train(
        &self,
        job: Job,
        device: Option<Device>,
        precision: Precision,
        runtime: &Runtime,
    ) -> Result<Trained>;

    /// Grad-CAM: a class (by default the likeliest), and a square grid of how much each part of the
    /// view speaks for it, from 0 to 1.
    fn explain(
        &self,
        namer: &Namer,
        view: &Pixels,
        class: Option<usize>,
        device: Option<Device>,
        runtime: &Runtime,
    ) -> Result<(usize, Vec<f32>)>;
}

/// Becomes `instar-torch`, from beside this program or the path. It returns only if that fails.
pub fn hand_over(arguments: &[OsString]) -> anyhow::Error {
    let name = format!("instar-torch{}", env::consts::EXE_SUFFIX);
    let beside =
        env::current_exe().ok().map(|own| own.with_file_name(&name)).filter(|path| path.exists());
    let error = replace_process(Command::new(beside.unwrap_or(name.into())).args(&arguments[1..]));
    match error.kind() {
        io::ErrorKind::NotFound => {
            anyhow!(
                "this needs instar-torch, which is not installed\nin instar's source folder, run: cargo xtask install"
            )
        }
        _ => anyhow!(error).context("cannot start instar-torch"),
    }
}

/// Signals meant for this program then reach that one.
#[cfg(unix)]
fn replace_process(command: &mut Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn replace_process(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}
