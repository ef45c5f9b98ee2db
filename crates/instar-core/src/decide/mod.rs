//! Deciding what to say of an insect: its class if that is safe, else the group that is, else nothing.

mod calibration;
mod judge;
mod kinship;
mod logistic;
pub(crate) mod sharpness;
mod thresholds;

use anyhow::{Result, ensure};
pub use calibration::Calibration;
pub(crate) use calibration::{Sitting, Trial};
pub(crate) use judge::{Judge, Verdict};
pub(crate) use kinship::{Kinship, Rung};
use serde::{Deserialize, Serialize};

use crate::{Class, evaluate::likeliest};

/// What the user asks of the answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answering {
    /// The share of the answers given that may be wrong. At 1, every insect gets its likeliest class.
    pub error_rate: f32,
    /// Classes, taxa or host crops. If there are any, an insect of any other class is unknown.
    pub only: Vec<String>,
    /// Whether to look first at a smaller picture, and closer only where that leaves doubt.
    pub fast: bool,
}

impl Default for Answering {
    fn default() -> Self {
        Self { error_rate: 0.1, only: Vec::new(), fast: false }
    }
}

impl Answering {
    /// Whether each class may be an answer.
    pub(crate) fn allowed(&self, classes: &[Class]) -> Result<Vec<bool>> {
        ensure!(
            self.error_rate > 0.0 && self.error_rate <= 1.0,
            "the error rate must be over 0 and at most 1"
        );
        let mut allowed = vec![self.only.is_empty(); classes.len()];
        for name in &self.only {
            let meant = Class::meant_by(name, classes);
            ensure!(
                !meant.is_empty(),
                "the model has no class, taxon or crop called {name:?}; `instar info --format json` lists them"
            );
            meant.into_iter().for_each(|class| allowed[class] = true);
        }
        Ok(allowed)
    }
}

/// The probabilities that raw scores stand for, once they are multiplied by `sharpness`.
pub fn softmax(outputs: &[f32], sharpness: f32) -> Vec<f32> {
    let largest = outputs.iter().copied().fold(f32::MIN, f32::max);
    let shares: Vec<f32> =
        outputs.iter().map(|value| (sharpness * (value - largest)).exp()).collect();
    let total: f32 = shares.iter().sum();
    shares.iter().map(|share| share / total).collect()
}

/// The likeliest class, and how far its probability is ahead of the next.
pub(crate) fn lead(outputs: &[f32], sharpness: f32) -> (usize, f32) {
    let (chances, ranked) = (softmax(outputs, sharpness), likeliest(outputs));
    (ranked[0], chances[ranked[0]] - chances[ranked[1]])
}
