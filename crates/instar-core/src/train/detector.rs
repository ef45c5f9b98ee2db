//! What goes into training a detector, and the model that comes of it.

use anyhow::{Context, Result, ensure};
use instar_data::LabelledSet;
use instar_nets::{Weights, Yolo, checkpoint::ultralytics, with_new_detector_layers};

use super::{
    Course, Detecting, Job, Start, TrainOptions, Trained, examples::Examples, settle::settle,
};
use crate::{
    Card, Detector, Model, Runtime, Taught,
    detect::{Thresholds, for_guide, guide_weights},
    int8::built_in_ranges,
    model::hash,
};

pub fn train(
    sets: Vec<(String, LabelledSet)>,
    options: &TrainOptions,
    settings: &Detecting,
    runtime: &Runtime,
    trainer: impl FnOnce(Job) -> Result<Trained>,
) -> Result<Taught> {
    let TrainOptions { recipe, syllabus, .. } = options;
    let (given, licence) = first_weights(options, settings, runtime)?;
    let Examples { train, val, val_photos, origin } =
        Examples::new(sets, options, settings, runtime)?;

    let yolo = settings.network(recipe, origin.classes.len())?;
    let graph = yolo.graph(recipe.size, recipe.size)?;
    let guide =
        settings.guide()?.map(|backbone| runtime.hub.pin(&backbone.checkpoint)).transpose()?;
    let is_guides = |name: &str| name.starts_with(Yolo::GUIDE);
    // A guide that was tuned before is no longer the one on the hub.
    let guide_is_published =
        settings.guide_rate == 0.0 && !given.keys().any(|name| is_guides(name));
    let mut start = guide
        .as_ref()
        .map(|file| guide_weights(&graph, file, runtime))
        .transpose()?
        .unwrap_or_default();
    start.extend(given);
    let start = with_new_detector_layers(&graph, start, syllabus.seed);
    let identity = options.identity(&hash(&start), &origin);
    let course = Course::Detect { settings, train: &train, val: &val };
    let trained = trainer(Job { graph: graph.clone(), start, course, options, identity })?;

    let guide = guide.filter(|_| guide_is_published);
    let own = trained.weights.into_iter().filter(|(name, _)| guide.is_none() || !is_guides(name));
    let weights =
        own.map(|(name, tensor)| (name, tensor.rounded(Detector::storage(&tensor)))).collect();
    let int8 = match guide {
        Some(_) => for_guide(&graph, built_in_ranges(&settings.guide, 224)?),
        None => Weights::new(),
    };
    let card = Card {
        training: Some(options.record(trained.history, Vec::new())?),
        ..origin.card(&licence, &trained.engine, &syllabus.note)
    };
    let thresholds = Thresholds::UNTRIED;
    let detector = Detector { yolo, size: recipe.size, weights, guide, int8, thresholds, card };
    let mut taught = origin.taught(None, Some(detector));
    settle(&mut taught, &train, &val_photos, runtime)?;
    Ok(taught)
}

/// The weights to start from, and their terms.
fn first_weights(
    options: &TrainOptions,
    settings: &Detecting,
    runtime: &Runtime,
) -> Result<(Weights, String)> {
    let wanted = settings.network(&options.recipe, 1)?;
    let from_scratch = settings.guide()?.map_or("none", |backbone| &backbone.licence);
    let model = match (&options.weights, settings.start) {
        (Some(path), _) => Model::load(path)?,
        (None, Start::Scratch) => return Ok((Weights::new(), from_scratch.into())),
        (None, Start::Starter) => Model::starter()?,
        (None, Start::Coco) => {
            let file = runtime.hub.pin(&ultralytics::on_coco(wanted.scale));
            let path = file.and_then(|file| runtime.hub.fetch(&file, &*runtime.progress));
            Model::load(
                &path.context("to do without Ultralytics' weights, add --set start=scratch")?,
            )?
        }
    };
    let Detector { yolo, weights, card, .. } =
        model.detector.context("that model has no detector")?;
    // A guide can be added to a network, but one that has learned to lean on it cannot lose it.
    if yolo.scale == wanted.scale && (yolo.guide.is_none() || yolo.guide == wanted.guide) {
        let terms =
            card.note.map_or(card.licence.clone(), |note| format!("{}. {note}", card.licence));
        return Ok((weights, terms));
    }
    ensure!(
        options.weights.is_none(),
        "those weights are of a {} with {} guide; give that backbone and guide, or other weights",
        yolo.scale.name(),
        if yolo.guide.is_some() { "its own" } else { "no" }
    );
    runtime
        .progress
        .note("the starter's detector is another network, so this one starts from scratch");
    Ok((Weights::new(), from_scratch.into()))
}
