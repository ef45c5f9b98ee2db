//! Labelled sets: photos with their classes or boxes, in whichever layout the labelling tool wrote.
//!
//! [`layout`] works out which files hold the labels. A reader in [`formats`] writes what they say
//! into a [`draft::Draft`], which checks it against the photos in the same way for every format.

mod assign;
mod boxes;
mod draft;
mod finder;
pub(crate) mod formats;
mod layout;
mod merge;
pub(crate) mod names;
mod paths;
pub(crate) mod problem;
mod repeats;
mod split;
mod stages;
pub(crate) mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use assign::{USUAL_SHARES, assign_splits};
pub use layout::Layout;
pub use names::{loose as class_key, read_names};
pub use paths::absolute;
pub use problem::{Problem, first_few};
pub use split::Split;
pub use stages::Stages;
pub use text::read_text;

use crate::{Rect, find_photos};

/// The label of an insect whose class nobody has given yet. Only a detector learns from it.
pub const UNNAMED: &str = "unnamed";

/// Photos with their labels.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledSet {
    /// How the labels were stored.
    pub layout: Layout,
    /// Class names as the set spells them, in the set's own order if it has one, else sorted.
    /// A class that the set lists is here even if no photo shows it.
    pub classes: Vec<String>,
    /// The photos whose labels can be used, each file once.
    pub photos: Vec<LabelledPhoto>,
    /// Everything that was left out, repaired or assumed.
    pub problems: Vec<Problem>,
}

/// One photo of a [`LabelledSet`].
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledPhoto {
    /// The file, spelled as it is on disk.
    pub path: PathBuf,
    /// The split that the set gives it, if any. See [`assign_splits`].
    pub split: Option<Split>,
    /// What it shows.
    pub label: Label,
}

/// What a photo shows. Classes are indices into [`LabelledSet::classes`].
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    /// One class for the whole photo.
    Class(usize),
    /// One box an insect. Empty for a photo that is known to hold none.
    Boxes(Vec<LabelledBox>),
}

/// One insect on a photo, or a crowd of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LabelledBox {
    /// An index into [`LabelledSet::classes`].
    pub class: usize,
    /// In pixels of the upright photo. It lies on the photo and has an area.
    pub rect: Rect,
    /// VOC's flag for an insect that a detector is not blamed for missing.
    pub difficult: bool,
    /// COCO's flag for a region of many insects that were not boxed one by one.
    pub crowd: bool,
}

impl LabelledSet {
    /// Reads the set in a folder, or the part of one that a label file describes.
    ///
    /// A label that cannot be used becomes one of the set's [`problems`](Self::problems). It is an
    /// error only if the layout is unknown or ambiguous, or nothing usable is left.
    pub fn read(path: &Path) -> Result<Self> {
        layout::read(path).with_context(|| format!("cannot read the labels in {}", path.display()))
    }

    /// Takes every photo in a folder as one that shows no insect. Folders may name their splits.
    pub fn insect_free(folder: &Path) -> Result<Self> {
        let (mut photos, mut problems, of_root) = (Vec::new(), Vec::new(), Split::of_root(folder));
        for found in find_photos(folder) {
            match found {
                Ok(path) => {
                    let split = Split::below(folder, &path).or(of_root);
                    photos.push(LabelledPhoto { path, split, label: Label::Boxes(Vec::new()) });
                }
                Err((path, error)) => problems.push(Problem::new(&path, format!("{error:#}"))),
            }
        }
        ensure!(!photos.is_empty(), "there are no photos in {}", folder.display());
        Ok(Self { layout: Layout::InsectFree, classes: Vec::new(), photos, problems })
    }
}

impl Label {
    /// The photo's class, or the class of each of its boxes.
    pub fn classes(&self) -> impl Iterator<Item = usize> {
        let (class, boxes) = match self {
            Self::Class(class) => (Some(*class), &[][..]),
            Self::Boxes(boxes) => (None, &boxes[..]),
        };
        class.into_iter().chain(boxes.iter().map(|insect| insect.class))
    }

    /// Its boxes; `None` if it only has a class.
    pub fn boxes(&self) -> Option<&[LabelledBox]> {
        match self {
            Self::Class(_) => None,
            Self::Boxes(boxes) => Some(boxes),
        }
    }

    /// The class of the photo's main subject: with boxes, that of the largest.
    pub fn main_class(&self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(*class),
            Self::Boxes(boxes) => {
                let largest = boxes.iter().max_by(|a, b| a.rect.area().total_cmp(&b.rect.area()));
                largest.map(|insect| insect.class)
            }
        }
    }

    /// Replaces each class `c` by `new_index[c]`.
    fn renumber(&mut self, new_index: &[usize]) {
        match self {
            Self::Class(class) => *class = new_index[*class],
            Self::Boxes(boxes) => {
                boxes.iter_mut().for_each(|insect| insect.class = new_index[insect.class]);
            }
        }
    }
}
