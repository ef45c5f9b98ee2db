//! Ctrl-C, and the signal that a cluster sends before it ends a job.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

static ASKED: AtomicBool = AtomicBool::new(false);

/// From now on the first signal only asks for a stop; a second ends the program at once.
pub fn catch() -> Result<()> {
    let handler = || {
        if ASKED.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    };
    match ctrlc::set_handler(handler) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub fn was_asked() -> bool {
    ASKED.load(Ordering::Relaxed)
}
