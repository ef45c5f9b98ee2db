//! Labelled photos as a detector will meet them: whole, or in tiles.

use anyhow::Result;
use instar_data::{LabelledBox, LabelledPhoto, Piece, Pixels, Rect, boxes_shown};

use super::Picture;
use crate::{
    detect::{LEAST_STEP, scales_after, tiles},
    reading::Opened,
};

/// A large photo of small insects is learned in tiles, in which they are this many pixels.
const USUAL_SIZE: f32 = 42.0;
/// An insect-free photo gives only so many tiles, or a few large ones would drown the insects.
const EMPTY_TILES: usize = 4;

/// What fills one input of a detector, and every insect in it.
#[derive(Debug)]
pub struct BoxedPhoto {
    picture: Picture,
    pub(super) boxes: Vec<LabelledBox>,
    /// The memory that it takes as a [`Piece`].
    pub bytes: usize,
    /// The same for photos that are mainly of one class in their sets, and for those of none.
    pub(super) kind: usize,
}

impl BoxedPhoto {
    /// What a photo with these boxes gives for a detector with an input of this size.
    pub(super) fn all_of(
        photo: &LabelledPhoto,
        boxes: &[LabelledBox],
        opened: &Opened,
        size: u32,
    ) -> Result<Vec<Self>> {
        let whole = opened.photo.whole();
        let new = |picture, boxes, whole| Self {
            picture,
            boxes,
            bytes: Piece::bytes(whole, size),
            kind: photo.label.main_class().map_or(0, |class| class + 1),
        };
        let (scale, mut all) = (tile_scale(boxes, whole, size), Vec::new());
        if scale.is_none() || boxes.is_empty() {
            opened.photo.decode(0.0)?;
            all.push(new(Picture::File(photo.path.clone()), boxes.into(), whole));
        }
        let Some(scale) = scale else { return Ok(all) };
        let (regions, mut viewer) = (tiles(whole, [size; 2], scale), opened.photo.viewer());
        let step = if boxes.is_empty() { regions.len().div_ceil(EMPTY_TILES) } else { 1 };
        for region in regions.into_iter().step_by(step) {
            let (picture, part) =
                Picture::cut(&mut viewer, region, Piece::kept_scale(region, size))?;
            all.push(new(picture, boxes_shown(boxes, &region, &part, &part).collect(), part));
        }
        Ok(all)
    }

    /// Stretched to fill an input of this size.
    pub(super) fn stretched(&self, size: u32) -> Result<Pixels> {
        self.picture.read(|photo| photo.viewer().view(photo.whole(), size, size))
    }

    /// Decodes it, for an input of this size.
    pub fn piece(&self, size: u32) -> Result<Piece> {
        self.picture.read(|photo| Piece::new(photo, &self.boxes, size))
    }
}

/// The scale of a photo's tiles; `None` if it is learned whole.
fn tile_scale(boxes: &[LabelledBox], whole: Rect, size: u32) -> Option<f32> {
    let fitted = size as f32 / whole.width().max(whole.height());
    let insects = boxes.iter().filter(|insect| !insect.crowd);
    match Rect::median_size(insects.map(|insect| insect.rect)) {
        Some(median) => {
            Some((USUAL_SIZE / median).min(1.0)).filter(|&own| own >= LEAST_STEP * fitted)
        }
        None => scales_after(fitted).first().copied(),
    }
}
