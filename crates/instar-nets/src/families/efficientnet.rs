//! EfficientNet-B0 (Tan and Le 2019).

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Family,
    mbconv::{MbConv, SqueezeExcite, stem},
};
use crate::graph::{
    Activation::{Sigmoid, Silu},
    Conv, Scope, Value,
};

/// The network that the larger EfficientNets are scaled from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EfficientNetB0;

/// The paper's Table 1: expansion, kernel, first stride, channels and blocks.
const STAGES: [[usize; 5]; 7] = [
    [1, 3, 1, 16, 1],
    [6, 3, 2, 24, 2],
    [6, 5, 2, 40, 2],
    [6, 3, 2, 80, 3],
    [6, 5, 1, 112, 3],
    [6, 5, 2, 192, 4],
    [6, 3, 1, 320, 1],
];

const SQUEEZE_EXCITE: SqueezeExcite =
    SqueezeExcite { layers: ["conv_reduce", "conv_expand"], inner: Silu, gate: Sigmoid };

impl Family for EfficientNetB0 {
    fn check(&self, _size: usize) -> Result<()> {
        Ok(())
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let mut x = stem(&scope, photo, 32).activate(Silu);
        for (stage, [expansion, kernel, stride, outputs, depth]) in STAGES.into_iter().enumerate() {
            for number in 0..depth {
                let inputs = x.shape()[1];
                let block = MbConv {
                    kernel,
                    stride: if number == 0 { stride } else { 1 },
                    inner: expansion * inputs,
                    outputs,
                    activation: Silu,
                    gate: Some((SQUEEZE_EXCITE, inputs / 4)),
                };
                x = block.apply(&scope.at("blocks").at(stage).at(number), x);
            }
        }
        let x = x.conv(scope.at("conv_head"), Conv::new(1280, 1)).batch_norm(scope.at("bn2"));
        vec![x.activate(Silu).mark_last_map().global_average()]
    }
}
