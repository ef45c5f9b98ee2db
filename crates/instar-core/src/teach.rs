//! Teaching: a head is fitted on the features of a frozen backbone.

use std::path::PathBuf;

use anyhow::Result;
use instar_data::LabelledSet;
use instar_nets::checkpoint::Backbone;

use crate::{
    Card, Encoder, Head, Runtime, Taught,
    evaluate::{Share, likeliest},
    features::encode_all,
    head::{self, Example},
    lessons::{Crops, Lessons},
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

/// Teaches a model from named sets: it is fitted on `train` and tuned on `val`; `test` is not used.
pub fn teach(
    sets: Vec<(String, LabelledSet)>,
    options: &TeachOptions,
    runtime: &Runtime,
) -> Result<Taught> {
    let backbone = Backbone::named(&options.backbone)?;
    let encoder = Encoder::new(backbone, options.size, options.weights.as_deref(), runtime)?
        .quantised(runtime)?;
    // A model is shown whole photos, and crops beside them measured no better.
    let Lessons { train, val, origin } =
        Lessons::new(sets, options.seed, Crops::WhereClassesMix, runtime, |requests| {
            encode_all("reading photos", requests, &encoder.load(runtime)?, runtime)
        })?;
    let [train, val]: [Vec<_>; 2] = [train, val].map(|part| {
        part.into_iter().map(|(features, class)| Example { features, class }).collect()
    });
    let head = head::fit(&train, &val, origin.classes.len(), &*runtime.progress)?;

    let right = val
        .iter()
        .filter(|photo| likeliest(&head.probabilities(&photo.features))[0] == photo.class);
    let card = Card {
        validation: Share::new(right.count(), val.len()),
        note: options.note.clone(),
        ..Card::new(&encoder, encoder.engine_on(runtime))
    };
    Ok(origin.taught(encoder, Head::Kernel(head.into()), card))
}
