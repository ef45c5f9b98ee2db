//! The adaptive multi-centre head of L&I-Net. With one centre it is the usual linear classifier.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::check_count;
use crate::graph::{Reduction, Scope, Value};

/// A linear layer with several rows a class, one for each of its looks; the largest one counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Classifier {
    pub classes: usize,
    pub centres: usize,
}

impl Classifier {
    /// The name of its layer.
    pub const NAME: &str = "classifier";

    /// `[batch, classes]`, and the `[batch, classes, centres]` that they are the largest of.
    pub(super) fn logits<'g>(
        &self,
        scope: Scope<'g>,
        features: Value<'g>,
    ) -> Result<[Value<'g>; 2]> {
        let Self { classes, centres } = *self;
        check_count("the number of classes", classes, 100_000)?;
        check_count("the number of centres", centres, 16)?;
        let by_centre = features
            .dropout()
            .linear(scope.at(Self::NAME), classes * centres)
            .reshape(&[1, classes, centres]);
        Ok([by_centre.reduce(Reduction::Max, &[2]).flatten(), by_centre])
    }
}
