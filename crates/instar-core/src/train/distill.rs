//! Distilling: a small network is trained on what a larger model makes of each photo.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Result, bail, ensure};
use instar_data::{Label, LabelledPhoto, LabelledSet, Layout, Split, UNNAMED, USUAL_SHARES};
use instar_nets::Network;

use super::{Job, Task, TrainOptions, Trained, classifier};
use crate::{
    Class, Encoder, Failure, Fingerprint, Lesson, Model, Runtime, Taught,
    audit::drop_copies,
    evaluate::{answer_all, likeliest},
    lessons::copies::split_keeping_together,
};

/// Brings out what the teacher thinks of the classes that it did not choose.
const TEMPERATURE: f32 = 1.5;
/// A photo's own label has this share in what is aimed at.
const LABEL_SHARE: f32 = 0.5;

/// A teacher's probabilities for the main subject of each photo.
pub struct Advice<'a> {
    pub teacher: &'a Model,
    /// With them, the share of the aim that the photo's label has.
    photos: HashMap<Fingerprint, (Vec<f32>, f32)>,
    /// The same for two runs only if their advice is.
    pub identity: String,
}

/// Trains a classifier on the sets' training photos and on unlabelled ones, as `teacher` names them.
pub fn distill(
    teacher: &Model,
    mut sets: Vec<(String, LabelledSet)>,
    unlabelled: Vec<PathBuf>,
    options: &TrainOptions,
    runtime: &Runtime,
    trainer: impl FnOnce(Job) -> Result<Trained>,
) -> Result<Taught> {
    let Task::Classify(settings) = &options.recipe.task else {
        bail!("that recipe trains a detector")
    };
    ensure!(
        !teacher.namers.is_empty(),
        "the model is only a detector; give it to `train` as --detector"
    );
    let mut failures = Vec::new();
    split_as_one(&mut sets, options.syllabus.seed, runtime, &mut failures)?;
    sets.iter().try_for_each(|(_, set)| ensure_known(set, teacher))?;
    let (train, held_out): (Vec<_>, Vec<_>) = sets
        .iter()
        .flat_map(|(_, set)| &set.photos)
        .partition(|photo| photo.split == Some(Split::Train));
    let unlabelled = without_copies(unlabelled, &held_out, runtime)?;

    let mut ask = |photos| {
        answer_all(
            "asking the teacher",
            teacher,
            &Default::default(),
            photos,
            runtime,
            &mut failures,
        )
    };
    let (known, guessed) = (ask(train)?, ask(Vec::from_iter(&unlabelled))?);
    let photos = known.into_iter().map(|(_, photo, answer)| (photo, (answer.subject, LABEL_SHARE)));
    let mut advice = Advice { teacher, photos: photos.collect(), identity: teacher.checksum()? };
    let mut model_labelled = Vec::new();
    for (photo, fingerprint, answer) in guessed {
        // With no insect in it, a photo says nothing of any class.
        let has_insect = teacher.detector.is_none()
            || answer.guesses.first().is_some_and(|own| own.class < teacher.classes.len());
        if has_insect && !advice.photos.contains_key(&fingerprint) {
            let label = Label::Class(likeliest(&answer.subject)[0]);
            model_labelled.push(LabelledPhoto { label, ..photo.clone() });
            advice.photos.insert(fingerprint, (answer.subject, 0.0));
        }
    }
    if !model_labelled.is_empty() {
        let classes = teacher.classes.iter().map(|class| class.label.clone()).collect();
        let set = LabelledSet {
            layout: Layout::ModelLabelled,
            classes,
            photos: model_labelled,
            problems: Vec::new(),
        };
        sets.push(("unlabelled photos".into(), set));
    }

    let mut taught = classifier::train(sets, options, settings, Some(&advice), runtime, trainer)?;
    let card = &mut taught.model.namers[0].card;
    *card = card.clone().bound_by(&[teacher.card()]);
    let is_new = |own: &Failure| taught.failures.iter().all(|other| other.file != own.file);
    failures.retain(is_new);
    taught.failures.extend(failures);
    Ok(taught)
}

