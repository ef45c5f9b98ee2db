//! Static 8-bit quantisation of linear layers and convolutions.
//!
//! [`range_probe`] gives a graph that measures each layer's input; [`quantise`] then rewrites the
//! layers whose [`Ranges`] it is given, and leaves the others in floating point.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::{
    Graph, Tensor, Weights,
    graph::{NodeId, Op, Reduction},
};

/// For each layer by name, `[2, channels]`: the lowest and highest input seen in each channel.
pub type Ranges = Weights;

/// How finely weights are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightBits {
    /// Safe anywhere. Without VNNI, x86 adds pairs of products in 16 bits, which more would overflow.
    Seven,
    /// For processors that add in 32 bits.
    Eight,
}

impl WeightBits {
    fn largest(self) -> f32 {
        match self {
            Self::Seven => 64.0,
            Self::Eight => 127.0,
        }
    }
}

/// How much of a channel's spread moves into the weights (SmoothQuant's alpha; Xiao et al. 2023).
const SMOOTHING: f32 = 0.5;

/// A graph whose outputs are the ranges of one photo, and the layer that each belongs to.
pub fn range_probe(graph: &Graph) -> (Graph, Vec<String>) {
    let mut probe = graph.clone();
    probe.outputs.clear();
    let mut names = Vec::new();
    for layer in layers(graph) {
        let input = graph[layer].inputs[0];
        let shape = &graph[input].shape;
        let channel_axis = channel_axis(graph, layer);
        let others: Vec<_> = (0..shape.len()).filter(|&axis| axis != channel_axis).collect();
        let mut reduced = vec![1; shape.len()];
        reduced[channel_axis] = shape[channel_axis];
        let ends = [Reduction::Min, Reduction::Max]
            .map(|end| probe.push(Op::Reduce(end, others.clone()), &[input], &reduced));
        reduced[0] = 2;
        let range = probe.push(Op::Concat(0), &ends, &reduced);
        let range = probe.push(Op::Reshape, &[range], &[2, shape[channel_axis]]);
        probe.outputs.push(range);
        names.push(graph[layer].name.clone());
    }
    (probe, names)
}

/// The range that covers both.
pub fn widened(range: &Tensor, other: &Tensor) -> Tensor {
    let channels = range.shape()[1];
    let pairs = range.values().iter().zip(other.values()).enumerate();
    let ends = pairs.map(|(place, (a, &b))| if place < channels { a.min(b) } else { a.max(b) });
    Tensor::new(range.shape(), ends.collect())
}

/// Whether one channel dwarfs the usual one by more than smoothing can mend. Large transformers
/// have a layer or two like this, which then cause most of the error; they should stay in floats.
pub fn has_massive_channel(range: &Tensor) -> bool {
    let (lows, highs) = range.values().split_at(range.shape()[1]);
    let mut reaches: Vec<f32> = lows.iter().zip(highs).map(|(low, high)| high.max(-low)).collect();
    reaches.sort_by(f32::total_cmp);
    reaches[reaches.len() - 1] > 40.0 * reaches[reaches.len() / 2]
}

/// Makes the layers named in `ranges` compute on bytes.
pub fn quantise(graph: &mut Graph, ranges: &Ranges, bits: WeightBits) -> Result<()> {
    let readers = graph.reader_counts();
    let mut chosen = layers(graph);
    chosen.retain(|&layer| ranges.contains_key(&graph[layer].name));
    ensure!(chosen.len() == ranges.len(), "an int8 range names a layer that the network lacks");
    let plans: Vec<Plan> = chosen
        .par_iter()
        .map(|&layer| Plan::new(graph, layer, &ranges[&graph[layer].name], bits))
        .collect::<Result<_>>()?;
    for (layer, plan) in chosen.into_iter().zip(plans) {
        let [mut input, weight] = [0, 1].map(|place| graph[layer].inputs[place]);
        let shape = graph[input].shape.clone();
        if let Some(gains) = plan.input_gains {
            input = multiplied(graph, input, gains, &readers);
        }
        graph[layer].inputs[0] = graph.push(plan.input, &[input], &shape);
        let shape = graph[weight].shape.clone();
        graph[layer].inputs[1] = graph.push(plan.weight, &[], &shape);
    }
    Ok(())
}

