//! Rewrites of a graph whose weights are bound, to make it quicker to run.

mod batch_norm;
pub mod int8;
pub mod low_rank;
mod pointwise;

pub use batch_norm::fold_batch_norms;
pub use pointwise::convolve_int8_linears;
