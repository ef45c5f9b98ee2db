//! OpenVINO on the CPU: the fast engine.

mod api;
mod install;
mod shelf;

use std::{path::Path, sync::Mutex};

use anyhow::{Context, Result};
use api::{CompiledModel, Core, Request};
pub use install::look_for_openvino_in;
use instar_nets::{
    Graph, Tensor, onnx,
    passes::{convolve_int8_linears, int8::WeightBits},
};
use shelf::Shelf;

use super::{Engine, Precision, Runner};
use crate::Progress;

/// Intel's inference library, loaded while the program runs.
pub struct OpenVino {
    core: Core,
    description: String,
    int8_weights: Option<WeightBits>,
    shelf: Shelf,
}

impl OpenVino {
    /// Finds or installs the library. Unless `insist`, an install that failed lately is not retried.
    pub fn start(
        cache: &Path,
        threads: usize,
        precision: Precision,
        insist: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let core = Core::load(&install::library(cache, insist, progress)?)?;
        let threads = threads.to_string();
        core.set("NUM_STREAMS", &threads)?;
        core.set("INFERENCE_NUM_THREADS", &threads)?;
        // Pinning would crowd two programs onto the same cores.
        core.set("ENABLE_CPU_PINNING", "NO")?;
        core.set("ENABLE_HYPER_THREADING", "YES")?;
        if precision == Precision::F32 {
            core.set("INFERENCE_PRECISION_HINT", "f32")?;
        }
        let floats = core.get("INFERENCE_PRECISION_HINT")?;
        let description = format!("OpenVINO {}, {floats}", api::version()?);
        let processor = [core.get("FULL_DEVICE_NAME")?, core.get("OPTIMIZATION_CAPABILITIES")?];
        let machine = blake3::hash(format!("{description} {processor:?}").as_bytes()).to_hex();
        let int8_weights = processors_int8_weights().filter(|_| precision == Precision::Auto);
        let shelf = Shelf::new(cache.join("compiled"), &machine[..16]);
        Ok(Self { core, description, int8_weights, shelf })
    }

    fn runner(&self, model: CompiledModel) -> Box<dyn Runner> {
        Box::new(Compiled { idle: Mutex::default(), model, shelf: self.shelf.clone() })
    }
}

fn processors_int8_weights() -> Option<WeightBits> {
    cfg_select! {
        target_arch = "x86_64" => {
            match is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni") {
                true => Some(WeightBits::Eight),
                false => is_x86_feature_detected!("avx2").then_some(WeightBits::Seven),
            }
        }
        _ => None,
    }
}

impl Engine for OpenVino {
    fn description(&self) -> String {
        self.description.clone()
    }

    fn int8_weights(&self) -> Option<WeightBits> {
        self.int8_weights
    }

    fn compile(&self, mut graph: Graph) -> Result<Box<dyn Runner>> {
        // Without VNNI, its int8 convolutions are twice as quick as its int8 linear layers.
        if self.int8_weights == Some(WeightBits::Seven) {
            convolve_int8_linears(&mut graph);
        }
        let file = onnx::write(&graph)?;
        drop(graph);
        Ok(self.runner(self.core.compile(file).context("OpenVINO cannot compile the network")?))
    }

    fn restore(&self, key: &str) -> Option<Box<dyn Runner>> {
        Some(self.runner(self.shelf.take(key, |bytes| self.core.import(bytes).ok())?))
    }
}

struct Compiled {
    idle: Mutex<Vec<Request>>,
    model: CompiledModel,
    shelf: Shelf,
}

impl Runner for Compiled {
    fn run(&self, rgb: &[u8]) -> Result<Vec<Tensor>> {
        let idle = || self.idle.lock().expect("nothing panics while holding the lock");
        let spare = idle().pop();
        let mut request = spare.map_or_else(|| self.model.request(), Ok)?;
        let outputs = request.run(rgb)?;
        idle().push(request);
        Ok(outputs)
    }

    fn save(&self, key: &str) -> Result<()> {
        self.shelf.put(key, |path| self.model.export(path))
    }
}
