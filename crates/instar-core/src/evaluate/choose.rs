//! Which photos of a set to score.

use std::{collections::HashSet, fmt, str::FromStr};

use anyhow::{Context, Result};
use instar_data::{LabelledPhoto, LabelledSet, Photo, Split};
use rayon::prelude::*;

use crate::{Model, fingerprint};

/// A part of a set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// One split.
    Split(Split),
    /// Every photo.
    All,
}

/// The photos of the part asked for or, with none, of the most held-out part that has any.
pub fn photos<'s>(
    model: &Model,
    set: &'s LabelledSet,
    part: Option<Part>,
) -> Result<(Part, Vec<&'s LabelledPhoto>)> {
    let splits: Vec<Option<Split>> =
        set.photos.par_iter().map(|photo| split_for(model, photo)).collect();
    let of = |part: Part| {
        // A damaged photo goes with any part, to be reported, but does not make one.
        let photos = set
            .photos
            .iter()
            .zip(&splits)
            .filter(|(_, split)| split.is_none_or(|split| part.holds(split)));
        let photos = photos.map(|(photo, _)| photo).collect();
        splits.iter().flatten().any(|&split| part.holds(split)).then_some((part, photos))
    };
    match part {
        Some(part) => {
            of(part).with_context(|| format!("the set has no {part} photos; try --split all"))
        }
        None => of(Part::Split(Split::Test))
            .or_else(|| of(Part::Split(Split::Val)))
            .context("none of the photos is held out for testing or validation; to score them anyway, add --split all"),
    }
}

/// The other photos that a model may have been taught or tuned on.
pub fn taught_from<'s>(set: &'s LabelledSet, scored: &[&LabelledPhoto]) -> Vec<&'s LabelledPhoto> {
    let scored = HashSet::<_>::from_iter(scored.iter().map(|photo| &photo.path));
    let is_other =
        |photo: &&LabelledPhoto| photo.split != Some(Split::Test) && !scored.contains(&photo.path);
    set.photos.iter().filter(is_other).collect()
}

/// Where a set leaves the split open, it is the one that the photo had when the model was taught.
/// A photo that the model never met is fit for testing, unless it is damaged (`None`).
fn split_for(model: &Model, photo: &LabelledPhoto) -> Option<Split> {
    if !matches!(photo.split, None | Some(Split::TrainVal)) {
        return photo.split;
    }
    let opened = Photo::open(&photo.path).ok()?;
    let never_met = || opened.decode(0.0).ok().map(|_| photo.split.unwrap_or(Split::Test));
    model.seen.get(&fingerprint(&opened)).copied().or_else(never_met)
}

impl Part {
    pub(crate) fn holds(self, split: Split) -> bool {
        match self {
            Self::All => true,
            Self::Split(Split::TrainVal) => split != Split::Test,
            Self::Split(wanted) => split == wanted,
        }
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        name.parse().map(Self::Split).map_err(|_| "choose train, val, test or all".into())
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Split(split) => split.fmt(f),
            Self::All => f.write_str("all"),
        }
    }
}
