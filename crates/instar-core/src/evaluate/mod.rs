//! Scores a model on labelled photos.

mod answers;
pub mod boxes;
mod centres;
mod choose;
mod metrics;
mod paired;
mod run;

use std::{collections::BTreeMap, path::PathBuf};

pub use answers::{Answers, Bin, RankScores, Said, StageScores};
use anyhow::{Result, ensure};
use boxes::{BoxScores, Marking, mean_average_precision};
pub use centres::{Centre, Centres};
pub use choose::Part;
use instar_data::{LabelledBox, LabelledPhoto, LabelledSet, Stages, Taxa, Taxon};
pub use metrics::{ClassScores, Group, Prediction, Scores, Share, likeliest};
pub use paired::Paired;
pub(crate) use run::answer_all;
use run::{Answer, NO_CLASS};
use serde::Serialize;

use crate::{
    Answering, Class, Failure, Model, Runtime, audit::leaked, detect::Thresholds, lessons::joined,
    record::Rank,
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
    /// `None` if they were not looked for, or the set has no other photos.
    pub leaks: Option<Leaks>,
    /// How well it does in what it asserts of those photos.
    pub answers: Option<Answers>,
    /// The share of the photos of classes that it lacks which are given a class all the same.
    pub strangers_named: Option<Share>,
    /// `None` unless both the model and the photos have life stages.
    pub stages: Option<StageScores>,
    /// `None` unless the model has several centres a class.
    pub centres: Option<Centres>,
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
    /// The photos that naming was scored on.
    #[serde(skip)]
    pub marked: Vec<Marked>,
}

/// Scored photos that are copies of the set's training or validation photos.
#[derive(Clone, Debug, Serialize)]
pub struct Leaks {
    /// How many there are.
    pub photos: usize,
    /// The accuracy on the others.
    pub accuracy_without: Option<Share>,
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

/// How to score.
#[derive(Clone, Debug, Default)]
pub struct Examining {
    /// With none, the most held-out one that the set has is used.
    pub part: Option<Part>,
    /// What the model may answer.
    pub answering: Answering,
    /// The life stages of some of the photos.
    pub stages: Stages,
    /// Whether to save the time that looking for copies of the training photos takes.
    pub skip_leaks: bool,
}

/// One photo of the model's classes, and what came of it.
#[derive(Clone, Debug)]
pub struct Marked {
    /// Its file.
    pub path: PathBuf,
    /// Its class, and the model's probabilities.
    pub prediction: Prediction,
    /// The raw scores behind those: a trained network's logits.
    pub outputs: Vec<f32>,
    /// What the model asserted.
    pub said: Said,
    /// The centre that won, of its likeliest class.
    pub centre: Option<usize>,
    /// Its own life stage.
    pub stage: Option<String>,
}

/// Runs the model as `identify` does. For naming, a photo with boxes is of the class of its largest.
pub fn evaluate(
    model: &Model,
    sets: Vec<(String, LabelledSet)>,
    examining: &Examining,
    runtime: &Runtime,
) -> Result<Evaluation> {
    let (set, mut failures) = joined(sets, runtime);
    let (part, photos) = choose::photos(model, &set, examining.part)?;
    let taught_from = choose::taught_from(&set, &photos);
    let in_model: Vec<_> = set.classes.iter().map(|label| class_in(model, label)).collect();
    // A detector of one class calls everything the same, which is no test of naming.
    let names = model.classes.len() > 1;
    let truth = |photo: &LabelledPhoto| in_model[photo.label.main_class()?].filter(|_| names);
    let is_searched =
        |photo: &LabelledPhoto| model.detector.is_some() && photo.label.boxes().is_some();
    ensure!(
        photos.iter().any(|photo| truth(photo).is_some() || is_searched(photo)),
        "none of the {part} photos is of a class that the model knows; `instar info` lists its classes"
    );

    let answers =
        answer_all("scoring", model, &examining.answering, photos, runtime, &mut failures)?;
    ensure!(!answers.is_empty(), "none of the photos can be read");
    let (mut marked, mut named, mut markings, mut strangers) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut unknown_classes, mut empty_photos, mut seen_photos) = (BTreeMap::new(), 0, 0);
    for (photo, fingerprint, Answer { subject, outputs, centre, said, guesses }) in answers {
        match (photo.label.main_class(), truth(photo)) {
            (None, _) => empty_photos += 1,
            (Some(class), None) => {
                *unknown_classes.entry(set.classes[class].clone()).or_default() += 1;
                strangers.push(said.rank == Rank::Class);
            }
            (_, Some(truth)) => {
                let (path, stage) =
                    (photo.path.clone(), examining.stages.of(&photo.path).map(String::from));
                let prediction = Prediction { truth, probabilities: subject };
                marked.push(Marked { path, prediction, outputs, said, centre, stage });
                named.push(photo);
            }
        }
        let renamed = |&insect: &LabelledBox| LabelledBox {
            class: in_model[insect.class].unwrap_or(NO_CLASS),
            ..insect
        };
        let truths = photo.label.boxes().map(|boxes| boxes.iter().map(renamed).collect());
        markings.extend(truths.map(|truths| Marking { truths, guesses }));
        seen_photos += usize::from(model.seen.contains_key(&fingerprint));
    }

