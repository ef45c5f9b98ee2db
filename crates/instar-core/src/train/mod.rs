//! Training a whole network, apart from the gradients: a trainer on libtorch is handed a [`Job`].

mod boxed;
mod classifier;
mod detector;
mod distill;
mod examples;
mod picture;
mod recipe;
mod settle;

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
pub use boxed::BoxedPhoto;
pub use classifier::Subject;
pub use distill::distill;
use instar_data::LabelledSet;
use instar_nets::{Graph, Weights};
pub use picture::Picture;
pub use recipe::{Classifying, Detecting, Method, RECIPES, Recipe, Start, Task};
use serde::{Deserialize, Serialize};

use crate::{Lesson, Runtime, Syllabus, Taught, files::Existing, lessons::Origin, model::hash};

/// How to train.
pub struct TrainOptions {
    /// The network and how it learns.
    pub recipe: Recipe,
    /// A checkpoint to start from in place of the backbone's published one.
    pub weights: Option<PathBuf>,
    /// What it is told beside the photos.
    pub syllabus: Syllabus,
    /// Where the run saves its state, and goes on from.
    pub checkpoint: PathBuf,
    /// What to do if that file belongs to another run.
    pub other_checkpoint: Existing,
}

/// What a trainer is asked to do.
pub struct Job<'a> {
    /// The network; its parameters are not bound.
    pub graph: Graph,
    /// Every parameter's first value.
    pub start: Weights,
    /// What it learns from.
    pub course: Course<'a>,
    /// How.
    pub options: &'a TrainOptions,
    /// The same for two jobs only if one may go on from the other's checkpoint.
    pub identity: String,
}

/// What to fit (`train`), what to choose the best epoch on (`val`), and the task's settings.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Course<'a> {
    Classify {
        settings: &'a Classifying,
        train: &'a [Lesson<Subject>],
        val: &'a [Lesson<Subject>],
        /// For each of `train`, the probabilities to aim at in place of its class, if any.
        aims: &'a [Option<Vec<f32>>],
    },
    Detect {
        settings: &'a Detecting,
        train: &'a [BoxedPhoto],
        val: &'a [BoxedPhoto],
    },
}

/// What a trainer gives back.
pub struct Trained {
    /// The weights of the best epoch.
    pub weights: Weights,
    /// Every epoch.
    pub history: Vec<Epoch>,
    /// The library, device and floats that it used.
    pub engine: String,
}

/// How a trained model was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The recipe, with every change. It is only a record, so that recipes may gain settings.
    pub recipe: serde_json::Value,
    /// The seed.
    pub seed: u64,
    /// Every epoch.
    pub history: Vec<Epoch>,
    /// For each class of a classifier, how many of its validation photos each of its centres won.
    pub centre_wins: Vec<Vec<usize>>,
}

/// One pass over the training photos.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub epoch: usize,
    /// The mean training loss.
    pub loss: f64,
    /// A classifier's plain cross-entropy on the validation photos.
    pub val_loss: Option<f64>,
    /// The share of them named right or, for a detector, the mean of mAP50 and mAP50-95.
    pub val_score: Option<f64>,
    /// Training photos a second, decoding and augmentation included.
    pub photos_a_second: f64,
}

/// Trains on named sets. `test` is not used.
pub fn train(
    sets: Vec<(String, LabelledSet)>,
    options: &TrainOptions,
    runtime: &Runtime,
    trainer: impl FnOnce(Job) -> Result<Trained>,
) -> Result<Taught> {
    match &options.recipe.task {
        Task::Classify(settings) => {
            classifier::train(sets, options, settings, None, runtime, trainer)
        }
        Task::Detect(settings) => detector::train(sets, options, settings, runtime, trainer),
    }
}

impl Job<'_> {
    /// How often to draw each training item: more if its class is rare, or it holds many insects.
    pub fn odds(&self) -> Vec<f64> {
        let items: Vec<(usize, f64)> = match self.course {
            Course::Classify { train, .. } => train.iter().map(|own| (own.class, 1.0)).collect(),
            Course::Detect { settings, train, .. } => {
                let weight = |insects: usize| (insects.max(1) as f64).powf(settings.crowds);
                train.iter().map(|photo| (photo.kind, weight(photo.boxes.len()))).collect()
            }
        };
        let mut counts = HashMap::new();
        items.iter().for_each(|(class, _)| *counts.entry(class).or_insert(0.0_f64) += 1.0);
        let balance = self.options.recipe.balance;
        items.iter().map(|(class, weight)| weight * counts[class].powf(-balance)).collect()
    }
}

impl TrainOptions {
    /// A hash of all that decides a run, given one of its first weights.
    fn identity(&self, weights: &str, origin: &Origin) -> String {
        // Taking a batch in smaller parts is how a run goes on after memory ran out.
        let mut essential = Recipe { micro_batch: 0, ..self.recipe.clone() };
        if let Task::Classify(settings) = &mut essential.task {
            settings.refit = false;
        }
        let (seed, Origin { classes, seen, labels, .. }) = (self.syllabus.seed, origin);
        let detector = self.syllabus.detector.as_ref().map(|detector| hash(&detector.weights));
        let all =
            format!("{essential:?} {seed} {weights} {detector:?} {labels} {classes:?} {seen:?}");
        blake3::hash(all.as_bytes()).to_string()
    }

    fn record(&self, history: Vec<Epoch>, centre_wins: Vec<Vec<usize>>) -> Result<Training> {
        // By way of text, which spells a 32-bit 0.2 as it was typed.
        let recipe = serde_json::from_str(&serde_json::to_string(&self.recipe)?)?;
        Ok(Training { recipe, seed: self.syllabus.seed, history, centre_wins })
    }
}
