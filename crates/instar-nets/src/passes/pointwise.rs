//! Quantised linear layers as 1 x 1 convolutions.

use crate::{
    Graph,
    graph::{Op, Window},
};

/// Lays each such layer's rows out as a map one pixel high, channels last, so that nothing is copied.
pub fn convolve_int8_linears(graph: &mut Graph) {
    for layer in graph.layers() {
        let node = graph[layer].clone();
        let weight = graph[node.inputs[1]].clone();
        let (Op::Linear, Op::Int8Weight { .. }, &[outputs, inputs]) =
            (&node.op, &weight.op, &weight.shape[..])
        else {
            continue;
        };
        let rows = node.shape.iter().product::<usize>() / outputs;
        let map = graph.push(Op::Reshape, &node.inputs[..1], &[1, 1, rows, inputs]);
        let map = graph.push(Op::Permute(vec![0, 3, 1, 2]), &[map], &[1, inputs, 1, rows]);
        let kernel = graph.push(weight.op, &[], &[outputs, inputs, 1, 1]);
        let conv = Op::Conv { window: Window::same(1, 1), groups: 1 };
        let operands = [&[map, kernel], &node.inputs[2..]].concat();
        let map = graph.push(conv, &operands, &[1, outputs, 1, rows]);
        let map = graph.push(Op::Permute(vec![0, 2, 3, 1]), &[map], &[1, 1, rows, outputs]);
        (graph[layer].op, graph[layer].inputs) = (Op::Reshape, vec![map]);
    }
}
