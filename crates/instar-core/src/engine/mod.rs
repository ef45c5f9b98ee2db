//! Engines: what runs a graph.
//!
//! A run takes one photo and one thread. Cores are kept busy by running several at once, which is
//! as quick as batching on a CPU, and means that no answer depends on its neighbours.

mod openvino;
mod rten;

use anyhow::Result;
use instar_nets::{Graph, Tensor, passes::int8::WeightBits};
pub use openvino::{OpenVino, look_for_openvino_in};
pub use rten::Rten;

/// How exactly an engine computes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Precision {
    /// The quickest that the processor has: int8 where the model allows it, else 16-bit floats.
    #[default]
    Auto,
    /// Like `Auto`, but never int8.
    Float,
    /// 32-bit floats throughout.
    F32,
}

/// Turns graphs into something that runs.
pub trait Engine: Send + Sync {
    /// The engine, its version and its floats. Results may differ where this differs.
    fn description(&self) -> String;

    /// The weights with which quantised graphs run both correctly and faster here, if any.
    fn int8_weights(&self) -> Option<WeightBits> {
        None
    }

    /// Prepares a graph whose weights are bound.
    fn compile(&self, graph: Graph) -> Result<Box<dyn Runner>>;

    /// Brings back what [`Runner::save`] kept under `key`, if anything sound is there.
    fn restore(&self, _key: &str) -> Option<Box<dyn Runner>> {
        None
    }
}

/// A graph that is ready to run, from any number of threads.
pub trait Runner: Send + Sync {
    /// The graph's outputs for one photo, given as RGB bytes of the input's size.
    fn run(&self, rgb: &[u8]) -> Result<Vec<Tensor>>;

    /// Keeps the work of compiling for later runs, where the engine can.
    fn save(&self, _key: &str) -> Result<()> {
        Ok(())
    }
}
