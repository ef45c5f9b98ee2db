//! Runs a graph on libtorch, which records what it needs for gradients.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use instar_nets::{
    Graph,
    graph::{NodeId, Op},
};
use tch::{Kind, Tensor};

use crate::{Hardware, operators, to_torch};

/// The values of a graph's parameters, by name.
pub type Parameters = BTreeMap<String, Tensor>;

/// What a run is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Norms use their running statistics, and nothing is dropped.
    Answer,
    /// Like `Answer`, but the last map takes gradients and follows the outputs.
    Explain,
    /// Norms that are learning use and update batch statistics.
    Learn { dropout: f64 },
}

pub struct Interpreter {
    graph: Graph,
    pub hardware: Hardware,
    order: Vec<NodeId>,
    readers: Vec<usize>,
    varies: Vec<bool>,
    constants: HashMap<NodeId, Tensor>,
}

impl Interpreter {
    pub fn new(mut graph: Graph, hardware: Hardware) -> Result<Self> {
        let (order, readers, varies) = (graph.order(), graph.reader_counts(), graph.varying());
        let mut constants = HashMap::new();
        for &id in &order {
            if let Some(tensor) = graph.constant(id) {
                constants.insert(id, to_torch(tensor, hardware.device)?);
                // The copy on the device is the only one needed.
                graph[id].op = Op::Parameter;
            }
        }
        Ok(Self { graph, hardware, order, readers, varies, constants })
    }

    pub fn input_shape(&self) -> &[usize] {
        self.graph.input_shape()
    }

    /// The outputs, in f32, for `[photos, height, width, 3]` floats from 0 to 255.
    pub fn run(&self, pixels: &Tensor, parameters: &Parameters, mode: Mode) -> Result<Vec<Tensor>> {
        let (mut values, mut unread) = (HashMap::new(), self.readers.clone());
        let mut last_map = None;
        for &id in &self.order {
            let node = &self.graph[id];
            let mut value = match node.op {
                Op::Input => pixels.shallow_clone(),
                Op::Parameter => {
                    let value = self.constants.get(&id).or_else(|| parameters.get(&node.name));
                    value.with_context(|| format!("{} has no value", node.name))?.shallow_clone()
                }
                _ => {
                    let inputs =
                        node.inputs.iter().map(|input| Tensor::shallow_clone(&values[input]));
                    operators::apply(
                        node,
                        &self.cast(id, inputs.collect())?,
                        mode,
                        self.may_overwrite(id),
                    )?
                }
            };
            if mode == Mode::Explain && self.graph.last_map == Some(id) {
                value = value.f_detach()?.f_set_requires_grad(true)?;
                last_map = Some(value.shallow_clone());
            }
            values.insert(id, value);
            for input in &node.inputs {
                unread[input.0] -= 1;
                if unread[input.0] == 0 {
                    values.remove(input);
                }
            }
        }
        let outputs = self.graph.outputs.iter().map(|id| Ok(values[id].f_to_kind(Kind::Float)?));
        outputs.chain(last_map.map(Ok)).collect()
    }

    /// Whether nothing else needs a node's first input, not even for gradients.
    fn may_overwrite(&self, id: NodeId) -> bool {
        let first = self.graph[id].inputs[0];
        // The gradients of these need only what went into them.
        let forgets = matches!(
            self.graph[first].op,
            Op::BatchNorm { .. } | Op::Conv { .. } | Op::Add | Op::Mul
        );
        forgets
            && self.varies[first.0]
            && self.readers[first.0] == 1
            && self.graph[first].shape == self.graph[id].shape
            && self.graph.last_map != Some(first)
    }

    /// From the first layer on, whatever the photo flows through is in the hardware's floats. What
    /// depends on weights alone stays in f32 until it meets the photo.
    fn cast(&self, id: NodeId, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let node = &self.graph[id];
        let flowing = node.inputs.iter().position(|input| self.varies[input.0]);
        let floats = match (&node.op, flowing) {
            (Op::BatchNorm { .. }, _) | (_, None) => return Ok(inputs),
            (Op::Conv { .. } | Op::Linear, _) => self.hardware.floats,
            (Op::Softmax, _) => Kind::Float,
            (_, Some(place)) => inputs[place].f_kind()?,
        };
        inputs.iter().map(|input| Ok(input.f_to_kind(floats)?)).collect()
    }
}
