//! Runs the real program, with real pretrained weights, as a user would.

mod answers;
mod audit;
mod cascade;
mod ensemble;
mod fixtures;
mod fuzz;
mod identify;
mod model_file;
mod outputs;
mod resume;
#[cfg(unix)]
mod stress;
mod support;
mod survey;
mod teach;

const PROGRAM: &str = env!("CARGO_BIN_EXE_instar");