/// As `train` splits them, so that copies in different sets stay together.
fn split_as_one(
    sets: &mut [(String, LabelledSet)],
    seed: u64,
    runtime: &Runtime,
    failures: &mut Vec<Failure>,
) -> Result<()> {
    let mut all = LabelledSet::merge(sets.iter().map(|(_, set)| set.clone()).collect()).photos;
    split_keeping_together(&mut all, USUAL_SHARES, seed, runtime, failures)?;
    let splits = HashMap::<_, _>::from_iter(all.into_iter().map(|own| (own.path, own.split)));
    for (_, set) in sets {
        set.photos.retain(|own| splits.contains_key(&own.path));
        set.photos.iter_mut().for_each(|own| own.split = splits[&own.path]);
    }
    Ok(())
}

fn ensure_known(set: &LabelledSet, teacher: &Model) -> Result<()> {
    let shown = set.photos.iter().flat_map(|photo| photo.label.classes());
    let is_known = Vec::from_iter(
        set.classes
            .iter()
            .map(|own| own == UNNAMED || Class::labelled(own, &teacher.classes).is_some()),
    );
    match shown.into_iter().find(|&class| !is_known[class]) {
        Some(class) => bail!(
            "the model has no class \"{}\", so it cannot teach those photos",
            set.classes[class]
        ),
        None => Ok(()),
    }
}

/// A folder of unlabelled photos may well hold the ones that the pupil is to be scored on.
fn without_copies(
    paths: Vec<PathBuf>,
    held_out: &[&LabelledPhoto],
    runtime: &Runtime,
) -> Result<Vec<LabelledPhoto>> {
    let photo = |path| LabelledPhoto { path, split: Some(Split::Train), label: Label::Class(0) };
    let mut photos = Vec::from_iter(paths.into_iter().map(photo));
    let count = drop_copies(&mut photos, held_out, runtime)?;
    if count > 0 {
        runtime.progress.note(&format!(
            "unlabelled photos left out as copies of validation or test photos: {count}"
        ));
    }
    Ok(photos)
}

impl Advice<'_> {
    /// The teacher's own backbone of this kind, if it has one: a better start than the published.
    pub fn encoder_like(&self, name: &str, pupil: &Network) -> Option<Encoder> {
        let mut encoders = self.teacher.namers.iter().map(|namer| &namer.encoder);
        let alike = encoders
            .find(|own| own.name == name && own.network.architecture == pupil.architecture)?;
        Some(alike.clone().without_classifier())
    }

    /// What each lesson aims at, over the pupil's classes. Only a photo's first insect has advice.
    pub fn aims<T>(&self, lessons: &[Lesson<T>], classes: &[Class]) -> Vec<Option<Vec<f32>>> {
        let in_teacher = Vec::from_iter(
            classes.iter().map(|own| Class::labelled(&own.label, &self.teacher.classes)),
        );
        let aim = |lesson: &Lesson<T>| {
            let (probabilities, label_share) = self.photos.get(&lesson.photo)?;
            let soft = |class: &Option<usize>| {
                class.map_or(0.0, |own| probabilities[own].powf(TEMPERATURE.recip()))
            };
            let total = in_teacher.iter().map(soft).sum::<f32>().max(f32::MIN_POSITIVE);
            let mut aim = Vec::from_iter(
                in_teacher.iter().map(|class| (1.0 - label_share) * soft(class) / total),
            );
            aim[lesson.class] += label_share;
            Some(aim)
        };
        let photos = lessons.chunk_by(|a, b| a.photo == b.photo);
        photos.flat_map(|own| [aim(&own[0])].into_iter().chain(vec![None; own.len() - 1])).collect()
    }
}
