//! Where to look: at the whole photo, and then closer unless that was a close-up.

use anyhow::Result;
use instar_data::{Rect, Viewer};

use super::{
    Finder, Found, Thresholds,
    merge::{NESTED, Sighting, across_views},
};
use crate::parallel::map_all;

/// Lengths here are in pixels of the detector's input. An insect under this size is hard to see.
const TINY: f32 = 16.0;
/// Tiles in which many are under this size have missed others, which full size would show.
const FAINT: f32 = 24.0;
/// One under this size may well have smaller neighbours.
const SMALL: f32 = 32.0;
/// A photo is a close-up if an insect spans this share of the input.
const CLOSE: f32 = 0.25;
/// Where insects are plain to see but not close, this much more is enough for their neighbours.
const SHORT_STEP: f32 = 1.8;
/// Tiles are worth their time only if they magnify by this much.
pub const LEAST_STEP: f32 = 1.5;
/// After a larger step, there would be insects too small for one look and too large for the next.
const MOST_STEP: f32 = 5.0;
/// Neighbouring tiles share at least this share of their height, across and down.
const OVERLAP: f32 = 0.2;
/// A box this near a tile's edge may have been cut by it.
const EDGE: f32 = 3.0;
/// A box that a namer vouches for needs only this share of the threshold.
const DOUBTFUL: f32 = 0.5;

type Vouching<'a> = &'a mut dyn FnMut(&mut Viewer, Rect) -> Result<bool>;

impl Finder {
    /// Whatever may be an insect, likeliest first.
    pub fn find(&self, viewer: &mut Viewer) -> Result<Vec<Found>> {
        self.find_with(viewer, &mut |_, _| Ok(false))
    }

    /// The same, where a photo's only box counts though it is faint, if `vouches` knows what is in it.
    /// A detector learns from few photos, and is unsure of an odd larva that a namer knows well.
    pub fn find_with(&self, viewer: &mut Viewer, vouches: Vouching) -> Result<Vec<Found>> {
        let (whole, size) = (viewer.photo.whole(), self.detector.size as f32);
        let (long_side, thresholds) = (whole.width().max(whole.height()), self.detector.thresholds);
        if let Some(glance) = self.glance.map(|side| side as f32) {
            let seen = self.look_at(viewer, &[whole], glance / long_side)?;
            if is_close_up(&sizes(thresholds, &seen, glance / long_side), glance) {
                return Ok(across_views(seen));
            }
        }
        let mut scale = size / long_side;
        let mut seen = self.look_at(viewer, &[whole], scale)?;
        let mut closer = steps_closer(thresholds, &seen, scale, size);
        let is_large = |best: &Sighting| best.found.rect.size() * scale >= CLOSE * size;
        if !closer.is_empty() && seen.first().is_some_and(is_large) {
            let mut found = across_views(seen.clone());
            if self.rescue(&mut found, viewer, vouches)? {
                return Ok(found);
            }
        }
        while let Some(next) = closer.pop() {
            seen.retain(|sighting| sighting.found.rect.size() * scale >= TINY);
            scale = next;
            let tiled = self.look_at(viewer, &tiles(whole, self.tile(), scale), scale)?;
            let can_magnify = closer.is_empty() && scale * LEAST_STEP <= 1.0;
            closer.extend(
                (can_magnify && are_mostly(FAINT, &sizes(thresholds, &tiled, scale)))
                    .then_some(1.0),
            );
            self.drop_huddles(&mut seen, &tiled);
            seen.extend(tiled);
        }
        let mut found = across_views(seen);
        self.rescue(&mut found, viewer, vouches)?;
        Ok(found)
    }

    /// Whether the best box was faint, and has been raised to the threshold.
    fn rescue(&self, found: &mut [Found], viewer: &mut Viewer, vouches: Vouching) -> Result<bool> {
        let threshold = self.detector.thresholds.usual;
        let faint = found
            .first_mut()
            .filter(|best| (DOUBTFUL * threshold..threshold).contains(&best.score));
        let Some(best) = faint else { return Ok(false) };
        let is_known = vouches(viewer, best.rect)?;
        if is_known {
            best.score = threshold;
        }
        Ok(is_known)
    }

