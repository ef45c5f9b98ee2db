//! Ctrl-C, and the signal that a cluster sends before it ends a job.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

static ASKED: AtomicBool = AtomicBool::new(false);
static IS_CAUGHT: AtomicBool = AtomicBool::new(false);

/// While it lives, the first signal only asks for a stop. Any other ends the program at once.
pub struct Catch;

impl Catch {
    pub fn new() -> Result<Self> {
        let handler = || {
            if !IS_CAUGHT.load(Ordering::Relaxed) || ASKED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
        };
        IS_CAUGHT.store(true, Ordering::Relaxed);
        match ctrlc::set_handler(handler) {
            Ok(()) | Err(ctrlc::Error::MultipleHandlers) => Ok(Self),
            Err(error) => Err(error.into()),
        }
    }
}

impl Drop for Catch {
    fn drop(&mut self) {
        IS_CAUGHT.store(false, Ordering::Relaxed);
    }
}

pub fn was_asked() -> bool {
    ASKED.load(Ordering::Relaxed)
}
