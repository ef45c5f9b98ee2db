//! What every job needs from this machine: an engine, threads, a cache and someone to tell.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use instar_nets::{
    Graph,
    passes::int8::{self, Ranges, WeightBits},
};

use crate::{
    Progress,
    engine::{Engine, OpenVino, Precision, Rten, Runner},
    hub::Hub,
    model::hash,
};

/// Part of every cache key. Raise it when a pass, the ONNX writer, photo decoding or the search for
/// insects changes results.
const PIPELINE_REVISION: u32 = 3;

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
#[derive(Clone)]
pub struct Runtime {
    /// Runs the networks.
    pub engine: Arc<dyn Engine>,
    /// How many photos are worked on at once.
    pub threads: usize,
    /// Holds only what can be made again.
    pub cache: PathBuf,
    /// Where checkpoints come from.
    pub hub: Arc<Hub>,
    /// Hears how jobs are going.
    pub progress: Arc<dyn Progress>,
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
        let hub = Hub::from_environment()?.into();
        Ok(Self { engine: engine.into(), threads, cache, hub, progress: progress.into() })
    }

    /// The engine and number format that a network with these int8 ranges gets.
    pub(crate) fn engine_for(&self, ranges: &Ranges) -> String {
        self.engine.description()
            + match self.weight_bits(ranges) {
                Some(WeightBits::Eight) => " and int8",
                Some(WeightBits::Seven) => " and int8 with 7-bit weights",
                None => "",
            }
    }

    pub(crate) fn runs_int8(&self) -> bool {
        self.engine.int8_weights().is_some()
    }

    fn weight_bits(&self, ranges: &Ranges) -> Option<WeightBits> {
        self.engine.int8_weights().filter(|_| !ranges.is_empty())
    }

    /// A hash of everything that decides a network's outputs here. `identity` covers its weights.
    pub(crate) fn key(&self, unbound: &Graph, identity: &str, ranges: &Ranges) -> String {
        let (engine, ranges) =
            (self.engine_for(ranges), self.weight_bits(ranges).map(|_| hash(ranges)));
        let settings = format!("{PIPELINE_REVISION} {unbound:?} {identity} {engine} {ranges:?}");
        blake3::hash(settings.as_bytes()).to_hex()[..32].to_owned()
    }

    /// What was compiled under this key before or, failing that, the graph compiled now.
    pub(crate) fn compile(
        &self,
        key: &str,
        ranges: &Ranges,
        graph: impl FnOnce() -> Result<Graph>,
    ) -> Result<Box<dyn Runner>> {
        if let Some(runner) = self.engine.restore(key) {
            return Ok(runner);
        }
        let mut graph = graph()?;
        if let Some(bits) = self.weight_bits(ranges) {
            int8::quantise(&mut graph, ranges, bits)?;
        }
        let runner = self.engine.compile(graph)?;
        self.unless_cache_fails(runner.save(key));
        Ok(runner)
    }

    /// A cache that cannot be written costs time, not results, so it only earns a warning.
    pub(crate) fn unless_cache_fails<T>(&self, attempt: Result<T>) -> Option<T> {
        attempt.inspect_err(|error| self.progress.warn(&format!("not cached: {error:#}"))).ok()
    }
}
