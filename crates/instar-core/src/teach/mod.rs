//! Teaching: a head is fitted on the features of a frozen backbone.

mod copies;
mod lessons;

use std::path::PathBuf;

use anyhow::{Context, Result};
use instar_data::{LabelledSet, Split};
use instar_nets::checkpoint::{self, Backbone};
use lessons::Lessons;

use crate::{
    Card, Encoder, Failure, Model, Runtime, Source, WeightSource,
    evaluate::{Share, likeliest},
    head, int8,
};

/// How to teach.
#[derive(Clone, Debug)]
pub struct TeachOptions {
    /// The name of a [`Backbone`].
    pub backbone: String,
    /// A checkpoint to use in place of the backbone's published one.
    pub weights: Option<PathBuf>,
    /// The side of the network's input, in pixels.
    pub size: usize,
    /// Seeds the split of photos that have none.
    pub seed: u64,
    /// Kept in the model's card.
    pub note: Option<String>,
}

impl Default for TeachOptions {
    fn default() -> Self {
        Self { backbone: "dinov2-base".into(), weights: None, size: 224, seed: 0, note: None }
    }
}

/// A new model, and what it could not learn from.
pub struct Taught {
    /// The model.
    pub model: Model,
    /// How many photos were held back for testing.
    pub test_photos: usize,
    /// The photos that could not be read.
    pub failures: Vec<Failure>,
}

/// Teaches a model from named sets: it is fitted on `train` and tuned on `val`; `test` is not used.
pub fn teach(
    sets: Vec<(String, LabelledSet)>,
    options: &TeachOptions,
    runtime: &Runtime,
) -> Result<Taught> {
    let source = |(name, set): &(String, LabelledSet)| Source {
        name: name.clone(),
        layout: set.layout.to_string(),
        photos: set.photos.len(),
    };
    let sources = sets.iter().map(source).collect();
    let mut set = LabelledSet::merge(sets.into_iter().map(|(_, set)| set).collect());
    let backbone = Backbone::named(&options.backbone)?;
    let encoder = encoder(backbone, options, runtime)?;

    let mut failures = Vec::new();
    copies::split_keeping_together(&mut set.photos, options.seed, runtime, &mut failures)?;
    let test_photos = set.photos.iter().filter(|photo| photo.split == Some(Split::Test)).count();
    let Lessons { classes, train, val, seen } =
        Lessons::new(&set, &encoder.load(runtime)?, runtime, &mut failures)?;
    if val.is_empty() {
        runtime.progress.warn("there are no validation photos, so the scores are not calibrated");
    }
    let head = head::fit(&train, &val, classes.len(), &*runtime.progress)?;

    let right = val
        .iter()
        .filter(|photo| likeliest(&head.probabilities(&photo.features))[0] == photo.class);
    let card = Card {
        made_by: concat!("instar ", env!("CARGO_PKG_VERSION")).into(),
        engine: encoder.engine_on(runtime),
        backbone_licence: if options.weights.is_some() { "not known" } else { &backbone.licence }
            .into(),
        sources,
        validation: Share::new(right.count(), val.len()),
        note: options.note.clone(),
    };
    Ok(Taught { model: Model { classes, encoder, head, card, seen }, test_photos, failures })
}

/// The encoder, in int8 where that is known to be accurate and this machine can serve it.
fn encoder(backbone: &Backbone, options: &TeachOptions, runtime: &Runtime) -> Result<Encoder> {
    let network = backbone.network(options.size);
    let graph = network.graph()?;
    let weights = match &options.weights {
        Some(path) => {
            let weights = checkpoint::read(path)?;
            graph.bind(&weights).with_context(|| {
                format!(
                    "{} is not a {}; name its network with --backbone",
                    path.display(),
                    backbone.name
                )
            })?;
            WeightSource::Embedded(weights)
        }
        None => WeightSource::Hub(runtime.hub.pin(&backbone.checkpoint)?),
    };
    let mut encoder =
        Encoder { name: backbone.name.clone(), network, weights, int8: Default::default() };
    if options.weights.is_none() && runtime.engine.runs_int8() {
        encoder.int8 = int8::built_in_ranges(&backbone.name, options.size)?;
    }
    Ok(encoder)
}
