//! Runs the real `instar-torch`.

mod studies;
#[path = "../../../instar-cli/tests/cli/support.rs"]
#[allow(dead_code)]
mod support;
#[cfg(unix)]
mod train;

const PROGRAM: &str = env!("CARGO_BIN_EXE_instar-torch");