    let predictions = Vec::from_iter(marked.iter().map(|photo| photo.prediction.clone()));
    let stages = marked
        .iter()
        .filter_map(|photo| Some((photo.said.stage.as_deref(), photo.stage.as_deref()?)));
    let thresholds = model
        .detector
        .as_ref()
        .map(|detector| detector.thresholds)
        .filter(|_| !markings.is_empty());
    let is_compared = !(examining.skip_leaks || named.is_empty() || taught_from.is_empty());
    let leaked = is_compared
        .then(|| leaked(&named, &taught_from, runtime))
        .transpose()
        .unwrap_or_else(|error| {
            runtime.progress.warn(&format!("leaks were not looked for: {error:#}"));
            None
        });
    Ok(Evaluation {
        split: part.to_string(),
        engine: model.engine_on(runtime),
        scores: Scores::new(&model.classes, &predictions),
        leaks: leaked.map(|leaked| Leaks::new(&predictions, &leaked)),
        answers: Answers::new(&Vec::from_iter(
            marked.iter().map(|photo| (&photo.said, photo.prediction.truth)),
        )),
        strangers_named: Share::of(strangers).filter(|_| names),
        stages: StageScores::new(&Vec::from_iter(stages))
            .filter(|_| model.namers.first().is_some_and(|namer| namer.head.stages.is_some())),
        centres: Centres::new(&marked, |class| model.classes[class].label.clone()),
        boxes: thresholds.map(|own| BoxScores::new(&markings, own)),
        end_to_end: thresholds.filter(|_| names).and_then(|own| EndToEnd::new(markings, own)),
        seen_photos,
        unknown_classes,
        empty_photos,
        failures,
        marked,
    })
}

/// The model's class of this label, or of the same taxon under another name.
fn class_in(model: &Model, label: &str) -> Option<usize> {
    Class::labelled(label, &model.classes).or_else(|| {
        let taxon = Taxa::built_in().find(label)?;
        let is_same = |own: &Taxon| own.contains(taxon) && taxon.contains(own);
        model.classes.iter().position(|class| class.taxon.as_ref().is_some_and(is_same))
    })
}

impl Leaks {
    fn new(predictions: &[Prediction], leaked: &[bool]) -> Self {
        let clean = predictions.iter().zip(leaked).filter(|(_, is_leaked)| !**is_leaked);
        Self {
            photos: leaked.iter().filter(|&&is_leaked| is_leaked).count(),
            accuracy_without: Share::of(
                clean.map(|(own, _)| likeliest(&own.probabilities)[0] == own.truth),
            ),
        }
    }
}

impl EndToEnd {
    fn new(mut photos: Vec<Marking>, thresholds: Thresholds) -> Option<Self> {
        photos.iter_mut().for_each(|photo| photo.truths.retain(|truth| truth.class != NO_CLASS));
        let insects = photos.iter().flat_map(Marking::insects).count();
        let pairs = photos.iter().flat_map(|photo| photo.pairs(thresholds));
        let right = pairs.filter(|(truth, guess)| truth.class == guess.class).count();
        let map50 = mean_average_precision(&photos, 0.5)?;
        Some(Self { insects, accuracy: right as f64 / insects as f64, map50 })
    }
}
