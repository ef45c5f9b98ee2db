//! What only libtorch can do. `instar` never links it, so that it builds with cargo alone and
//! starts at once; `instar-torch` is these same commands with it plugged in.

use anyhow::Result;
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
