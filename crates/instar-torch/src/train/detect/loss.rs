//! YOLOv8's loss: complete IoU and distribution focal loss for boxes, and cross-entropy for scores.

use std::f64::consts::PI;

use anyhow::Result;
use instar_nets::{Anchor, Yolo};
use tch::{Kind, Tensor};

use super::assign::{Pair, Targets};
use crate::{
    convert::{floats, integers},
    from_torch,
};

/// The weights of the losses for overlap, for scores and for the sides' distributions.
const GAINS: [f64; 3] = [7.5, 0.5, 1.5];
const EPSILON: f64 = 1e-7;

/// The loss of a batch. It grows with the batch, as the published learning rates expect.
pub fn loss(outputs: &[Tensor], targets: &[Targets], anchors: &[Anchor]) -> Result<Tensor> {
    let assigned = assignment(outputs, targets, anchors)?;
    let weights: Vec<f32> = assigned.iter().flatten().map(|&(_, weight)| weight).collect();
    let total = f64::from(weights.iter().sum::<f32>()).max(1.0);
    let weights = floats(&weights, outputs[0].device())?;
    let pairs = assigned.iter().map(|own| own.iter().map(|&(pair, _)| pair));
    let rows = Rows::new(outputs, targets, pairs, anchors)?;

    let overlaps = (1.0_f64 - complete_iou(&rows.drawn, &rows.wanted)).f_dot(&weights)?;
    // Cross-entropy against targets that are zero but for the assigned anchors.
    let scores = outputs[0].f_softplus()?.f_sum(None)? - rows.logits.f_dot(&weights)?;
    let bins = outputs[2].f_flatten(0, 1)?.f_index_select(0, &rows.cells)?;
    let sides = distribution_focal(&bins, &(rows.wanted * rows.to_distances))?.f_dot(&weights)?;
    Ok((overlaps * GAINS[0] + scores * GAINS[1] + sides * GAINS[2])
        * (targets.len() as f64 / total))
}

/// For each scene, the pairs that are to learn and the score that each should give.
pub fn assignment(
    outputs: &[Tensor],
    targets: &[Targets],
    anchors: &[Anchor],
) -> Result<Vec<Vec<(Pair, f32)>>> {
    let _no_gradients = tch::no_grad_guard();
    let rows =
        Rows::new(outputs, targets, targets.iter().map(|own| own.pairs.iter().copied()), anchors)?;
    let overlaps = complete_iou(&rows.wanted, &rows.drawn).f_clamp_min(0.0)?;
    let fits = from_torch(&Tensor::f_stack(&[overlaps, rows.logits.f_sigmoid()?], 1)?)?;
    let mut fits = fits.values().as_chunks().0;
    let assign =
        |own: &Targets| own.assign(fits.split_off(..own.pairs.len()).expect("each pair has a fit"));
    Ok(targets.iter().map(assign).collect())
}

/// What the network and the labels say of some pairs. Boxes are `[pairs, 4]`, in pixels from the anchor.
struct Rows {
    /// Each pair's place among all the anchors of the batch.
    cells: Tensor,
    logits: Tensor,
    drawn: Tensor,
    wanted: Tensor,
    /// Takes a box to the distances of its sides, in strides.
    to_distances: Tensor,
}

impl Rows {
    fn new(
        outputs: &[Tensor],
        targets: &[Targets],
        pairs: impl Iterator<Item = impl Iterator<Item = Pair>>,
        anchors: &[Anchor],
    ) -> Result<Self> {
        let (device, classes) = (outputs[0].device(), outputs[0].size()[2] as usize);
        let (mut places, mut sides) = (Vec::new(), Vec::new());
        for (scene, pairs) in pairs.enumerate() {
            for Pair { anchor, insect } in pairs {
                let (Anchor { x, y, stride }, insect) =
                    (anchors[anchor], targets[scene].boxes[insect]);
                places.push((scene * anchors.len() + anchor) * classes + insect.class);
                let [left, top, right, bottom] = insect.rect.into();
                sides.extend([left - x, top - y, right - x, bottom - y, stride]);
            }
        }
        let (places, sides) =
            (integers(&places, device)?, floats(&sides, device)?.f_view([places.len() as i64, 5])?);
        let cells = places.f_floor_divide_scalar(classes as i64)?;
        let to_box = sides.f_narrow(1, 4, 1)? * floats(&[-1.0, -1.0, 1.0, 1.0], device)?;
        Ok(Self {
            logits: outputs[0].f_flatten(0, 2)?.f_index_select(0, &places)?,
            drawn: outputs[1].f_flatten(0, 1)?.f_index_select(0, &cells)? * &to_box,
            wanted: sides.f_narrow(1, 0, 4)?,
            to_distances: to_box.f_reciprocal()?,
            cells,
        })
    }
}

/// IoU, less penalties for the distance between centres and for unlike shapes (Zheng et al. 2020).
fn complete_iou(first: &Tensor, second: &Tensor) -> Tensor {
    let [[low, high], [other_low, other_high]] =
        [first, second].map(|boxes| [0, 2].map(|end| boxes.narrow(1, end, 2)));
    let (sides, other_sides) = (&high - &low, &other_high - &other_low);
    let area = |sides: &Tensor| sides.select(1, 0) * sides.select(1, 1);
    let squared_length = |sides: Tensor| sides.square().sum_dim_intlist(1, false, None);
    let slant = |sides: &Tensor| (sides.select(1, 0) / (sides.select(1, 1) + EPSILON)).atan();

    let shared = area(&(high.minimum(&other_high) - low.maximum(&other_low)).relu());
    let iou = &shared / (area(&sides) + area(&other_sides) - &shared + EPSILON);
    let diagonal = squared_length(high.maximum(&other_high) - low.minimum(&other_low)) + EPSILON;
    let apart = squared_length(low + high - other_low - other_high) / 4.0;
    let unlike = (slant(&sides) - slant(&other_sides)).square() * (4.0 / (PI * PI));
    let weight = (&unlike / (&unlike - &iou + (1.0 + EPSILON))).detach();
    iou - apart / diagonal - unlike * weight
}

/// Each side's cross-entropy against the two bins around its distance, averaged (Li et al. 2020).
fn distribution_focal(bins: &Tensor, distances: &Tensor) -> Result<Tensor> {
    let distances = distances.f_clamp(0.0, Yolo::BINS as f64 - 1.01)?.f_unsqueeze(2)?;
    let steps = Tensor::f_arange(Yolo::BINS as i64, (Kind::Float, bins.device()))?;
    let shares = (1.0_f64 - (distances - steps).abs()).relu();
    Ok(bins.f_log_softmax(2, None)?.f_mul(&shares)?.f_sum_dim_intlist(
        [1_i64, 2].as_slice(),
        false,
        None,
    )? / -4.0)
}
