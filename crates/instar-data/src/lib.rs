//! Photos and labelled sets, as people really save them. This crate knows nothing of networks.

mod rect;

pub use rect::Rect;
