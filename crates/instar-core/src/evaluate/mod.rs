//! Scores a model on labelled photos.

pub mod boxes;
mod choose;
mod metrics;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use boxes::{BoxScores, Guess, Marking, mean_average_precision};
pub use choose::Part;
use instar_data::{LabelledBox, LabelledPhoto, LabelledSet};
pub use metrics::{ClassScores, Group, Prediction, Scores, Share, likeliest};
use serde::Serialize;

use crate::{
    Failure, Fingerprint, Identifier, Model, Runtime,
    lessons::joined,
    reading::{read_all, readable},
};

/// A model's scores on part of a set, and what they leave out.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The part that was scored.
    pub split: String,
    /// The engine that ran the model.
    pub engine: String,
    /// How well each photo's main subject is named; `None` if no photo is of the model's classes.
    #[serde(flatten)]
    pub scores: Option<Scores>,
    /// How well insects are found; `None` without a detector, or without boxes to compare with.
    pub boxes: Option<BoxScores>,
    /// How well they are found and named; `None` also if none is of the model's classes.
    pub end_to_end: Option<EndToEnd>,
    /// Scored photos that the model was taught or tuned on, which flatter it.
    pub seen_photos: usize,
    /// Photos left out of the scores for naming, by class, because the model lacks their class.
    pub unknown_classes: BTreeMap<String, usize>,
    /// Photos left out of them because they show no insect.
    pub empty_photos: usize,
    /// Photos left out because they cannot be read.
    pub failures: Vec<Failure>,
}

/// Finding and naming together, over the insects of the model's classes.
#[derive(Clone, Debug, Serialize)]
pub struct EndToEnd {
    /// How many there are.
    pub insects: usize,
    /// The share that were both found and named right.
    pub accuracy: f64,
    /// mAP50 over their classes.
    pub map50: f64,
}

/// What a model made of one labelled photo. Its classes are the model's.
pub(crate) struct Answer {
    subject: Vec<f32>,
    pub guesses: Vec<Guess>,
}

/// The class of an insect that the model cannot name, or of a box that it did not name.
const NO_CLASS: usize = usize::MAX;

/// Runs the model as `identify` does. For naming, a photo with boxes is of the class of its largest.
/// With no `part`, the most held-out one that the set has is used.
pub fn evaluate(
    model: &Model,
    sets: Vec<(String, LabelledSet)>,
    part: Option<Part>,
    runtime: &Runtime,
) -> Result<Evaluation> {
    let (set, mut failures) = joined(sets, runtime);
    let (part, mut photos) = choose::photos(model, &set, part)?;
    let in_model: Vec<_> = set.classes.iter().map(|label| model.class_named(label)).collect();
    let (mut unknown_classes, mut empty_photos) = (BTreeMap::new(), 0);
    for photo in &photos {
        match photo.label.main_class() {
            None => empty_photos += 1,
            Some(class) if in_model[class].is_none() => {
                *unknown_classes.entry(set.classes[class].clone()).or_default() += 1
            }
            Some(_) => {}
        }
    }
    // A detector of one class calls everything the same, which is no test of naming.
    let truth = |photo: &LabelledPhoto| {
        in_model[photo.label.main_class()?].filter(|_| model.classes.len() > 1)
    };
    photos.retain(|photo| {
        truth(photo).is_some() || model.detector.is_some() && photo.label.boxes().is_some()
    });
    ensure!(
        !photos.is_empty(),
        "none of the {part} photos is of a class that the model knows; `instar info` lists its classes"
    );

    let answers = answer_all("scoring", model, photos, runtime, &mut failures)?;
    ensure!(!answers.is_empty(), "none of the photos can be read");
    let (mut predictions, mut markings, mut seen_photos) = (Vec::new(), Vec::new(), 0);
    for (photo, fingerprint, Answer { subject, guesses }) in answers {
        predictions.extend(truth(photo).map(|truth| Prediction { truth, probabilities: subject }));
        if let Some(boxes) = photo.label.boxes() {
            let renamed = |&insect: &LabelledBox| LabelledBox {
                class: in_model[insect.class].unwrap_or(NO_CLASS),
                ..insect
            };
            markings.push(Marking { truths: boxes.iter().map(renamed).collect(), guesses });
        }
        seen_photos += usize::from(model.seen.contains_key(&fingerprint));
    }
    let threshold =
        model.detector.as_ref().map(|detector| detector.threshold).filter(|_| !markings.is_empty());
    Ok(Evaluation {
        split: part.to_string(),
        engine: model.engine_on(runtime),
        scores: Scores::new(&model.classes, &predictions),
        boxes: threshold.map(|threshold| BoxScores::new(&markings, threshold)),
        end_to_end: threshold
            .filter(|_| model.classes.len() > 1)
            .and_then(|threshold| EndToEnd::new(markings, threshold)),
        seen_photos,
        unknown_classes,
        empty_photos,
        failures,
    })
}

/// The answer for each photo that can be read; the others go to `failures`.
pub(crate) fn answer_all<'p>(
    stage: &str,
    model: &Model,
    photos: Vec<&'p LabelledPhoto>,
    runtime: &Runtime,
    failures: &mut Vec<Failure>,
) -> Result<Vec<(&'p LabelledPhoto, Fingerprint, Answer)>> {
    let identifier = Identifier::new(model.clone(), runtime)?;
    let readings = read_all(stage, &photos, runtime, |_, opened| {
        let examination = identifier.examine(&mut opened.photo.viewer())?;
        let guesses = examination.found.iter().enumerate().map(|(place, found)| {
            let own_class = model.namer.is_none().then_some(&found.class_scores);
            let class = examination
                .insects
                .get(place)
                .or(own_class)
                .map_or(NO_CLASS, |all| likeliest(all)[0]);
            Guess { rect: found.rect, score: found.score, class }
        });
        Ok(Answer { guesses: guesses.collect(), subject: examination.subject })
    })?;
    let answers = readable(photos, readings, failures).into_iter();
    Ok(answers.map(|(photo, reading)| (photo, reading.fingerprint, reading.value)).collect())
}

impl EndToEnd {
    fn new(mut photos: Vec<Marking>, threshold: f32) -> Option<Self> {
        photos.iter_mut().for_each(|photo| photo.truths.retain(|truth| truth.class != NO_CLASS));
        let insects = photos.iter().flat_map(Marking::insects).count();
        let pairs = photos.iter().flat_map(|photo| photo.pairs(threshold));
        let right = pairs.filter(|(truth, guess)| truth.class == guess.class).count();
        let map50 = mean_average_precision(&photos, 0.5)?;
        Some(Self { insects, accuracy: right as f64 / insects as f64, map50 })
    }
}
