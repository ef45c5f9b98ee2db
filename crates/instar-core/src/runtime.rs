//! What every job needs from this machine: an engine, threads, a cache and someone to tell.

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::{Context, Result};

use crate::{
    Progress,
    engine::{Engine, OpenVino, Precision, Rten},
    hub::Hub,
};

/// Which engine runs the networks.
#[derive(Default)]
pub enum EngineChoice {
    /// OpenVINO, or rten where that cannot be had.
    #[default]
    Auto,
    /// OpenVINO, or an error.
    OpenVino,
    /// The slower engine that is built in.
    Rten,
    /// One from another crate, such as libtorch on a GPU.
    Given(Box<dyn Engine>),
}

/// How a [`Runtime`] is set up.
#[derive(Default)]
pub struct RuntimeOptions {
    /// The engine.
    pub engine: EngineChoice,
    /// How exactly it computes.
    pub precision: Precision,
    /// How many photos are worked on at once. By default, one a core.
    pub threads: Option<NonZeroUsize>,
    /// Where OpenVINO, compiled networks and features are kept. By default, the user's cache.
    pub cache: Option<PathBuf>,
}

/// An engine and its surroundings.
pub struct Runtime {
    /// Runs the networks.
    pub engine: Box<dyn Engine>,
    /// How many photos are worked on at once.
    pub threads: usize,
    /// Holds only what can be made again.
    pub cache: PathBuf,
    /// Where checkpoints come from.
    pub hub: Hub,
    /// Hears how jobs are going.
    pub progress: Box<dyn Progress>,
}

impl Runtime {
    /// Starts the engine, and on the first run installs it.
    pub fn start(options: RuntimeOptions, progress: Box<dyn Progress>) -> Result<Self> {
        let RuntimeOptions { engine: choice, precision, threads, cache } = options;
        let threads = threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
        let cache = cache
            .or_else(|| Some(dirs::cache_dir()?.join("instar")))
            .context("this user has no cache folder; name one in INSTAR_CACHE")?;
        let openvino = |insist| OpenVino::start(&cache, threads, precision, insist, &*progress);
        let engine: Box<dyn Engine> = match choice {
            EngineChoice::Given(engine) => engine,
            EngineChoice::Rten => Box::new(Rten),
            EngineChoice::OpenVino => Box::new(openvino(true)?),
            EngineChoice::Auto => match openvino(false) {
                Ok(engine) => Box::new(engine),
                Err(error) => {
                    progress.warn(&format!("using the slower built-in engine: {error:#}"));
                    Box::new(Rten)
                }
            },
        };
        Ok(Self { engine, threads, cache, hub: Hub::from_environment()?, progress })
    }

    /// A cache that cannot be written costs time, not results, so it only earns a warning.
    pub(crate) fn unless_cache_fails<T>(&self, attempt: Result<T>) -> Option<T> {
        attempt.inspect_err(|error| self.progress.warn(&format!("not cached: {error:#}"))).ok()
    }
}
