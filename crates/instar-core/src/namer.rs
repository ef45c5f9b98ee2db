//! Naming an insect from views of it.

use std::{fmt, str::FromStr};

use instar_data::Rect;
use serde::{Deserialize, Serialize};

use crate::{
    Card, Encoder, Head,
    evaluate::{Share, likeliest},
    head::sharpness,
    lessons::Lesson,
};

/// Where insects cover less of a photo than this, the whole of it is no help in naming one.
const LEAST_COVER: f32 = 0.03;

/// The part of a model that names insects.
#[derive(Clone, Debug)]
pub struct Namer {
    /// Turns a view into features.
    pub encoder: Encoder,
    /// Turns features into probabilities.
    pub head: Head,
    /// What it looks at to name a photo's main subject.
    pub framing: Framing,
    /// Where it came from.
    pub card: Card,
}

/// What a photo's main subject is named from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Framing {
    /// While learning: both, and then whichever of the others is best on validation photos.
    #[default]
    Auto,
    /// Its box.
    Crop,
    /// The whole photo, which shows its host and size too.
    Whole,
    /// Both, at twice the time.
    Both,
}

/// What there is of one insect: a crop, the whole photo, or both.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Views<T> {
    pub crop: Option<T>,
    pub whole: Option<T>,
}

impl<T> Views<T> {
    /// The crop first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.crop.iter().chain(&self.whole)
    }

    /// The same views, each turned into something else.
    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> Views<U> {
        Views { crop: self.crop.as_ref().map(&mut change), whole: self.whole.as_ref().map(change) }
    }

    /// Those that a framing asks for or, if it asks for what is not there, the other.
    pub(crate) fn framed(self, framing: Framing) -> Self {
        match framing {
            Framing::Crop if self.crop.is_some() => Self { whole: None, ..self },
            Framing::Whole if self.whole.is_some() => Self { crop: None, ..self },
            _ => self,
        }
    }
}

impl Views<Rect> {
    /// The views of a photo's main subject, given every insect in it with that one first.
    pub(crate) fn of_subject(insects: &[Rect], whole: Rect) -> Self {
        let covered: f32 = insects.iter().map(Rect::area).sum();
        Self {
            crop: insects.first().map(|&insect| crate::detect::crop_of(insect)),
            whole: (insects.is_empty() || covered >= LEAST_COVER * whole.area()).then_some(whole),
        }
    }
}

/// The mean of a head's outputs for several views.
pub(crate) fn pooled<'a>(views: impl Iterator<Item = &'a Vec<f32>>) -> Vec<f32> {
    let views: Vec<_> = views.collect();
    let mean =
        |class: usize| views.iter().map(|view| view[class]).sum::<f32>() / views.len() as f32;
    (0..views[0].len()).map(mean).collect()
}

impl Namer {
    /// Settles the framing and the sharpness, given the head's outputs for the validation lessons.
    pub(crate) fn tuned(mut self, val: &[Lesson<Vec<f32>>], has_detector: bool) -> Self {
        let choices = match self.framing {
            _ if !has_detector => vec![Framing::Whole],
            Framing::Auto => vec![Framing::Both, Framing::Crop, Framing::Whole],
            chosen => vec![chosen],
        };
        self.framing = choices[0];
        if val.is_empty() {
            return self;
        }
        let trials = choices.into_iter().map(|framing| {
            let outputs = |lesson: &Lesson<_>| pooled(lesson.views.clone().framed(framing).iter());
            let outputs: Vec<_> =
                val.iter().map(|lesson| (outputs(lesson), lesson.class)).collect();
            (sharpness::fit(&outputs), framing, outputs)
        });
        // Log loss tells them apart more steadily than accuracy does. A tie goes to one view.
        let best = trials.rev().min_by(|a, b| a.0.1.total_cmp(&b.0.1));
        let ((sharpness, _), framing, outputs) = best.expect("there is a choice");
        let right = outputs.iter().filter(|(outputs, class)| likeliest(outputs)[0] == *class);
        self.card.validation = Share::new(right.count(), val.len());
        self.head.set_sharpness(sharpness);
        Self { framing, ..self }
    }
}

impl FromStr for Framing {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
