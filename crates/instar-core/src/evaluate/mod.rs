//! Scores a model on labelled photos.

mod choose;
mod metrics;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
pub use choose::Part;
use instar_data::LabelledSet;
pub use metrics::{ClassScores, Group, Prediction, Scores, Share, likeliest};
use serde::Serialize;

use crate::{
    Failure, Model, Runtime,
    features::encode_all,
    reading::{Request, readable},
};

/// A model's scores on part of a set, and what they leave out.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The part that was scored.
    pub split: String,
    /// The engine that ran the model.
    pub engine: String,
    /// The scores.
    #[serde(flatten)]
    pub scores: Scores,
    /// Scored photos that the model was taught or tuned on, which flatter it.
    pub seen_photos: usize,
    /// Photos left out, by class, because the model lacks their class.
    pub unknown_classes: BTreeMap<String, usize>,
    /// Photos left out because they show no insect.
    pub empty_photos: usize,
    /// Photos left out because they cannot be read.
    pub failures: Vec<Failure>,
}

/// Scores whole photos; a photo with boxes counts as the class of its largest.
/// With no `part`, the most held-out one that the set has is used.
pub fn evaluate(
    model: &Model,
    set: &LabelledSet,
    part: Option<Part>,
    runtime: &Runtime,
) -> Result<Evaluation> {
    let (part, photos) = choose::photos(model, set, part)?;
    let in_model: Vec<_> = set.classes.iter().map(|label| model.class_named(label)).collect();

    let (mut requests, mut truths) = (Vec::new(), Vec::new());
    let (mut unknown_classes, mut empty_photos) = (BTreeMap::new(), 0);
    for photo in photos {
        match photo.label.main_class().map(|class| (class, in_model[class])) {
            None => empty_photos += 1,
            Some((class, None)) => {
                *unknown_classes.entry(set.classes[class].clone()).or_default() += 1
            }
            Some((_, Some(truth))) => {
                requests.push(Request { path: &photo.path, regions: vec![None] });
                truths.push(truth);
            }
        }
    }
    ensure!(
        !requests.is_empty(),
        "none of the {part} photos is of a class that the model knows; `instar info` lists its classes"
    );

    let mut failures = Failure::in_set(set);
    let encoded = encode_all("scoring", &requests, &model.encoder.load(runtime)?, runtime)?;
    let (mut predictions, mut seen_photos) = (Vec::new(), 0);
    for (truth, reading) in readable(truths, encoded, &mut failures) {
        predictions.push(Prediction {
            truth,
            probabilities: model.head.probabilities(&reading.regions[0]),
        });
        seen_photos += usize::from(model.seen.contains_key(&reading.fingerprint));
    }
    Ok(Evaluation {
        split: part.to_string(),
        engine: model.encoder.engine_on(runtime),
        scores: Scores::new(&model.classes, &predictions)
            .context("none of the photos can be read")?,
        seen_photos,
        unknown_classes,
        empty_photos,
        failures,
    })
}
