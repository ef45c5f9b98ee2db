//! instar's graphs on libtorch: for gradients, and for GPUs.

mod convert;
mod engine;
mod explain;
mod hardware;
mod interpreter;
mod operators;
pub mod train;
mod unbound;

use anyhow::Result;
pub use convert::{from_torch, to_torch};
pub use hardware::Hardware;
use instar_cli::{Device, Libtorch};
use instar_core::{
    Namer, Runtime,
    engine::{Engine, Precision},
    train::{Job, Trained},
};
use instar_data::Pixels;

/// libtorch, as the commands use it.
pub struct Torch;

impl Libtorch for Torch {
    fn engine(&self, device: Device, precision: Precision) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Hardware::new(Some(device), precision)?))
    }

    fn train(
        &self,
        job: Job,
        device: Option<Device>,
        precision: Precision,
        runtime: &Runtime,
    ) -> Result<Trained> {
        train::run(job, Hardware::new(device, precision)?, runtime).map_err(hardware::explained)
    }

    fn explain(
        &self,
        namer: &Namer,
        view: &Pixels,
        class: Option<usize>,
        device: Option<Device>,
        runtime: &Runtime,
    ) -> Result<(usize, Vec<f32>)> {
        explain::grad_cam(namer, view, class, Hardware::new(device, Precision::F32)?, runtime)
    }
}
