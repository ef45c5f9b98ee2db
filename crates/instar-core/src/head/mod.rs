//! The head on frozen features: ridge regression with a Gaussian kernel.
//!
//! A photo's score for a class is a weighted sum of its likeness to stored examples. Those same
//! examples are what a model keeps so that it can learn more without its photos.

mod fit;
pub mod sharpness;
mod whitening;

use anyhow::{Result, ensure};
use faer::{Accum, Mat, MatRef, Par, linalg::matmul::matmul};
pub use fit::fit;
use instar_nets::Tensor;
use serde::{Deserialize, Serialize};
pub use whitening::Whitening;

/// Photos whose likenesses are in memory at once.
const BLOCK: usize = 1024;

/// Turns what an encoder gives into class probabilities.
#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    /// For a frozen backbone's features.
    Kernel(Box<KernelHead>),
    /// For a trained network's logits.
    Softmax {
        /// Multiplies the logits first.
        sharpness: f32,
    },
}

impl Head {
    /// A raw score for each class.
    pub fn outputs(&self, encoded: &[f32]) -> Vec<f32> {
        match self {
            Self::Kernel(head) => head.outputs(encoded),
            Self::Softmax { .. } => encoded.into(),
        }
    }

    /// The probability of each class, from [`Self::outputs`].
    pub fn softmax(&self, outputs: &[f32]) -> Vec<f32> {
        match self {
            Self::Kernel(head) => softmax(outputs, head.parts.settings.sharpness),
            Self::Softmax { sharpness } => softmax(outputs, *sharpness),
        }
    }

    pub(crate) fn set_sharpness(&mut self, to: f32) {
        match self {
            Self::Kernel(head) => head.parts.settings.sharpness = to,
            Self::Softmax { sharpness } => *sharpness = to,
        }
    }
}

/// Scores features by their likeness to stored examples.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelHead {
    parts: HeadParts,
    /// The examples, whitened.
    whitened: Tensor,
}

/// What a model file stores of a [`KernelHead`].
#[derive(Clone, Debug, PartialEq)]
pub struct HeadParts {
    /// What was chosen on validation data.
    pub settings: HeadSettings,
    /// Applied to features before they are compared.
    pub whitening: Whitening,
    /// `[examples, width]`: features as the backbone gave them.
    pub examples: Tensor,
    /// `[examples]`: the class of each.
    pub example_classes: Tensor,
    /// `[examples, classes]`.
    pub coefficients: Tensor,
}

/// The features of a photo or crop, and its class.
pub struct Example {
    pub features: Vec<f32>,
    pub class: usize,
}

/// The settings of a [`KernelHead`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeadSettings {
    /// Likeness is `exp(gamma x (cosine - 1))`.
    pub gamma: f32,
    /// The ridge penalty.
    pub ridge: f32,
    /// Multiplies the regression's outputs before the softmax.
    pub sharpness: f32,
}

impl KernelHead {
    /// Refuses parts that do not fit these sizes or each other; they may come from a file.
    pub(crate) fn new(parts: HeadParts, width: usize, classes: usize) -> Result<Self> {
        let HeadParts { whitening, examples, example_classes, coefficients, .. } = &parts;
        let count = example_classes.values().len();
        let fits = examples.shape() == [count, width]
            && coefficients.shape() == [count, classes]
            && whitening.centre.shape() == [width]
            && matches!(*whitening.directions.shape(), [_, columns] if columns == width);
        ensure!(fits && count > 0 && classes > 0, "its head does not fit its backbone and classes");
        Ok(Self { whitened: whitening.apply(examples, Par::Seq), parts })
    }

    /// What it is made of.
    pub fn parts(&self) -> &HeadParts {
        &self.parts
    }

    fn outputs(&self, features: &[f32]) -> Vec<f32> {
        let HeadParts { settings, whitening, coefficients, .. } = &self.parts;
        // One photo on one thread: the order of the sums, and so the answer, never varies.
        let photo = whitening.apply(&Tensor::new(&[1, features.len()], features.into()), Par::Seq);
        let likeness = kernel(matrix(&photo), matrix(&self.whitened), settings.gamma, Par::Seq);
        let outputs = product(likeness.as_ref(), matrix(coefficients), Par::Seq);
        tensor(outputs.as_ref()).values().into()
    }
}

fn all_cores() -> Par {
    faer::get_global_parallelism()
}

fn stacked<'a>(examples: impl ExactSizeIterator<Item = &'a Example>) -> Tensor {
    let count = examples.len();
    let values: Vec<f32> = examples.flat_map(|example| example.features.iter().copied()).collect();
    Tensor::new(&[count, values.len() / count], values)
}

fn tensor(matrix: MatRef<f32>) -> Tensor {
    let values = matrix.row_iter().flat_map(|row| row.iter().copied()).collect();
    Tensor::new(&[matrix.nrows(), matrix.ncols()], values)
}

fn matrix(tensor: &Tensor) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(tensor.values(), tensor.shape()[0], tensor.shape()[1])
}

fn product(left: MatRef<f32>, right: MatRef<f32>, par: Par) -> Mat<f32> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    matmul(&mut result, Accum::Replace, left, right, 1.0, par);
    result
}

/// `[photos, examples]`: the likeness of each photo to each example.
fn kernel(photos: MatRef<f32>, examples: MatRef<f32>, gamma: f32, par: Par) -> Mat<f32> {
    let mut likeness = product(photos, examples.transpose(), par);
    faer::zip!(&mut likeness)
        .for_each(|faer::unzip!(cosine)| *cosine = (gamma * (*cosine - 1.0)).exp());
    likeness
}

fn softmax(outputs: &[f32], sharpness: f32) -> Vec<f32> {
    let largest = outputs.iter().copied().fold(f32::MIN, f32::max);
    let shares: Vec<f32> =
        outputs.iter().map(|value| (sharpness * (value - largest)).exp()).collect();
    let total: f32 = shares.iter().sum();
    shares.iter().map(|share| share / total).collect()
}