    /// From afar, insects that touch look like one.
    fn drop_huddles(&self, from_afar: &mut Vec<Sighting>, closer: &[Sighting]) {
        let insects = across_views(
            closer.iter().filter(|seen| self.detector.accepts(&seen.found)).cloned().collect(),
        );
        let inside = |outer: &Rect| {
            insects.iter().filter(|insect| insect.rect.share_in(outer) > NESTED).count()
        };
        from_afar.retain(|seen| inside(&seen.found.rect) < 2);
    }

    /// Looks at regions of one size, magnified by `scale`.
    fn look_at(&self, viewer: &mut Viewer, regions: &[Rect], scale: f32) -> Result<Vec<Sighting>> {
        let (whole, first) = (viewer.photo.whole(), regions[0]);
        let [width, height] =
            [first.width(), first.height()].map(|side| (side * scale).round().max(1.0) as u32);
        let overlap = OVERLAP * self.tile()[1] as f32 / scale;
        let views = viewer.views(regions, width, height)?.zip(regions);
        let seen = map_all(self.runtime.threads.min(regions.len()), views, |(pixels, &view)| {
            let mut found = self.look(&pixels, view)?;
            found.retain(|found| !is_sliver(found.rect, view, whole, EDGE / scale, overlap));
            Ok(found.into_iter().map(move |found| Sighting { found, view }))
        })?;
        Ok(seen.into_iter().flatten().collect())
    }
}

/// The scales to look at next, finest first, after this was seen of the whole photo on an input.
fn steps_closer(thresholds: Thresholds, seen: &[Sighting], scale: f32, input: f32) -> Vec<f32> {
    let sure = sizes(thresholds, seen, scale);
    let lenient = Thresholds { usual: DOUBTFUL * thresholds.usual, in_a_crowd: None };
    // Large shapes and no specks make a close-up, even if the detector is unsure of them all.
    let may_hold_specks = match sure[..] {
        [] => !is_close_up(&sizes(lenient, seen, scale), input),
        _ => are_mostly(SMALL, &sure),
    };
    if may_hold_specks {
        return scales_after(scale);
    }
    Vec::from_iter(
        Some(SHORT_STEP * scale).filter(|&next| next <= 1.0 && !is_close_up(&sure, input)),
    )
}

/// How large the insects were on the input.
fn sizes(thresholds: Thresholds, seen: &[Sighting], scale: f32) -> Vec<f32> {
    let mut scores = Vec::from_iter(seen.iter().map(|seen| seen.found.score));
    scores.sort_by(|a, b| b.total_cmp(a));
    let least = thresholds.among(scores.into_iter());
    let insects = seen.iter().filter(|seen| seen.found.score >= least);
    insects.map(|seen| seen.found.rect.size() * scale).collect()
}

/// From the sizes of the insects on an input, and its own.
fn is_close_up(sizes: &[f32], input: f32) -> bool {
    sizes.iter().any(|&own| own >= CLOSE * input) && !are_mostly(SMALL, sizes)
}

fn are_mostly(under: f32, sizes: &[f32]) -> bool {
    3 * sizes.iter().filter(|&&size| size < under).count() > sizes.len()
}

/// The scales of the tiles that follow a look at the whole photo, finest first. A camera's own
/// pixels are rarely sharp, so a large photo is first searched at half its size.
pub fn scales_after(coarse: f32) -> Vec<f32> {
    let finest = (3.0 * coarse).clamp(0.5, 1.0);
    let gain = finest / coarse;
    let steps = if gain < LEAST_STEP { 0.0 } else { gain.log(MOST_STEP).ceil() };
    (0..steps as usize).map(|step| finest / gain.powf(step as f32 / steps)).collect()
}

/// Overlapping regions that cover the photo, and are no larger than `tile` once scaled.
pub fn tiles(whole: Rect, tile: [u32; 2], scale: f32) -> Vec<Rect> {
    let [width, height] = tile.map(|side| side as f32 / scale);
    let spans = |own: f32, length: f32| {
        let (own, spare) = (own.min(length), (length - own).max(0.0));
        let moves = (spare / (own - OVERLAP * height).max(1.0)).ceil();
        (0..=moves as usize).map(move |step| (spare * step as f32 / moves.max(1.0), own))
    };
    let row = |(top, tall)| {
        spans(width, whole.width()).map(move |(left, wide)| Rect::at(left, top, wide, tall))
    };
    spans(height, whole.height()).flat_map(row).collect()
}

