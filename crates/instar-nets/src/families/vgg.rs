//! VGG (Simonyan and Zisserman 2015), with its two hidden layers written as convolutions.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Family, check_depths};
use crate::graph::{Conv, Scope, Value, Window};

/// A VGG without batch norms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vgg {
    /// Convolutions in each of the five stages.
    pub depths: [usize; 5],
}

const WIDTHS: [usize; 5] = [64, 128, 256, 512, 512];
/// The side of the map that the first hidden layer reads.
const LAST_SIDE: usize = 7;

impl Family for Vgg {
    fn check(&self, size: usize) -> Result<()> {
        let least = LAST_SIDE << WIDTHS.len();
        ensure!(size >= least, "the input size is {size}, but VGG needs at least {least} pixels");
        check_depths(&self.depths)
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        // Layers are numbered in one sequence, in which activations and pools count too.
        let (mut x, mut layer) = (photo, 0);
        for (depth, width) in self.depths.into_iter().zip(WIDTHS) {
            for _ in 0..depth {
                x = x.conv(scope.at("features").at(layer), Conv::new(width, 3).bias(true)).relu();
                layer += 2;
            }
            // Each stage's mark replaces the one before.
            x = x.mark_last_map().max_pool(Window::tiles(2));
            layer += 1;
        }
        for (name, size) in [("fc1", LAST_SIDE), ("fc2", 1)] {
            let hidden = Conv::new(4096, size).unpadded().bias(true);
            x = x.conv(scope.at("pre_logits").at(name), hidden).relu();
        }
        vec![x.global_average()]
    }
}
