//! What goes into training a classifier, and the model that comes of it.

use std::path::PathBuf;

use anyhow::Result;
use instar_data::{LabelledSet, Rect};
use instar_nets::{Classifier, checkpoint::Backbone};

use super::{Classifying, Course, Job, TrainOptions, Trained};
use crate::{
    Card, Encoder, Head, Namer, Runtime, Taught, WeightSource, evaluate::likeliest,
    lessons::Lessons,
};

/// A photo or a crop of one.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Subject {
    pub path: PathBuf,
    pub region: Rect,
}

pub fn train(
    sets: Vec<(String, LabelledSet)>,
    options: &TrainOptions,
    settings: &Classifying,
    runtime: &Runtime,
    trainer: impl FnOnce(Job) -> Result<Trained>,
) -> Result<Taught> {
    let TrainOptions { recipe, seed, detector, .. } = options;
    let (&Classifying { centres, framing, .. }, name) = (settings, recipe.backbone.clone());
    let published =
        Encoder::new(Backbone::named(&name)?, recipe.size, options.weights.as_deref(), runtime)?;
    let (pretrained, pretrained_hash) = (published.weights(runtime)?, published.weights_hash());
    let licence = published.licence();
    drop(published);
    let Lessons { train, val, detector, origin } =
        Lessons::new(sets, *seed, framing, detector.as_ref(), runtime, |opened, regions| {
            opened.photo.decode(0.0)?;
            Ok(regions.iter().map(|&region| Subject { path: opened.path.into(), region }).collect())
        })?;

    let mut network = settings.network(recipe)?;
    network.classifier = Some(Classifier { classes: origin.classes.len(), centres });
    let graph = network.graph()?;
    let start = instar_nets::with_new_layers(&graph, pretrained, *seed)?;
    let labels: Vec<_> =
        train.iter().chain(&val).map(|lesson| lesson.map(|view| view.region)).collect();
    let identity = options.identity(&pretrained_hash, labels, &origin);
    let course = Course::Classify { settings, train: &train, val: &val };
    let trained = trainer(Job { graph, start, course, options, identity })?;

    let mut centre_wins = vec![vec![0; centres]; origin.classes.len()];
    let (mut rows, mut outputs) = (trained.centre_logits.iter(), Vec::new());
    for lesson in &val {
        let logits = lesson
            .map(|_| Vec::from_iter(rows.next().expect("each view has logits").chunks(centres)));
        let first_view = logits.views.iter().next().expect("a lesson has a view");
        centre_wins[lesson.class][likeliest(first_view[lesson.class])[0]] += 1;
        outputs
            .push(logits.map(|classes| classes.iter().map(|own| own[likeliest(own)[0]]).collect()));
    }
    let card = Card {
        training: Some(options.record(trained.history, centre_wins)?),
        ..origin.card(licence, &trained.engine, &options.note)
    };
    let (weights, int8) = (WeightSource::Embedded(trained.weights), Default::default());
    let (encoder, head) =
        (Encoder { name, network, weights, int8 }, Head::Softmax { sharpness: 1.0 });
    let namer = Namer { encoder, head, framing, card }.tuned(&outputs, detector.is_some());
    Ok(origin.taught(Some(namer), detector))
}
