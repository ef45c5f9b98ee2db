//! Photos in which finding no insect says nothing.

use anyhow::Result;

use crate::{Viewer, tint::grey};

/// The photo is judged at this size, at which sensor noise has averaged out.
const SIDE: u32 = 160;
/// The brightest or sharpest thousandth is passed over: it may be a lamp or a printed date.
const OUTLIERS: usize = (SIDE * SIDE) as usize / 1000;
const DARK: f32 = 40.0;
/// How far a pixel must stand out from its four neighbours, summed, to be a detail.
const DETAIL: f32 = 16.0;

/// Whether a photo is too dark, fogged or blurred for an insect to be made out.
pub fn is_too_poor(viewer: &mut Viewer) -> Result<bool> {
    let view = viewer.view(viewer.photo.whole(), SIDE, SIDE)?;
    let greys: Vec<f32> =
        view.rgb.as_chunks().0.iter().map(|pixel| grey(pixel.map(f32::from))).collect();
    let side = SIDE as usize;
    let inner = (1..side - 1).flat_map(|row| (1..side - 1).map(move |column| row * side + column));
    let detail = |at: usize| {
        (greys[at - side] + greys[at - 1] + greys[at + 1] + greys[at + side] - 4.0 * greys[at])
            .abs()
    };
    let details = inner.map(detail).collect();
    Ok(highest(details) < DETAIL || highest(greys) < DARK)
}

fn highest(mut values: Vec<f32>) -> f32 {
    *values.select_nth_unstable_by(OUTLIERS, |a, b| b.total_cmp(a)).1
}
