use crate::{
    Graph, Tensor,
    graph::{NodeId, Op},
};

/// Merges each batch norm into the convolution before it, where nothing else reads that one.
pub fn fold_batch_norms(graph: &mut Graph) {
    let readers = graph.reader_counts();
    for id in graph.order() {
        let Op::BatchNorm { epsilon } = graph[id].op else { continue };
        let conv = graph[id].inputs[0];
        if !matches!(graph[conv].op, Op::Conv { .. }) || readers[conv.0] > 1 {
            continue;
        }
        if let Some([weight, bias]) = folded(graph, conv, id, epsilon) {
            graph[id] = graph[conv].clone();
            let input = graph[conv].inputs[0];
            graph[id].inputs = vec![input, graph.push_constant(weight), graph.push_constant(bias)];
        }
    }
}

/// The weight and bias of the merged convolution; `None` if a parameter is not yet a constant.
fn folded(graph: &Graph, conv: NodeId, norm: NodeId, epsilon: f32) -> Option<[Tensor; 2]> {
    let input = |node: NodeId, place: usize| graph.constant(graph[node].inputs[place]);
    let [scale, shift, mean, variance] =
        [input(norm, 1)?, input(norm, 2)?, input(norm, 3)?, input(norm, 4)?].map(Tensor::values);
    let bias = if graph[conv].inputs.len() > 2 { Some(input(conv, 2)?.values()) } else { None };
    let gains: Vec<f32> =
        scale.iter().zip(variance).map(|(s, v)| s / (v + epsilon).sqrt()).collect();
    let bias =
        (0..gains.len()).map(|c| (bias.map_or(0.0, |b| b[c]) - mean[c]) * gains[c] + shift[c]);
    Some([input(conv, 1)?.map_rows(|c, weight| weight * gains[c]), Tensor::vector(bias)])
}
