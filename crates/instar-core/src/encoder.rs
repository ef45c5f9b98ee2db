//! A backbone with its weights: what turns part of a photo into features.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use instar_data::{Pixels, Rect, Viewer};
use instar_nets::{
    Classifier, Graph, Network,
    checkpoint::{self, Backbone},
    passes::{fold_batch_norms, int8},
};

use crate::{
    Runtime, WeightSource,
    engine::Runner,
    int8::{built_in_ranges, measure_ranges, sample_of},
};

/// A backbone with its weights.
#[derive(Clone, Debug)]
pub struct Encoder {
    /// The backbone's name.
    pub name: String,
    /// The network and its preprocessing.
    pub network: Network,
    /// Where the weights are.
    pub weights: WeightSource,
    /// The classes that those were trained on here.
    pub tuned_on: Vec<String>,
    /// The layers that run in int8 where the engine can; empty for none.
    pub int8: int8::Ranges,
}

/// An encoder that is ready to run.
pub(crate) struct LoadedEncoder {
    runner: Box<dyn Runner>,
    /// The side of its input.
    pub size: u32,
    first_feature: usize,
    /// The same wherever the features are the same.
    pub key: String,
    /// The length of what it gives.
    pub width: usize,
}

impl Encoder {
    /// A backbone in floating point, with its published weights or those of a local checkpoint.
    pub fn new(
        backbone: &Backbone,
        size: usize,
        local: Option<&Path>,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (name, network) = (backbone.name.clone(), backbone.network(size));
        let graph = network.graph()?;
        let weights = match local {
            Some(path) => {
                let weights = checkpoint::read(path)?;
                let mismatch = || {
                    format!("{} is not a {name}; name its network with --backbone", path.display())
                };
                graph.bind(&weights).with_context(mismatch)?;
                WeightSource { hub: None, own: weights }
            }
            None => WeightSource {
                hub: Some(runtime.hub.pin(&backbone.checkpoint)?),
                ..Default::default()
            },
        };
        Ok(Self { name, network, weights, tuned_on: Vec::new(), int8: int8::Ranges::new() })
    }

    /// In int8, where that is known to be accurate and this machine can serve it.
    pub(crate) fn quantised(mut self, runtime: &Runtime) -> Result<Self> {
        if self.weights.is_published() && runtime.runs_int8() {
            self.int8 = built_in_ranges(&self.name, self.network.size)?;
        }
        Ok(self)
    }

    /// The same for a backbone that was tuned, whose ranges are measured on some of these photos.
    pub(crate) fn quantised_on(mut self, photos: &[PathBuf], runtime: &Runtime) -> Result<Self> {
        let usual = built_in_ranges(&self.name, self.network.size)?;
        if self.int8.is_empty() && !usual.is_empty() && runtime.runs_int8() {
            let measured = measure_ranges(&self, &sample_of(photos), runtime)?;
            let both = |(layer, range): (&String, _)| {
                Some((layer.clone(), int8::widened(range, measured.get(layer)?)))
            };
            self.int8 = usual.iter().filter_map(both).collect();
        }
        Ok(self)
    }

    /// The backbone alone, as it was trained.
    pub(crate) fn without_classifier(mut self) -> Self {
        self.network.classifier = None;
        self.weights.own.retain(|name, _| !name.starts_with(Classifier::NAME));
        self
    }

    /// The same weights on the largest input that is at most this share of its own, if they fit one.
    pub(crate) fn shrunk(&self, share: f32) -> Option<Self> {
        let shapes = |network: &Network| {
            Some(Vec::from_iter(network.graph().ok()?.parameters().map(|own| own.shape.clone())))
        };
        let (own, most) = (shapes(&self.network), (share * self.network.size as f32) as usize);
        let mut smaller =
            (most * 3 / 4..=most).rev().map(|size| Network { size, ..self.network.clone() });
        Some(Self { network: smaller.find(|network| shapes(network) == own)?, ..self.clone() })
    }

    /// The engine and number format that `runtime` gives this encoder.
    pub fn engine_on(&self, runtime: &Runtime) -> String {
        runtime.engine_for(&self.int8)
    }

    /// The terms of its weights, which are known only for published ones.
    pub(crate) fn licence(&self) -> &'static str {
        let published = Backbone::named(&self.name).ok();
        let published = published.filter(|_| self.weights.hub.is_some());
        published.map_or("not known", |backbone| &backbone.licence)
    }

    /// The lengths of the features and of the logits that [`LoadedEncoder::encode`] gives.
    pub(crate) fn widths(&self, graph: &Graph) -> [usize; 2] {
        let features = &graph.outputs[self.network.first_feature()..];
        let logits = self.network.classifier.map_or(0, |own| own.classes * own.centres);
        [features.iter().map(|&output| graph[output].shape[1]).sum(), logits]
    }

    /// The graph in floating point, with its weights.
    pub(crate) fn graph(&self, runtime: &Runtime) -> Result<Graph> {
        let graph = self.network.graph()?.bind(&self.weights.load(runtime)?);
        let mut graph = graph.with_context(|| format!("these are not weights of {}", self.name))?;
        fold_batch_norms(&mut graph);
        Ok(graph)
    }

    pub(crate) fn load(&self, runtime: &Runtime) -> Result<LoadedEncoder> {
        let (unbound, identity) =
            (self.network.graph()?, format!("{:?} {}", self.network, self.weights.identity()));
        let key = runtime.key(&unbound, &identity, &self.int8);
        let runner = runtime.compile(&key, &self.int8, || self.graph(runtime))?;
        let (size, first_feature) = (self.network.size as u32, self.network.first_feature());
        Ok(LoadedEncoder {
            runner,
            size,
            first_feature,
            key,
            width: self.widths(&unbound).iter().sum(),
        })
    }
}

impl LoadedEncoder {
    /// Each region of a photo, stretched to the network's input.
    pub fn views<'v>(
        &self,
        viewer: &'v mut Viewer,
        regions: &[Rect],
    ) -> Result<impl Iterator<Item = Pixels> + Send + use<'v>> {
        viewer.views(regions, self.size, self.size)
    }

    /// The features of a view, side by side and each of length 1; and then, from a network with its
    /// own classifier, the logit of each centre.
    pub fn encode(&self, view: &Pixels) -> Result<Vec<f32>> {
        let outputs = self.runner.run(&view.rgb)?;
        let (logits, features) = outputs.split_at(self.first_feature);
        let mut features = Vec::from_iter(features.iter().flat_map(|output| unit(output.values())));
        features.extend(logits.last().iter().flat_map(|by_centre| by_centre.values()));
        let is_finite = features.iter().all(|value| value.is_finite());
        ensure!(is_finite, "the network gave NaN or infinity; try --precision f32");
        Ok(features)
    }
}

/// The same direction, at length 1.
pub(crate) fn unit(values: &[f32]) -> impl Iterator<Item = f32> {
    let length =
        values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    values.iter().map(move |value| value / length)
}
