//! One box an insect, from the many that neighbouring cells and overlapping views give.

use instar_data::Rect;

use super::Found;

/// Boxes that overlap by more are of one insect.
const SAME: f32 = 0.5;
/// Boxes that agree with the best one this well refine its sides.
const AGREEING: f32 = 0.7;
/// From another view, a box this much inside a second is a part of it, or one of a huddle.
pub const NESTED: f32 = 0.7;
/// That is, unless the second has this many times its area, as a ladybird has an aphid's.
const DWARFED: f32 = 25.0;

/// A box, and the region of the photo that was in view when it was drawn.
#[derive(Clone)]
pub struct Sighting {
    pub found: Found,
    pub view: Rect,
}

/// Non-maximum suppression within one view. There is no cap on how many boxes are left.
pub fn without_repeats(mut all: Vec<Found>) -> Vec<Found> {
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    // With each box, the sums of the sides that agree with it and of their weights.
    let mut kept: Vec<(Found, [f32; 4], f32)> = Vec::new();
    for found in all {
        let (rect, weight) = (found.rect, found.score);
        let sides = <[f32; 4]>::from(rect).map(|side| side * weight);
        match kept.iter_mut().find(|(best, ..)| best.rect.iou(&rect) > SAME) {
            Some((best, sums, total)) if best.rect.iou(&rect) > AGREEING => {
                sums.iter_mut().zip(sides).for_each(|(sum, side)| *sum += side);
                *total += weight;
            }
            Some(_) => {}
            None => kept.push((found, sides, weight)),
        }
    }
    let refined = |(found, sums, total): (Found, [f32; 4], f32)| Found {
        rect: sums.map(|sum| sum / total).into(),
        ..found
    };
    kept.into_iter().map(refined).collect()
}

/// Joins what overlapping views saw of each insect. The likeliest comes first.
pub fn across_views(mut all: Vec<Sighting>) -> Vec<Found> {
    all.sort_by(|a, b| b.found.score.total_cmp(&a.found.score));
    let mut kept: Vec<Sighting> = Vec::new();
    for sighting in all {
        match kept.iter_mut().find(|best| best.is_of_same_insect(&sighting)) {
            Some(best) => best.complete_with(&sighting),
            None => kept.push(sighting),
        }
    }
    kept.into_iter().map(|sighting| sighting.found).collect()
}

impl Sighting {
    fn is_of_same_insect(&self, other: &Self) -> bool {
        let (own, theirs) = (self.found.rect, other.found.rect);
        if own.intersection(&theirs).area() == 0.0 || self.view == other.view {
            return false;
        }
        let [small, large] = if own.area() < theirs.area() { [own, theirs] } else { [theirs, own] };
        let is_nested = small.share_in(&large) > NESTED && large.area() < DWARFED * small.area();
        is_nested || self.agrees_with(other)
    }

    /// Whether the boxes are the same as far as both views reach.
    fn agrees_with(&self, other: &Self) -> bool {
        self.found.rect.intersection(&other.view).iou(&other.found.rect.intersection(&self.view))
            > SAME
    }

    /// Adds what a seam cut off.
    fn complete_with(&mut self, other: &Self) {
        let is_credible = other.found.score > self.found.score / 4.0 && self.agrees_with(other);
        if is_credible && other.found.rect.share_in(&self.view) < 0.95 {
            self.found.rect = self.found.rect.union(&other.found.rect);
            self.view = self.view.union(&other.view);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(rect: [f32; 4], score: f32) -> Found {
        Found { rect: rect.into(), score, class_scores: vec![score] }
    }

    #[test]
    fn neighbouring_cells_give_one_box_and_neighbouring_insects_two() {
        let all = vec![
            found([1.0, 0.0, 21.0, 20.0], 0.25),
            found([0.0, 0.0, 20.0, 20.0], 0.75),
            found([12.0, 0.0, 32.0, 20.0], 0.5),
        ];
        let expected = [found([0.25, 0.0, 20.25, 20.0], 0.75), found([12.0, 0.0, 32.0, 20.0], 0.5)];
        assert_eq!(without_repeats(all), expected);
    }

    #[test]
    fn an_insect_across_two_seams_is_made_whole() {
        let long = Rect::from([50.0, 10.0, 230.0, 30.0]);
        let pieces = [(0.0, 0.9), (80.0, 0.8), (160.0, 0.7)].map(|(left, score)| {
            let view = Rect::at(left, 0.0, 100.0, 100.0);
            Sighting { found: found(long.intersection(&view).into(), score), view }
        });
        assert_eq!(across_views(pieces.into()), [found(long.into(), 0.9)]);
    }
}
