//! Networks as data. Each family builds a [`Graph`] of named parameters; passes rewrite it, and
//! [`onnx`] writes it for an engine. This crate knows nothing of engines or photos.

pub mod checkpoint;
pub mod families;
pub mod graph;
mod new_layers;
pub mod onnx;
pub mod passes;
mod tensor;

pub use families::{Anchor, Architecture, Classifier, Guide, Network, Normalisation, Scale, Yolo};
pub use graph::Graph;
pub use new_layers::{with_new_detector_layers, with_new_layers};
pub use tensor::{Storage, Tensor, Weights, signed};
