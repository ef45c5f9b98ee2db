//! Task-aligned assignment (Feng et al. 2021): each insect is learned by the anchors that already
//! both place and score it best.
//!
//! Only anchors inside a box can be given it, so the work is on a list of such pairs rather than on
//! every box against every anchor.

use std::collections::HashMap;

use instar_data::{LabelledBox, Rect};
use instar_nets::Anchor;

/// How many anchors learn each insect.
const ANCHORS_AN_INSECT: usize = 10;
/// A smaller box could fall between anchors, so it reaches as far as one with sides of this length.
const LEAST_SIDE: f32 = 16.0;

/// One scene's insects, and the anchors that might learn them.
pub struct Targets {
    pub(super) boxes: Vec<LabelledBox>,
    /// Those of one box stand together.
    pub(super) pairs: Vec<Pair>,
}

/// An anchor and an insect, by their places.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Pair {
    pub anchor: usize,
    pub insect: usize,
}

impl Targets {
    /// Pairs each box with the anchors inside it.
    pub fn new(boxes: Vec<LabelledBox>, anchors: &[Anchor]) -> Self {
        let mut pairs = Vec::new();
        for (insect, LabelledBox { rect, .. }) in boxes.iter().enumerate() {
            let Rect { left, top, right, bottom } = *rect;
            let is_near = |at: f32, from: f32, to: f32| {
                (2.0 * at - from - to).abs() < (to - from).max(LEAST_SIDE)
            };
            let inside = (0..)
                .zip(anchors)
                .filter(|(_, at)| is_near(at.y, top, bottom) && is_near(at.x, left, right));
            pairs.extend(inside.map(|(anchor, _)| Pair { anchor, insect }));
        }
        Self { boxes, pairs }
    }

    /// The pairs that are to learn, each with the score that it should give. For every pair, `fits`
    /// has the overlap of the anchor's box with the insect, and its score for the insect's class.
    pub(super) fn assign(&self, fits: &[[f32; 2]]) -> Vec<(Pair, f32)> {
        let (pairs, overlap) = (&self.pairs, |place: usize| fits[place][0]);
        let alignments: Vec<f32> =
            fits.iter().map(|[overlap, score]| score.sqrt() * overlap.powi(6)).collect();
        let mut claims: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut places: Vec<usize> =
            (0..pairs.len()).filter(|&place| alignments[place] > 0.0).collect();
        for own in places.chunk_by_mut(|&a, &b| pairs[a].insect == pairs[b].insect) {
            if own.len() > ANCHORS_AN_INSECT {
                own.select_nth_unstable_by(ANCHORS_AN_INSECT, |&a, &b| {
                    alignments[b].total_cmp(&alignments[a])
                });
            }
            for &place in own.iter().take(ANCHORS_AN_INSECT) {
                claims.entry(pairs[place].anchor).or_default().push(place);
            }
        }
        // An anchor that several claim goes to whichever insect around it its box overlaps most.
        let mut chosen: Vec<usize> = claims
            .into_iter()
            .filter_map(|(anchor, claims)| match claims[..] {
                [only] => Some(only),
                _ => self.places_of(anchor).max_by(|&a, &b| overlap(a).total_cmp(&overlap(b))),
            })
            .collect();
        chosen.sort_unstable();

        // An insect's best anchor should score as high as any of its anchors overlaps it.
        let mut assigned = Vec::new();
        for own in chosen.chunk_by(|&a, &b| pairs[a].insect == pairs[b].insect) {
            let most =
                |of: &dyn Fn(usize) -> f32| own.iter().map(|&place| of(place)).fold(0.0, f32::max);
            let scale = most(&overlap) / (most(&|place| alignments[place]) + 1e-9);
            assigned.extend(own.iter().map(|&place| (pairs[place], alignments[place] * scale)));
        }
        assigned
    }

    /// The places of this anchor's pairs.
    fn places_of(&self, anchor: usize) -> impl Iterator<Item = usize> {
        let place = move |insect| {
            self.pairs.binary_search_by_key(&(insect, anchor), |pair| (pair.insect, pair.anchor))
        };
        (0..self.boxes.len()).filter_map(move |insect| place(insect).ok())
    }
}
