//! Which of a photo's boxes are taken for insects.

use serde::{Deserialize, Serialize};

/// A photo is crowded if it has this many boxes.
const CROWD: usize = 3;

/// The least score of a box that is taken for an insect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// In most photos.
    #[serde(rename = "threshold")]
    pub usual: f32,
    /// In a crowd, of which one box passes the usual one. The small insects of a colony or a trap
    /// score low, but a doubtful box among them is likelier to be one than a lone one is.
    #[serde(rename = "crowd_threshold")]
    pub in_a_crowd: Option<f32>,
}

impl Thresholds {
    /// For want of validation photos to choose them on.
    pub const UNTRIED: Self = Self { usual: 0.25, in_a_crowd: None };

    /// The one for a photo whose boxes have these scores, highest first.
    pub fn among(self, mut scores: impl Iterator<Item = f32>) -> f32 {
        let (best, last) = (scores.next(), scores.nth(CROWD - 2));
        self.in_a_crowd
            .filter(|&own| best >= Some(self.usual) && last >= Some(own))
            .unwrap_or(self.usual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_needs_one_sure_box_and_three_in_all() {
        let of = |scores: &[f32]| {
            Thresholds { usual: 0.5, in_a_crowd: Some(0.2) }.among(scores.iter().copied())
        };
        assert_eq!(of(&[0.6, 0.3, 0.2]), 0.2);
        assert_eq!(
            [of(&[0.4, 0.3, 0.3]), of(&[0.9, 0.8, 0.1]), of(&[0.9, 0.3]), of(&[])],
            [0.5; 4]
        );
    }
}
