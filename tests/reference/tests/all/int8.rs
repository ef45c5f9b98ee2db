//! A backbone with 7-bit weights gives the features that it gives in floats, on any processor.

use instar_core::{Silent, int8::BUILT_IN};
use instar_data::Photo;
use instar_nets::{
    Graph,
    checkpoint::{self, Backbone},
    passes::{
        convolve_int8_linears,
        int8::{WeightBits, quantise},
    },
};
use instar_reference::{distance, engines};

#[test]
fn seven_bit_layers_keep_the_features_as_linear_layers_and_as_convolutions() {
    let ([openvino, ..], (name, size, ranges)) = (engines(), BUILT_IN[0]);
    let backbone = Backbone::named(name).unwrap();
    let weights = checkpoint::read(&openvino.hub.fetch(&backbone.checkpoint, &Silent).unwrap());
    let mut graph = backbone.network(size).graph().unwrap().bind(&weights.unwrap()).unwrap();
    let photo = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/bee.jpg");
    let photo = Photo::open(photo.as_ref()).unwrap();
    let view = photo.viewer().view(photo.whole(), size as u32, size as u32).unwrap();
    let features = |graph: &Graph| {
        openvino.engine.compile(graph.clone()).unwrap().run(&view.rgb).unwrap().remove(0)
    };

    let exact = features(&graph);
    quantise(&mut graph, &checkpoint::safetensors(ranges).unwrap(), WeightBits::Seven).unwrap();
    let linear = features(&graph);
    convolve_int8_linears(&mut graph);
    let length = exact.values().iter().map(|value| f64::from(value * value)).sum::<f64>().sqrt();
    for rounded in [linear, features(&graph)] {
        let error = distance(&exact, &rounded) / length;
        assert!(error > 0.0 && error < 0.25, "{error}");
    }
}