/// Whether a box is cut by a seam, and so shallow that the next tile sees all of it and more.
fn is_sliver(rect: Rect, view: Rect, whole: Rect, edge: f32, overlap: f32) -> bool {
    let sides = [
        (view.left - whole.left, rect.left - view.left, rect.width()),
        (view.top - whole.top, rect.top - view.top, rect.height()),
        (whole.right - view.right, view.right - rect.right, rect.width()),
        (whole.bottom - view.bottom, view.bottom - rect.bottom, rect.height()),
    ];
    sides
        .iter()
        .any(|&(beyond, gap, depth)| beyond > edge && gap < edge && depth < overlap - 3.0 * edge)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn small_photos_get_no_tiles_and_huge_ones_several_scales() {
        let scales = |side: f32| scales_after(448.0 / side);
        assert!(scales(300.0).is_empty() && scales(640.0).is_empty());
        assert_eq!([scales(1024.0), scales(4032.0)], [[1.0], [0.5]]);
        assert_eq!(scales(8192.0).len(), 2);
    }

    #[test]
    fn only_nothing_or_specks_earn_every_tile() {
        let after = |boxes: &[(f32, f32)]| {
            let sighting = |&(side, score): &(f32, f32)| Sighting {
                found: Found { rect: Rect::at(0.0, 0.0, side, side), score, class_scores: vec![] },
                view: Rect::whole(4000, 3000),
            };
            let thresholds = Thresholds { usual: 0.5, in_a_crowd: None };
            steps_closer(thresholds, &Vec::from_iter(boxes.iter().map(sighting)), 0.1, 400.0)
        };
        let (every_tile, a_few) = (scales_after(0.1), [SHORT_STEP * 0.1]);
        assert!(after(&[(2000.0, 0.9)]).is_empty());
        assert_eq!([after(&[(2000.0, 0.3)]), after(&[(600.0, 0.9)])], [a_few; 2]);
        for boxes in [
            &[][..],
            &[(2000.0, 0.1)],
            &[(2000.0, 0.4), (100.0, 0.3)],
            &[(2000.0, 0.9), (100.0, 0.6)],
        ] {
            assert_eq!(after(boxes), every_tile, "{boxes:?}");
        }
    }

    /// A perfect detector in each tile must come to each insect once, and whole.
    #[test]
    fn tiling_and_merging_keep_every_insect_whatever_its_size() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..200 {
            let whole = Rect::whole(random.random_range(200..3000), random.random_range(200..3000));
            let mut insects: Vec<Rect> = Vec::new();
            for _ in 0..40 {
                let [width, height] =
                    [(); 2].map(|()| 8.0 + 190.0 * random.random::<f32>().powi(3));
                let left = random.random_range(0.0..whole.right - width);
                let rect =
                    Rect::at(left, random.random_range(0.0..whole.bottom - height), width, height);
                insects.extend(insects.iter().all(|other| other.iou(&rect) == 0.0).then_some(rect));
            }
            let mut seen = Vec::new();
            for view in tiles(whole, [448, 352], 1.0) {
                assert!(
                    view.width() < 448.1 && view.height() < 352.1 && view.share_in(&whole) > 0.999
                );
                for rect in insects.iter().map(|insect| insect.intersection(&view)) {
                    if rect.area() > 0.0 && !is_sliver(rect, view, whole, EDGE, OVERLAP * 352.0) {
                        let (score, class_scores) = (random.random_range(0.5..1.0), Vec::new());
                        seen.push(Sighting { found: Found { rect, score, class_scores }, view });
                    }
                }
            }
            let found = across_views(seen);
            assert_eq!(found.len(), insects.len());
            for insect in insects {
                assert!(found.iter().any(|found| found.rect.iou(&insect) > 0.85), "{insect:?}");
            }
        }
    }
}
