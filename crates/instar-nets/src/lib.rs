//! Networks as data. Each family builds a [`Graph`] of named parameters; passes rewrite it, and
//! [`onnx`] writes it for an engine. This crate knows nothing of engines or photos.

pub mod checkpoint;
pub mod families;
pub mod graph;
pub mod onnx;
pub mod passes;
mod tensor;

pub use families::{Architecture, Network, Normalisation};
pub use graph::Graph;
pub use tensor::{Storage, Tensor, Weights};
