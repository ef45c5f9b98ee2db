//! The eight ways in which stored pixels can differ from the upright photo.

use image::imageops;

use super::Pixels;
use crate::Rect;

/// What sets stored pixels upright: clockwise quarter turns, then perhaps a left-right mirror.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Orientation {
    quarter_turns: u8,
    mirror: bool,
}

/// EXIF's orientations 1 to 8, as quarter turns and mirror.
const EXIF_ORDER: [(u8, bool); 8] =
    [(0, false), (0, true), (2, false), (2, true), (1, true), (1, false), (3, true), (3, false)];

impl Orientation {
    /// Numbers outside 1 to 8, such as the 0 of some cameras, mean no turn.
    pub(super) fn from_exif(number: u32) -> Self {
        let (quarter_turns, mirror) =
            EXIF_ORDER.get(number.wrapping_sub(1) as usize).copied().unwrap_or_default();
        Self { quarter_turns, mirror }
    }

    pub(super) fn to_exif(self) -> u8 {
        (1..=8)
            .find(|&number| Self::from_exif(number.into()) == self)
            .expect("EXIF numbers all eight orientations")
    }

    /// This orientation, followed by up to four clockwise quarter turns.
    pub(super) fn then_turn(self, quarter_turns: u8) -> Self {
        // A turn after a mirror is the opposite turn before it.
        let added = if self.mirror { 4 - quarter_turns } else { quarter_turns };
        Self { quarter_turns: (self.quarter_turns + added) % 4, ..self }
    }

    /// This orientation, followed by a left-right mirror.
    pub(super) fn then_mirror(self) -> Self {
        Self { mirror: !self.mirror, ..self }
    }

    /// The upright size of a stored size, or the other way round.
    pub(super) fn turn_size(self, width: u32, height: u32) -> (u32, u32) {
        if self.quarter_turns % 2 == 1 { (height, width) } else { (width, height) }
    }

    /// Where a region of the upright photo lies among the stored pixels.
    pub(super) fn to_stored(self, mut region: Rect, stored_width: u32, stored_height: u32) -> Rect {
        let (width, height) = self.turn_size(stored_width, stored_height);
        let (mut width, mut height) = (width as f32, height as f32);
        if self.mirror {
            region = Rect { left: width - region.right, right: width - region.left, ..region };
        }
        for _ in 0..self.quarter_turns {
            region = [region.top, width - region.right, region.bottom, width - region.left].into();
            (width, height) = (height, width);
        }
        region
    }

    pub(super) fn apply(self, stored: Pixels) -> Pixels {
        let turned = match self.quarter_turns {
            0 => stored,
            1 => Pixels::from_image(imageops::rotate90(&stored.as_image())),
            2 => Pixels::from_image(imageops::rotate180(&stored.as_image())),
            _ => Pixels::from_image(imageops::rotate270(&stored.as_image())),
        };
        if self.mirror { turned.mirrored() } else { turned }
    }
}
