//! Strict loading, and what the passes do to a graph's shape.

use instar_nets::{
    Architecture, Graph, Tensor, Weights,
    checkpoint::{self, Backbone},
    graph::Op,
    passes::{fold_batch_norms, int8},
};

fn resnet() -> (Graph, Weights) {
    let graph = Backbone::named("resnet18").unwrap().network(64).graph().unwrap();
    let ones = |shape: &[usize]| Tensor::new(shape, vec![1.0; shape.iter().product()]);
    let weights = graph.parameters().map(|node| (node.name.clone(), ones(&node.shape))).collect();
    (graph, weights)
}

fn count(graph: &Graph, is_wanted: fn(&Op) -> bool) -> usize {
    graph.order().into_iter().filter(|&id| is_wanted(&graph[id].op)).count()
}

#[test]
fn loading_names_what_is_missing_unused_and_misshapen() {
    let (graph, mut weights) = resnet();
    weights.remove("bn1.bias");
    weights.insert("extra".into(), Tensor::vector([1.0]));
    weights.insert("bn1.weight".into(), Tensor::vector([1.0]));
    assert_eq!(
        graph.bind(&weights).unwrap_err().to_string(),
        "the tensors do not fit the network\n1 missing: bn1.bias\n1 unused: extra\n\
         1 misshapen: bn1.weight is [1], not [64]"
    );
}

#[test]
fn folding_removes_every_batch_norm_and_int8_takes_all_layers_but_the_first() {
    let (graph, weights) = resnet();
    let mut graph = graph.bind(&weights).unwrap();
    assert_eq!(count(&graph, |op| matches!(op, Op::BatchNorm { .. })), 20);
    fold_batch_norms(&mut graph);
    assert_eq!(count(&graph, |op| matches!(op, Op::BatchNorm { .. })), 0);

    let (probe, layers) = int8::range_probe(&graph);
    let range = |shape: &[usize]| Tensor::new(shape, vec![1.0; 2 * shape[1]]);
    let ranges = layers.into_iter().zip(probe.outputs.iter().map(|&id| range(&probe[id].shape)));
    int8::quantise(&mut graph, &ranges.collect(), int8::WeightBits::Seven).unwrap();
    assert_eq!(count(&graph, |op| matches!(op, Op::Int8Weight { .. })), 19);

    // Two products of a weight and the brightest byte must fit 16 bits, and use them well.
    for id in graph.order() {
        if let Op::Int8Weight { bytes, .. } = &graph[id].op {
            let pair = 2 * 255 * i32::from(*bytes.iter().max().unwrap());
            assert!((30_000..=i16::MAX.into()).contains(&pair), "{pair}");
        }
    }
}

#[test]
fn impossible_settings_are_errors() {
    let dinov2 = Backbone::named("dinov2-small").unwrap();
    assert!(dinov2.network(256).graph().unwrap_err().to_string().contains("try 266"));
    assert!(dinov2.network(14_000).graph().unwrap_err().to_string().contains("32 to 1024"));
    let mut network = dinov2.network(224);
    let Architecture::Vit(vit) = &mut network.architecture else { panic!("it is a ViT") };
    vit.heads = 0;
    assert!(network.graph().unwrap_err().to_string().contains("heads is 0"));
}

#[test]
fn every_backbone_refuses_a_size_or_builds_a_graph_that_uses_all_its_parameters() {
    for backbone in Backbone::all() {
        assert!(backbone.network(224).graph().is_ok(), "{}", backbone.name);
        for size in [32, 33, 100, 223, 224, 256, 448, 672, 896, 1024] {
            let Ok(graph) = backbone.network(size).graph() else { continue };
            let what = format!("{} at {size}", backbone.name);
            let used = count(&graph, |op| matches!(op, Op::Parameter));
            assert_eq!(used, graph.parameters().count(), "{what}");
            assert!(graph.order().contains(&graph.last_map.expect(&what)), "{what}");
        }
    }
}

#[test]
fn a_file_that_is_no_checkpoint_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights");
    for (bytes, cause) in
        [(&b"<html>Sign in</html>"[..], "neither"), (b"\x40\0\0\0\0\0\0\0{\"a\":", "cut off")]
    {
        std::fs::write(&path, bytes).unwrap();
        let error = format!("{:#}", checkpoint::read(&path).unwrap_err());
        assert!(error.contains(cause) && error.contains("weights"), "{error}");
    }
}
