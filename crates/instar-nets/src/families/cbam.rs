//! The convolutional block attention module (Woo et al. 2018).

use crate::graph::{Activation, Conv, Reduction, Scope, Value};

/// How many times narrower the channel gate's hidden layer is than the map.
const REDUCTION: usize = 16;
const POOLS: [Reduction; 2] = [Reduction::Mean, Reduction::Max];

/// Gates a map's channels, and then its places.
pub fn cbam<'g>(scope: &Scope<'g>, map: Value<'g>) -> Value<'g> {
    let map = map * channel_scores(&scope.at("channel"), map).activate(Activation::Sigmoid);
    let pooled = Value::concat(&POOLS.map(|pool| map.reduce(pool, &[1])), 1);
    map * pooled.conv(scope.at("spatial"), Conv::new(1, 7).bias(true)).activate(Activation::Sigmoid)
}

/// `[batch, channels, 1, 1]`. Both pools cross the MLP together, so that each layer is one node.
fn channel_scores<'g>(scope: &Scope<'g>, map: Value<'g>) -> Value<'g> {
    let [batch, channels, _, _] = map.dims();
    let pooled = POOLS.map(|pool| map.reduce(pool, &[2, 3]).reshape(&[batch, 1, channels]));
    let scores =
        Value::concat(&pooled, 1).mlp_with(scope.clone(), channels / REDUCTION, Activation::Relu);
    (scores.slice(1, 0..1) + scores.slice(1, 1..2)).reshape(&[batch, channels, 1, 1])
}
