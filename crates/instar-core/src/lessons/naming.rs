//! The views of each photo that a namer learns from.

use anyhow::{Result, ensure};
use instar_data::{Label, LabelledBox, LabelledPhoto, LabelledSet, Rect, Split};

use super::{Material, Origin, Syllabus};
use crate::{
    Detector, Fingerprint, Framing, Model, Runtime, Views,
    detect::{Finder, crop_of},
    features::Subjects,
    reading::Opened,
};

/// One insect, with each view of it read into a `T`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Lesson<T> {
    pub views: Views<T>,
    pub class: usize,
    pub stage: Option<usize>,
    pub photo: Fingerprint,
}

impl<T> Lesson<T> {
    /// The same lesson, with each view turned into something else.
    pub fn map<U>(&self, change: impl FnMut(&T) -> U) -> Lesson<U> {
        Lesson {
            views: self.views.map(change),
            class: self.class,
            stage: self.stage,
            photo: self.photo,
        }
    }

    /// The same lesson, with only the views that a framing asks for.
    pub(crate) fn framed(self, framing: Framing) -> Self {
        Self { views: self.views.framed(framing), ..self }
    }
}

/// What a namer is fitted and tuned on.
pub struct Lessons<T> {
    pub train: Vec<Lesson<T>>,
    pub val: Vec<Lesson<T>>,
    /// The detector that the model is to carry.
    pub detector: Option<Detector>,
    /// What was asked for or, with no detector, the whole photo.
    pub framing: Framing,
    pub origin: Origin,
}

impl<T: Send> Lessons<T> {
    /// For a model that builds on another: what shaped that one cannot validate or test this one.
    pub fn inherit(&mut self, Model { seen, .. }: &Model) {
        self.val.retain(|lesson| seen.get(&lesson.photo) != Some(&Split::Train));
        for (&photo, &split) in seen {
            self.origin.seen.entry(photo).and_modify(|own| *own = split.min(*own)).or_insert(split);
        }
    }

    /// `read` gives a `T` for each region of a photo. The detector crops photos that have no boxes.
    pub fn new(
        sets: Vec<(String, LabelledSet)>,
        base: Option<Origin>,
        framing: Framing,
        syllabus: &Syllabus,
        runtime: &Runtime,
        read: impl Fn(&Opened, &[Rect]) -> Result<Vec<T>> + Sync,
    ) -> Result<Self> {
        let detector = syllabus.detector.as_ref();
        let the_rest = "photos with no insect, which teach no class";
        let mut material = Material::new(
            sets,
            base,
            |photo| photo.label.main_class().is_some(),
            the_rest,
            syllabus.seed,
            runtime,
        )?;
        let framing =
            if detector.is_none() && framing == Framing::Auto { Framing::Whole } else { framing };
        let lacks_boxes = material.set.photos.iter().any(|photo| photo.label.boxes().is_none());
        let subjects = detector
            .filter(|_| lacks_boxes && framing != Framing::Whole)
            .map(|detector| Subjects::new(Finder::new(detector.clone(), runtime)?, runtime))
            .transpose()?;

        let parts = material.read("reading photos", runtime, |photo, opened| {
            let whole = opened.photo.whole();
            let mut insects = match (&photo.label, &subjects) {
                (Label::Boxes(boxes), _) => from_boxes(boxes, whole, framing),
                (&Label::Class(class), Some(subjects)) => vec![(subjects.of(opened)?, class)],
                (&Label::Class(class), None) => vec![(Views::of_subject(&[], whole), class)],
            };
            insects[0].0 = insects[0].0.clone().framed(framing);
            let lesson =
                |(views, class)| Lesson { views, class, stage: None, photo: opened.fingerprint };
            let lessons = Vec::from_iter(insects.into_iter().map(lesson));
            let regions: Vec<Rect> =
                lessons.iter().flat_map(|lesson| lesson.views.iter()).copied().collect();
            let mut values = read(opened, &regions)?.into_iter();
            let mut next = |_: &Rect| values.next().expect("each region was read");
            Ok(lessons.iter().map(|lesson| lesson.map(&mut next)).collect::<Vec<_>>())
        })?;

        let unboxed = parts[0].iter().filter(|(photo, _)| photo.label.boxes().is_none());
        let (found, missed): (Vec<_>, Vec<_>) =
            unboxed.partition(|(_, lessons)| lessons[0].views.crop.is_some());
        let is_blind = subjects.is_some() && framing == Framing::Auto && found.len() < missed.len();
        if is_blind {
            runtime.progress.warn(&format!(
                "the detector finds an insect in only {} of {} photos, so the model will name whole photos \
                 and count nothing; give it another detector, or keep this one with the framing `both`",
                found.len(),
                found.len() + missed.len()
            ));
        }
        let detector = detector.filter(|_| !is_blind).cloned();

        let numbers = material.number_classes(
            parts[0].iter().map(|(photo, _)| photo),
            &syllabus.taxa,
            runtime,
        );
        let classes = &material.origin.classes;
        ensure!(
            classes.len() >= 2,
            "a model needs training photos of at least two classes, and there are photos of {}",
            classes.first().map_or("none".into(), |class| format!("only \"{}\"", class.label))
        );
        let mut origin = material.origin;
        let [train, val] = parts.map(|photos| {
            let of_photo = |(photo, lessons): (LabelledPhoto, Vec<Lesson<T>>)| {
                // One stage cannot be meant for insects of several classes.
                let is_alike = lessons.iter().all(|lesson| lesson.class == lessons[0].class);
                let stage = syllabus
                    .stages
                    .of(&photo.path)
                    .filter(|_| is_alike)
                    .map(|name| origin.number_stage(name));
                let numbers = &numbers;
                lessons.into_iter().filter_map(move |lesson| {
                    Some(Lesson { class: numbers[lesson.class]?, stage, ..lesson })
                })
            };
            photos.into_iter().flat_map(of_photo).collect()
        });
        let framing = if detector.is_some() { framing } else { Framing::Whole };
        Ok(Self { train, val, detector, framing, origin })
    }
}

/// A crop for each box. The largest has the whole photo too, if one class describes that.
fn from_boxes(boxes: &[LabelledBox], whole: Rect, framing: Framing) -> Vec<(Views<Rect>, usize)> {
    let mut boxes = boxes.to_vec();
    if boxes.iter().any(|insect| !insect.crowd) {
        boxes.retain(|insect| !insect.crowd);
    }
    boxes.sort_by(|a, b| b.rect.area().total_cmp(&a.rect.area()));
    let cropped = |insect: &LabelledBox| {
        (Views { crop: Some(crop_of(insect.rect)), whole: None }, insect.class)
    };
    let mut insects: Vec<_> = boxes.iter().map(cropped).collect();
    if boxes.iter().all(|insect| insect.class == boxes[0].class) {
        if framing == Framing::Whole {
            return vec![(Views::of_subject(&[], whole), boxes[0].class)];
        }
        let rects: Vec<_> = boxes.iter().map(|insect| insect.rect).collect();
        insects[0].0 = Views::of_subject(&rects, whole);
    }
    insects
}
