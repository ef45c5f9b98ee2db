//! From labelled sets to what a model is fitted and tuned on.

mod copies;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use instar_data::{Label, LabelledPhoto, LabelledSet, Rect, Split};

use crate::{
    Card, Class, Encoder, Failure, Fingerprint, Head, Model, Runtime, Source,
    reading::{Readings, Request, readable},
};

/// A box's sides grow by this factor before it is cut out, as in L&I-Net.
const CROP_MARGIN: f32 = 1.1;

/// When the boxes of a photo are learned from, in place of the whole of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Crops {
    Always,
    /// Only in a training photo that no one class describes.
    WhereClassesMix,
}

/// Photos or crops, as whatever `T` they were read into, each with its class.
pub struct Lessons<T> {
    pub train: Vec<(T, usize)>,
    pub val: Vec<(T, usize)>,
    pub origin: Origin,
}

/// What a model keeps of its lessons.
pub struct Origin {
    /// The classes that have training photos.
    pub classes: Vec<Class>,
    pub seen: BTreeMap<Fingerprint, Split>,
    sources: Vec<Source>,
    test_photos: usize,
    failures: Vec<Failure>,
}

/// A new model, and what it could not learn from.
pub struct Taught {
    /// The model.
    pub model: Model,
    /// How many photos were held back for testing.
    pub test_photos: usize,
    /// The photos that could not be read.
    pub failures: Vec<Failure>,
}

impl<T> Lessons<T> {
    /// Joins named sets, splits what has no split, and reads the `train` and `val` photos.
    pub fn new(
        mut sets: Vec<(String, LabelledSet)>,
        seed: u64,
        crops: Crops,
        runtime: &Runtime,
        read: impl FnOnce(&[Request]) -> Result<Readings<T>>,
    ) -> Result<Self> {
        let source = |(name, set): &(String, LabelledSet)| Source {
            name: name.clone(),
            layout: set.layout.to_string(),
            photos: set.photos.len(),
        };
        let sources = sets.iter().map(source).collect();
        let mut failures: Vec<_> = sets.iter().flat_map(|(_, set)| Failure::in_set(set)).collect();
        // Whoever read the sets has reported their own problems; only those of joining them are new.
        sets.iter_mut().for_each(|(_, set)| set.problems.clear());
        let mut set = LabelledSet::merge(sets.into_iter().map(|(_, set)| set).collect());
        set.problems.iter().for_each(|problem| runtime.progress.warn(&problem.to_string()));
        copies::split_keeping_together(&mut set.photos, seed, runtime, &mut failures)?;
        let (test, photos): (Vec<_>, Vec<_>) =
            set.photos.iter().partition(|photo| photo.split == Some(Split::Test));
        let (photos, empty): (Vec<_>, Vec<_>) =
            photos.into_iter().partition(|photo| photo.label.main_class().is_some());
        if !empty.is_empty() {
            runtime
                .progress
                .note(&format!("photos with no insect, which teach no class: {}", empty.len()));
        }

        let regions = |photo| crops.subjects(photo).into_iter().map(|(region, _)| region).collect();
        let requests: Vec<_> = photos
            .iter()
            .map(|photo| Request { path: &photo.path, regions: regions(photo) })
            .collect();
        let photos = readable(photos, read(&requests)?, &mut failures);
        for [(first, a), (second, b)] in photos.array_windows() {
            if a.fingerprint == b.fingerprint
                && first.label.main_class() != second.label.main_class()
            {
                let (first, second) = (first.path.display(), second.path.display());
                runtime
                    .progress
                    .warn(&format!("{first} and {second} are one photo under two classes"));
            }
        }
        let (train, val): (Vec<_>, Vec<_>) =
            photos.into_iter().partition(|(photo, _)| photo.split == Some(Split::Train));

        let classes = taught_classes(&set, train.iter().map(|(photo, _)| *photo), runtime)?;
        let mut seen: BTreeMap<_, _> =
            train.iter().map(|(_, read)| (read.fingerprint, Split::Train)).collect();
        let (leaked, val): (Vec<_>, Vec<_>) =
            val.into_iter().partition(|(_, read)| seen.contains_key(&read.fingerprint));
        seen.extend(val.iter().map(|(_, read)| (read.fingerprint, Split::Val)));
        if !leaked.is_empty() {
            runtime.progress.warn(&format!(
                "validation photos left out for also being training photos: {}",
                leaked.len()
            ));
        }

        let numbers: BTreeMap<usize, usize> = classes.keys().copied().zip(0..).collect();
        let [train, val] = [train, val].map(|photos| {
            let subjects = photos
                .into_iter()
                .flat_map(|(photo, read)| read.regions.into_iter().zip(crops.subjects(photo)));
            subjects
                .filter_map(|(read, (_, class))| Some((read, *numbers.get(&class)?)))
                .collect::<Vec<_>>()
        });
        if val.is_empty() {
            runtime
                .progress
                .warn("there are no validation photos, so the scores are not calibrated");
        }
        let classes = classes.into_values().collect();
        Ok(Self {
            train,
            val,
            origin: Origin { classes, seen, sources, test_photos: test.len(), failures },
        })
    }
}

impl Origin {
    /// The model, whose card gains the sources.
    pub fn taught(self, encoder: Encoder, head: Head, card: Card) -> Taught {
        let Self { classes, seen, sources, test_photos, failures } = self;
        Taught {
            model: Model { classes, encoder, head, card: Card { sources, ..card }, seen },
            test_photos,
            failures,
        }
    }
}

impl Crops {
    /// The regions of a photo to learn from (`None` is all of it), each with its class.
    fn subjects(self, photo: &LabelledPhoto) -> Vec<(Option<Rect>, usize)> {
        let main_class = photo.label.main_class();
        let classes_mix = photo.split == Some(Split::Train)
            && photo.label.classes().any(|class| Some(class) != main_class);
        match &photo.label {
            Label::Boxes(boxes) if self == Self::Always || classes_mix => boxes
                .iter()
                .map(|insect| (Some(insect.rect.grown(CROP_MARGIN)), insect.class))
                .collect(),
            _ => Vec::from_iter(main_class.map(|class| (None, class))),
        }
    }
}

/// The classes that training photos show, by their number in the set.
fn taught_classes<'a>(
    set: &LabelledSet,
    photos: impl Iterator<Item = &'a LabelledPhoto>,
    runtime: &Runtime,
) -> Result<BTreeMap<usize, Class>> {
    let mut classes = BTreeMap::new();
    for class in photos.flat_map(|photo| photo.label.classes().collect::<BTreeSet<_>>()) {
        classes
            .entry(class)
            .or_insert_with(|| Class { label: set.classes[class].clone(), photos: 0 })
            .photos += 1;
    }
    ensure!(
        classes.len() >= 2,
        "a model needs training photos of at least two classes, and there are photos of {}",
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