/// The layers worth quantising: all but the first, which reads three channels.
fn layers(graph: &Graph) -> Vec<NodeId> {
    graph.layers().into_iter().skip(1).collect()
}

fn channel_axis(graph: &Graph, layer: NodeId) -> usize {
    if matches!(graph[layer].op, Op::Linear) { graph[layer].shape.len() - 1 } else { 1 }
}

/// What replaces a layer's input and weight.
struct Plan {
    input_gains: Option<Tensor>,
    input: Op,
    weight: Op,
}

impl Plan {
    fn new(graph: &Graph, layer: NodeId, range: &Tensor, bits: WeightBits) -> Result<Self> {
        let node = &graph[layer];
        let weight = graph.constant(node.inputs[1]).context("the weights are not bound")?;
        let channels = graph[node.inputs[0]].shape[channel_axis(graph, layer)];
        ensure!(range.shape() == [2, channels], "the int8 range of {} is misshapen", node.name);
        let (lows, highs) = range.values().split_at(channels);

        let gains = matches!(node.op, Op::Linear).then(|| smoothing_gains(weight, lows, highs));
        let gain = |channel: usize| gains.as_ref().map_or(1.0, |gains| gains[channel]);
        let low = (0..channels).map(|c| lows[c] * gain(c)).fold(0.0, f32::min);
        let high = (0..channels).map(|c| highs[c] * gain(c)).fold(1e-6, f32::max);
        let step = (high - low) / 255.0;

        let (mut bytes, mut steps) = (Vec::with_capacity(weight.values().len()), Vec::new());
        for row in weight.rows() {
            let row: Vec<f32> = row.iter().enumerate().map(|(c, w)| w / gain(c)).collect();
            let step = row.iter().fold(1e-12, |most: f32, w| most.max(w.abs())) / bits.largest();
            bytes.extend(row.iter().map(|w| (w / step).round() as i8));
            steps.push(step);
        }
        Ok(Self {
            input: Op::Int8Value { step, zero: (-low / step).round() as u8 },
            weight: Op::Int8Weight { bytes: Arc::new(bytes), steps: Tensor::vector(steps) },
            input_gains: gains.map(Tensor::vector),
        })
    }
}

/// A factor for each input channel that evens them out; the weights are divided by it.
/// Transformers have a few channels far larger than the rest, which would take all the steps.
fn smoothing_gains(weight: &Tensor, lows: &[f32], highs: &[f32]) -> Vec<f32> {
    let mut largest = vec![1e-6_f32; lows.len()];
    for row in weight.rows() {
        largest.iter_mut().zip(row).for_each(|(most, w)| *most = most.max(w.abs()));
    }
    let reach = |channel: usize| highs[channel].max(-lows[channel]).max(1e-6);
    (0..lows.len()).map(|c| largest[c].powf(1.0 - SMOOTHING) / reach(c).powf(SMOOTHING)).collect()
}

/// `value` times `gains` along its last axis. A layer norm that nothing else reads absorbs them.
fn multiplied(graph: &mut Graph, value: NodeId, gains: Tensor, readers: &[usize]) -> NodeId {
    let node = graph[value].clone();
    if let (Op::LayerNorm { .. }, 1) = (&node.op, readers[value.0])
        && let [_, scale, bias] = node.inputs[..]
        && let (Some(scale), Some(bias)) = (graph.constant(scale), graph.constant(bias))
    {
        let absorbed = [scale, bias].map(|tensor| tensor.map_rows(|c, v| v * gains.values()[c]));
        let absorbed = absorbed.map(|tensor| graph.push_constant(tensor));
        graph[value].inputs[1..].copy_from_slice(&absorbed);
        return value;
    }
    let gains = graph.push_constant(gains);
    graph.push(Op::Mul, &[value, gains], &node.shape)
}
