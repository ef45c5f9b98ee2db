//! Training a whole network, apart from the gradients: a trainer on libtorch is handed a [`Job`].

mod recipe;

use std::path::PathBuf;

use anyhow::Result;
use instar_data::{LabelledSet, Rect};
use instar_nets::{Classifier, Graph, Weights, checkpoint::Backbone};
pub use recipe::{Method, RECIPES, Recipe};
use serde::{Deserialize, Serialize};

use crate::{
    Card, Encoder, Head, Runtime, Taught, WeightSource,
    evaluate::{Share, likeliest},
    files::Existing,
    head::sharpness,
    lessons::{Crops, Lessons},
    reading::read_all,
};

/// How to train.
pub struct TrainOptions {
    /// The network and how it learns.
    pub recipe: Recipe,
    /// A checkpoint to start from in place of the backbone's published one.
    pub weights: Option<PathBuf>,
    /// Seeds the split, new weights, the order of photos and their augmentation.
    pub seed: u64,
    /// Kept in the model's card.
    pub note: Option<String>,
    /// Where the run saves its state, and goes on from.
    pub checkpoint: PathBuf,
    /// What to do if that file belongs to another run.
    pub other_checkpoint: Existing,
}

/// A photo or a crop of one.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Subject {
    pub path: PathBuf,
    pub region: Rect,
}

/// What a trainer is asked to do.
pub struct Job<'a> {
    /// From pixels to logits and each centre's logit; its parameters are not bound.
    pub graph: Graph,
    /// Every parameter's first value.
    pub start: Weights,
    /// What to fit, with classes.
    pub train: &'a [(Subject, usize)],
    /// What to choose the best epoch on, with classes.
    pub val: &'a [(Subject, usize)],
    /// How.
    pub options: &'a TrainOptions,
    /// The same for two jobs only if one may go on from the other's checkpoint.
    pub identity: String,
}

/// What a trainer gives back.
pub struct Trained {
    /// The weights of the best epoch.
    pub weights: Weights,
    /// With those weights, each validation photo's logits, `[classes, centres]`.
    pub centre_logits: Vec<Vec<f32>>,
    /// Every epoch.
    pub history: Vec<Epoch>,
    /// The library, device and floats that it used.
    pub engine: String,
}

/// How a trained model was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The recipe, with every change.
    pub recipe: Recipe,
    /// The seed.
    pub seed: u64,
    /// Every epoch.
    pub history: Vec<Epoch>,
    /// For each class, how many of its validation photos each of its centres won.
    pub centre_wins: Vec<Vec<usize>>,
}

/// One pass over the training photos.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub epoch: usize,
    /// The mean training loss.
    pub loss: f64,
    /// The plain cross-entropy of the validation photos.
    pub val_loss: Option<f64>,
    /// The share of them named right.
    pub val_accuracy: Option<f64>,
    /// Training photos a second, decoding and augmentation included.
    pub photos_a_second: f64,
}

/// Trains on named sets, on boxes' crops where they have boxes. `test` is not used.
pub fn train(
    sets: Vec<(String, LabelledSet)>,
    options: &TrainOptions,
    runtime: &Runtime,
    trainer: impl FnOnce(Job) -> Result<Trained>,
) -> Result<Taught> {
    let TrainOptions { recipe, seed, .. } = options;
    let backbone = Backbone::named(&recipe.backbone)?;
    let published = Encoder::new(backbone, recipe.size, options.weights.as_deref(), runtime)?;
    let pretrained = published.weights(runtime)?;
    let Lessons { train, val, origin } =
        Lessons::new(sets, *seed, Crops::Always, runtime, |requests| {
            read_all("checking photos", requests, runtime, |opened| {
                opened.photo.decode(0.0)?;
                Ok(opened
                    .regions
                    .iter()
                    .map(|&region| Subject { path: opened.path.into(), region })
                    .collect())
            })
        })?;

    let mut network = recipe.network()?;
    network.classifier =
        Some(Classifier { classes: origin.classes.len(), centres: recipe.centres });
    let graph = network.graph()?;
    let start = instar_nets::with_new_layers(&graph, pretrained, *seed)?;
    let labels: Vec<_> =
        train.iter().chain(&val).map(|(subject, class)| (subject.region, class)).collect();
    // Taking a batch in smaller parts is how a run goes on after memory ran out.
    let essential = Recipe { micro_batch: None, ..recipe.clone() };
    let identity = format!(
        "{essential:?} {seed} {} {labels:?} {:?} {:?}",
        published.weights_hash(),
        origin.classes,
        origin.seen
    );
    let identity = blake3::hash(identity.as_bytes()).to_string();
    let trained = trainer(Job { graph, start, train: &train, val: &val, options, identity })?;

    let mut centre_wins = vec![vec![0; recipe.centres]; origin.classes.len()];
    let mut outputs = Vec::new();
    for (logits, &(_, class)) in trained.centre_logits.iter().zip(&val) {
        let by_class: Vec<&[f32]> = logits.chunks(recipe.centres).collect();
        centre_wins[class][likeliest(by_class[class])[0]] += 1;
        outputs.push((
            by_class.iter().map(|centres| centres[likeliest(centres)[0]]).collect::<Vec<_>>(),
            class,
        ));
    }
    let right = outputs.iter().filter(|(logits, class)| likeliest(logits)[0] == *class).count();
    let card = Card {
        validation: Share::new(right, val.len()),
        note: options.note.clone(),
        training: Some(Training {
            recipe: recipe.clone(),
            seed: *seed,
            history: trained.history,
            centre_wins,
        }),
        ..Card::new(&published, trained.engine)
    };
    let head =
        Head::Softmax { sharpness: if val.is_empty() { 1.0 } else { sharpness::fit(&outputs).0 } };
    let encoder =
        Encoder { network, weights: WeightSource::Embedded(trained.weights), ..published };
    Ok(origin.taught(encoder, head, card))
}
