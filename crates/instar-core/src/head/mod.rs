//! What a namer makes of a backbone's features.
//!
//! A view's score for a class is a weighted sum of its likeness to stored examples: ridge regression
//! with a Gaussian kernel. A trained network has scores of its own, but keeps examples too. They
//! tell a familiar insect from a strange one, and let a model learn more without its photos.

mod examples;
mod held_out;
mod impression;
mod memory;
mod regression;
mod stages;
mod whitening;

use anyhow::Result;
pub use examples::{Examples, Seen, evenly_by_class, fitting};
use faer::{Accum, Mat, MatRef, Par, linalg::matmul::matmul};
pub use impression::{CLEAR_LEAD, Impression};
use instar_nets::{
    Tensor,
    graph::{Activation, Value},
};
pub use memory::{Memory, Nearness};
pub use regression::{Kernel, Regression};
pub use stages::{StageHead, StageScale};
pub use whitening::Whitening;

use crate::Progress;

/// How many views a head stores when it is first taught, unless its classes need more.
pub const MOST_EXAMPLES: usize = 4096;
/// Teaching it more may bring it to this many; past that, it stores a few of each class.
const MOST_EXAMPLES_EVER: usize = 8192;
const FEW_EXAMPLES: usize = 10;
/// Views whose likenesses are in memory at once.
const BLOCK: usize = 1024;

/// Turns what an encoder gives into an [`Impression`].
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// How many classes it tells apart.
    pub classes: usize,
    /// Its examples.
    pub memory: Memory,
    /// Scores the classes; `None` for a network with a classifier of its own.
    pub regression: Option<Regression>,
    /// Scores the life stages, if it was taught any.
    pub stages: Option<StageHead>,
}

impl Head {
    /// `train` should be in random order, since the first lessons of each class are those stored.
    /// The kernel's settings are chosen on `val`.
    pub(crate) fn fit(
        train: &[Seen],
        val: &[Seen],
        classes: usize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::fit_storing(MOST_EXAMPLES.max(2 * classes), train, val, classes, progress)
    }

    fn fit_storing(
        room: usize,
        train: &[Seen],
        val: &[Seen],
        classes: usize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let train = evenly_by_class(train);
        let (rows, stored) =
            (examples::rows(train.iter().copied()), &train[..fitting(&train, room)]);
        let examples = Examples::new(stored, rows[0].features.len());
        let memory = Memory::new(examples, Whitening::fit(&rows, classes)?);
        let regression =
            Regression::choose(&memory, &rows, &examples::rows(val), classes, progress)?;
        Ok(Self { classes, memory, regression: Some(regression), stages: None })
    }

    /// The head of a trained network, which stores all of these lessons.
    pub(crate) fn remembering(train: &[Seen], classes: usize) -> Result<Self> {
        let rows = examples::rows(train);
        let examples = Examples::new(&Vec::from_iter(train), rows[0].features.len());
        let memory = Memory::new(examples, Whitening::fit(&rows, classes)?);
        Ok(Self { classes, memory, regression: None, stages: None })
    }

    /// The head that has learned these lessons too. New classes are numbered after its own.
    pub(crate) fn taught_more(
        &self,
        new: Vec<Seen>,
        val: &[Seen],
        classes: usize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (old, stored) = (self.memory.examples.seen(), self.memory.spacing.values().len());
        // A head that has all its examples can simply start again. A last lesson may not have fitted.
        match self.regression.as_ref().filter(|_| stored + 1 >= MOST_EXAMPLES) {
            None => Self::fit(&[old, new].concat(), val, classes, progress),
            Some(regression) => {
                let room = MOST_EXAMPLES_EVER.saturating_sub(stored).min(MOST_EXAMPLES);
                let room = room.max(FEW_EXAMPLES * (classes - self.classes));
                self.corrected(regression, &old, &new, room, classes)
            }
        }
    }

    /// Fits only what the regression gets wrong on the new lessons, and asks for no change on the
    /// old. So it keeps what it learned from photos that it could not store.
    fn corrected(
        &self,
        regression: &Regression,
        old: &[Seen],
        new: &[Seen],
        room: usize,
        classes: usize,
    ) -> Result<Self> {
        let new = evenly_by_class(new);
        let stored = Vec::from_iter(old.iter().chain(new[..fitting(&new, room)].iter().copied()));
        let examples = Examples::new(&stored, self.memory.examples.width());
        let memory = Memory::new(examples, self.memory.whitening.clone());
        let (old, new) = (examples::rows(old), examples::rows(new));
        let regression = regression.corrected(&memory, &old, &new, classes)?;
        Ok(Self { classes, memory, regression: Some(regression), stages: None })
    }

    /// One view on one thread: the order of the sums, and so the answer, never varies.
    pub(crate) fn impression(&self, encoded: &[f32]) -> Impression {
        let (features, centres) = encoded.split_at(self.memory.examples.width());
        let look = self
            .memory
            .whitening
            .apply(&Tensor::new(&[1, features.len()], features.into()), Par::Seq);
        let cosines = product(matrix(&self.memory.whitened), matrix(&look).transpose(), Par::Seq);
        let of = |regression: &Regression| {
            Vec::from_iter(regression.outputs(cosines.as_ref(), Par::Seq).row(0).iter().copied())
        };
        let largest = |centres: &[f32]| centres.iter().copied().fold(f32::MIN, f32::max);
        Impression {
            outputs: match &self.regression {
                Some(regression) => of(regression),
                None => centres.chunks(centres.len() / self.classes).map(largest).collect(),
            },
            nearness: self.memory.nearness(cosines.col(0).iter().copied(), self.classes),
            stages: self.stages.iter().flat_map(|stages| of(&stages.regression)).collect(),
            centres: centres.into(),
            look: look.values().into(),
        }
    }

    /// The raw scores of [`Self::impression`] as part of a graph, for gradients and other runtimes.
    pub(crate) fn outputs_in<'g>(&self, encoded: &[Value<'g>]) -> Value<'g> {
        let Some(Regression { kernel, coefficients }) = &self.regression else { return encoded[0] };
        let (Memory { whitening, whitened, .. }, any) = (&self.memory, encoded[0]);
        let features = Vec::from_iter(encoded.iter().map(|part| part.unit_length()));
        let centred =
            Value::concat(&features, 1) + any.constant(&whitening.centre).scaled(-1.0, 0.0);
        let directions = any.constant(&whitening.directions);
        let removed = centred.matmul(directions.permute(&[1, 0])).matmul(directions);
        let view = (centred + removed.scaled(-1.0, 0.0)).unit_length();
        let cosines = view.matmul(any.constant(whitened).permute(&[1, 0]));
        let likeness = cosines.scaled(kernel.gamma, -kernel.gamma).activate(Activation::Exp);
        likeness.matmul(any.constant(coefficients))
    }
}

fn all_cores() -> Par {
    faer::get_global_parallelism()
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

#[cfg(test)]
mod tests;
