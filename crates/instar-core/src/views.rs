//! The views of an insect that it is learned and named from.

use instar_data::Rect;
use serde::{Deserialize, Serialize};

use crate::detect::crop_of;

/// A crop that holds this much of the photo is the same view.
const SAME_VIEW: f32 = 0.95;
/// Where insects cover less of a photo than this, the whole of it is no help in naming one.
const LEAST_COVER: f32 = 0.03;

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
    /// Its box and, where that leaves doubt, the whole photo too.
    Both,
}

/// What there is of one insect: a crop, the whole photo, or both.
#[derive(Clone, Debug, PartialEq)]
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

    /// The crop, if there is one.
    pub(crate) fn first(&self) -> &T {
        self.iter().next().expect("an insect has a view")
    }

    pub(crate) fn as_ref(&self) -> Views<&T> {
        Views { crop: self.crop.as_ref(), whole: self.whole.as_ref() }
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
    pub fn of_subject(insects: &[Rect], whole: Rect) -> Self {
        let covered: f32 = insects.iter().map(Rect::area).sum();
        let crop = insects.first().map(|&insect| crop_of(insect));
        let adds =
            |crop: Rect| covered >= LEAST_COVER * whole.area() && whole.share_in(&crop) < SAME_VIEW;
        Self { crop, whole: crop.is_none_or(adds).then_some(whole) }
    }
}
