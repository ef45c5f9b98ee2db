//! From a split set to the examples that a head is fitted and tuned on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use instar_data::{Label, LabelledPhoto, LabelledSet, Rect, Split};

use crate::{
    Class, Failure, Runtime,
    encoder::LoadedEncoder,
    features::{Fingerprint, Request, encode_all},
    head::Example,
};

/// A box's sides grow by this factor before it is cut out, as in L&I-Net.
const CROP_MARGIN: f32 = 1.1;

pub struct Lessons {
    /// The classes that have training photos.
    pub classes: Vec<Class>,
    pub train: Vec<Example>,
    pub val: Vec<Example>,
    pub seen: BTreeMap<Fingerprint, Split>,
}

impl Lessons {
    pub fn new(
        set: &LabelledSet,
        encoder: &LoadedEncoder,
        runtime: &Runtime,
        failures: &mut Vec<Failure>,
    ) -> Result<Self> {
        let photos = set
            .photos
            .iter()
            .filter(|photo| matches!(photo.split, Some(Split::Train | Split::Val)));
        let (photos, empty): (Vec<_>, Vec<_>) =
            photos.partition(|photo| photo.label.main_class().is_some());
        if !empty.is_empty() {
            runtime
                .progress
                .note(&format!("{} photos show no insect, so they teach no class", empty.len()));
        }
        let requests: Vec<_> = photos
            .iter()
            .map(|photo| Request {
                path: &photo.path,
                regions: subjects(photo).iter().map(|s| s.0).collect(),
            })
            .collect();
        let encoded = encode_all("reading photos", &requests, encoder, runtime, failures)?;
        let mut photos: Vec<_> =
            photos.into_iter().zip(encoded).filter_map(|(p, e)| Some((p, e?))).collect();
        // A fixed but random order, whatever the files are called.
        photos.sort_by_key(|(_, encoded)| encoded.fingerprint);

        let classes = taught_classes(set, photos.iter().map(|(photo, _)| *photo), runtime)?;
        let numbers: BTreeMap<usize, usize> = classes.keys().copied().zip(0..).collect();
        let in_train = photos.iter().filter(|(photo, _)| photo.split == Some(Split::Train));
        let mut seen: BTreeMap<_, _> =
            in_train.map(|(_, encoded)| (encoded.fingerprint, Split::Train)).collect();
        let (mut train, mut val, mut leaked) = (Vec::new(), Vec::new(), 0);
        for (photo, encoded) in photos {
            let examples = subjects(photo).into_iter().zip(encoded.features);
            let examples = examples.filter_map(|((_, class), features)| {
                Some(Example { features, class: *numbers.get(&class)? })
            });
            if photo.split == Some(Split::Train) {
                train.extend(examples);
            } else if *seen.entry(encoded.fingerprint).or_insert(Split::Val) == Split::Val {
                val.extend(examples);
            } else {
                leaked += 1;
            }
        }
        if leaked > 0 {
            runtime.progress.warn(&format!(
                "{leaked} validation photos are also training photos, and were not validated on"
            ));
        }
        Ok(Self { classes: classes.into_values().collect(), train, val, seen })
    }
}

/// The regions of a photo to learn from (`None` is all of it), each with its class.
///
/// A model is shown whole photos, and crops beside them measured no better. So crops are taken
/// only from a training photo that no one class describes.
fn subjects(photo: &LabelledPhoto) -> Vec<(Option<Rect>, usize)> {
    match (&photo.label, photo.split) {
        (Label::Boxes(boxes), Some(Split::Train))
            if boxes.iter().any(|b| b.class != boxes[0].class) =>
        {
            boxes
                .iter()
                .map(|insect| (Some(insect.rect.grown(CROP_MARGIN)), insect.class))
                .collect()
        }
        (label, _) => Vec::from_iter(label.main_class().map(|class| (None, class))),
    }
}

/// The classes that training photos show, by their number in the set.
fn taught_classes<'a>(
    set: &LabelledSet,
    photos: impl Iterator<Item = &'a LabelledPhoto>,
    runtime: &Runtime,
) -> Result<BTreeMap<usize, Class>> {
    let mut classes = BTreeMap::new();
    for photo in photos.filter(|photo| photo.split == Some(Split::Train)) {
        for class in subjects(photo).into_iter().map(|(_, class)| class).collect::<BTreeSet<_>>() {
            classes
                .entry(class)
                .or_insert_with(|| Class { label: set.classes[class].clone(), photos: 0 })
                .photos += 1;
        }
    }
    ensure!(
        classes.len() >= 2,
        "teaching needs training photos of at least two classes, and there are photos of {}",
        classes.values().next().map_or("none".into(), |class| format!("only \"{}\"", class.label))
    );
    let untaught = set.classes.iter().enumerate().filter(|(class, _)| !classes.contains_key(class));
    let untaught: Vec<&str> = untaught.map(|(_, label)| label.as_str()).collect();
    if !untaught.is_empty() {
        runtime
            .progress
            .warn(&format!("left out for lack of training photos: {}", untaught.join(", ")));
    }
    Ok(classes)
}
