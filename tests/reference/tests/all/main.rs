//! One program for all of them, so that it is linked once and no core waits for a slow test.

mod detector;
mod export;
mod fusion;
mod int8;
mod metrics;
mod networks;
mod preprocessing;
#[path = "../../../../crates/instar-cli/tests/cli/support.rs"]
#[allow(dead_code)]
mod support;
mod training;

/// Never started: these tests call the commands in their own process.
const PROGRAM: &str = "instar-torch";
