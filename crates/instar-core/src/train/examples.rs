//! The photos and boxes that a detector learns from.

use anyhow::{Result, ensure};
use instar_data::{Label, LabelledBox, LabelledPhoto, LabelledSet, Split};

use super::{BoxedPhoto, Detecting, TrainOptions};
use crate::{
    Class, Runtime,
    detect::Finder,
    lessons::{Material, Origin},
    reading::Opened,
};

/// A photo with a class holds an insect, so its likeliest box needs only this share of a threshold.
const LENIENCE: f32 = 0.3;

pub struct Examples {
    pub train: Vec<BoxedPhoto>,
    pub val: Vec<BoxedPhoto>,
    /// Those that `val` was made from.
    pub val_photos: Vec<LabelledPhoto>,
    pub origin: Origin,
}

impl Examples {
    /// With a detector in the options, training photos that have only a class get its boxes.
    pub fn new(
        sets: Vec<(String, LabelledSet)>,
        options: &TrainOptions,
        settings: &Detecting,
        runtime: &Runtime,
    ) -> Result<Self> {
        let teacher =
            options.syllabus.detector.clone().map(|own| Finder::new(own, runtime)).transpose()?;
        let is_useful = |photo: &LabelledPhoto| {
            photo.label.boxes().is_some() || teacher.is_some() && photo.split == Some(Split::Train)
        };
        let the_rest = "photos left out for having no boxes";
        let mut material =
            Material::new(sets, None, is_useful, the_rest, options.syllabus.seed, runtime)?;
        let size = options.recipe.size as u32;
        let parts = material.read("checking photos", runtime, |photo, opened| {
            match (&photo.label, &teacher) {
                (Label::Boxes(boxes), _) => BoxedPhoto::all_of(photo, boxes, opened, size),
                (&Label::Class(class), Some(teacher)) => {
                    match &boxes_by(teacher, opened, class)?[..] {
                        [] => Ok(Vec::new()),
                        boxes => BoxedPhoto::all_of(photo, boxes, opened, size),
                    }
                }
                (Label::Class(_), None) => unreachable!("it was left out"),
            }
        })?;

        let used = || parts[0].iter().filter(|(_, own)| !own.is_empty()).map(|(photo, _)| photo);
        let with_insects = used().filter(|photo| photo.label.main_class().is_some()).count();
        ensure!(
            with_insects > 0 && used().count() > 1,
            "a detector needs training photos with boxes, at least two"
        );
        let numbers = settings
            .species
            .then(|| material.number_classes(used(), &options.syllabus.taxa, runtime));
        let mut origin = material.origin;
        if !settings.species {
            origin.classes = vec![Class::new("insect", with_insects)];
        }
        let val_photos = parts[1].iter().map(|(photo, _)| photo.clone()).collect();
        let [mut train, mut val] =
            parts.map(|photos| Vec::from_iter(photos.into_iter().flat_map(|(_, own)| own)));
        for insect in train.iter_mut().chain(&mut val).flat_map(|photo| &mut photo.boxes) {
            let class = numbers.as_ref().map_or(Some(0), |numbers| numbers[insect.class]);
            // An insect of no class is hidden, as a crowd is, and not learned as background.
            (insect.class, insect.crowd) = (class.unwrap_or(0), insect.crowd || class.is_none());
        }
        Ok(Self { train, val, val_photos, origin })
    }
}

fn boxes_by(teacher: &Finder, opened: &Opened, class: usize) -> Result<Vec<LabelledBox>> {
    let (found, detector) = (teacher.find(&mut opened.photo.viewer())?, &teacher.detector);
    let is_credible =
        found.first().is_some_and(|best| best.score >= LENIENCE * detector.thresholds.usual);
    let count = detector.insects_among(&found).len().max(is_credible.into());
    let labelled = |found: &crate::detect::Found| LabelledBox {
        class,
        rect: found.rect,
        difficult: false,
        crowd: false,
    };
    Ok(found[..count].iter().map(labelled).collect())
}
