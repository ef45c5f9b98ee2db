//! DenseNet (Huang et al. 2017), with bottlenecks and with transitions that halve the channels.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Family, check_count, check_depths};
use crate::graph::{Conv, Scope, Value, Window};

/// A DenseNet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DenseNet {
    /// Layers in each of the four dense blocks.
    pub depths: [usize; 4],
    /// The channels that each layer adds.
    pub growth: usize,
}

impl Family for DenseNet {
    fn check(&self, _size: usize) -> Result<()> {
        check_count("the growth rate", self.growth, 64)?;
        check_depths(&self.depths)
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let scope = scope.at("features");
        let stem = photo.conv(scope.at("conv0"), Conv::new(2 * self.growth, 7).stride(2));
        let mut x = stem.batch_norm(scope.at("norm0")).relu().max_pool(Window::same(3, 2));
        for (block, depth) in (1..).zip(self.depths) {
            for layer in 1..=depth {
                let scope = scope.at(format!("denseblock{block}.denselayer{layer}"));
                let y = norm_conv(&scope, "1", x, Conv::new(4 * self.growth, 1));
                x = Value::concat(&[x, norm_conv(&scope, "2", y, Conv::new(self.growth, 3))], 1);
            }
            if block < self.depths.len() {
                let scope = scope.at(format!("transition{block}"));
                x = norm_conv(&scope, "", x, Conv::new(x.shape()[1] / 2, 1))
                    .average_pool(Window::tiles(2));
            }
        }
        vec![x.batch_norm(scope.at("norm5")).relu().mark_last_map().global_average()]
    }
}

fn norm_conv<'g>(scope: &Scope<'g>, suffix: &str, x: Value<'g>, conv: Conv) -> Value<'g> {
    let [norm, layer] = ["norm", "conv"].map(|name| scope.at(format!("{name}{suffix}")));
    x.batch_norm(norm).relu().conv(layer, conv)
}
