//! Finding the insects in a photo.

mod finder;
mod merge;
mod search;
mod thresholds;

use anyhow::{Context, Result};
pub(crate) use finder::Finder;
pub use finder::found_in;
use instar_data::Rect;
use instar_nets::{
    Graph, Storage, Tensor, Weights, Yolo,
    checkpoint::{self, HubFile},
    passes::{fold_batch_norms, int8},
};
pub(crate) use search::{LEAST_STEP, scales_after, tiles};
pub use thresholds::Thresholds;

use crate::{Card, Runtime};

/// A box's sides grow by this factor before it is cut out, as in L&I-Net.
const CROP_MARGIN: f32 = 1.1;

/// A network that draws a box around each insect.
#[derive(Clone, Debug)]
pub struct Detector {
    /// The network.
    pub yolo: Yolo,
    /// The long side of its input, in pixels.
    pub size: usize,
    /// Its weights, but for those of a guide that is on the hub.
    pub weights: Weights,
    /// The weights of its guide, if they are unchanged.
    pub guide: Option<HubFile>,
    /// The layers that run in int8 where the engine can.
    pub int8: int8::Ranges,
    /// Which boxes are taken for insects.
    pub thresholds: Thresholds,
    /// Where it came from.
    pub card: Card,
}

/// Something that may be an insect.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// Where it is.
    pub rect: Rect,
    /// How sure the detector is: the highest of `class_scores`.
    pub score: f32,
    /// One for each of the detector's classes.
    pub class_scores: Vec<f32>,
}

impl Detector {
    /// Whether a box is taken for an insect, even if it is alone.
    pub(crate) fn accepts(&self, found: &Found) -> bool {
        found.score >= self.thresholds.usual
    }

    /// Those of a photo's boxes, likeliest first, that are taken for insects.
    pub(crate) fn insects_among<'a>(&self, found: &'a [Found]) -> &'a [Found] {
        let least = self.thresholds.among(found.iter().map(|found| found.score));
        &found[..found.partition_point(|found| found.score >= least)]
    }

    /// Kernels lose nothing that matters at half the size. A norm's variance could overflow.
    pub(crate) fn storage(tensor: &Tensor) -> Storage {
        if tensor.shape().len() > 1 { Storage::Half } else { Storage::Full }
    }

    /// The graph for an input of this shape, in floating point, with its weights.
    pub fn graph(&self, height: usize, width: usize, runtime: &Runtime) -> Result<Graph> {
        let graph = self.yolo.graph(height, width)?;
        let mut weights = self.weights.clone();
        if let Some(file) = &self.guide {
            weights.extend(guide_weights(&graph, file, runtime)?);
        }
        let mut graph = graph.bind(&weights).context("the detector's weights are not its own")?;
        fold_batch_norms(&mut graph);
        Ok(graph)
    }
}

/// The part of a published transformer that a graph uses as its guide.
pub(crate) fn guide_weights(graph: &Graph, file: &HubFile, runtime: &Runtime) -> Result<Weights> {
    Ok(for_guide(graph, checkpoint::read(&runtime.hub.fetch(file, &*runtime.progress)?)?))
}

/// Whichever of a transformer's tensors are of use to a graph's guide, under their names there.
pub(crate) fn for_guide(graph: &Graph, tensors: Weights) -> Weights {
    let names: Vec<_> = graph.order().into_iter().map(|id| &graph[id].name).collect();
    let renamed =
        tensors.into_iter().map(|(name, tensor)| (Yolo::GUIDE.to_owned() + &name, tensor));
    renamed.filter(|(name, _)| names.contains(&name)).collect()
}

/// What is cut out of a photo to name the insect in a box.
pub fn crop_of(insect: Rect) -> Rect {
    insect.grown(CROP_MARGIN)
}
