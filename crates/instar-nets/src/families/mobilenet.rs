//! MobileNetV3 (Howard et al. 2019).

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Family,
    mbconv::{MbConv, SqueezeExcite, stem},
};
use crate::graph::{
    Activation::{self, HardSigmoid, HardSwish, Relu},
    Conv, Reduction, Scope, Value,
};

/// A MobileNetV3.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MobileNetV3 {
    /// The paper's large network rather than its small one.
    pub large: bool,
}

/// Blocks that differ only in the channels in their middle, and in that the first may stride:
/// kernel, those channels, output channels, squeeze-and-excitation, activation and stride.
struct Stage(usize, &'static [usize], usize, bool, Activation, usize);

/// The paper's Table 1.
const LARGE: &[Stage] = &[
    Stage(3, &[16], 16, false, Relu, 1),
    Stage(3, &[64, 72], 24, false, Relu, 2),
    Stage(5, &[72, 120, 120], 40, true, Relu, 2),
    Stage(3, &[240, 200, 184, 184], 80, false, HardSwish, 2),
    Stage(3, &[480, 672], 112, true, HardSwish, 1),
    Stage(5, &[672, 960, 960], 160, true, HardSwish, 2),
];

/// The paper's Table 2.
const SMALL: &[Stage] = &[
    Stage(3, &[16], 16, true, Relu, 2),
    Stage(3, &[72, 88], 24, false, Relu, 2),
    Stage(5, &[96, 240, 240], 40, true, HardSwish, 2),
    Stage(5, &[120, 144], 48, true, HardSwish, 1),
    Stage(5, &[288, 576, 576], 96, true, HardSwish, 2),
];

const SQUEEZE_EXCITE: SqueezeExcite =
    SqueezeExcite { layers: ["conv_reduce", "conv_expand"], inner: Relu, gate: HardSigmoid };

impl Family for MobileNetV3 {
    fn check(&self, _size: usize) -> Result<()> {
        Ok(())
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let (stages, width) = if self.large { (LARGE, 1280) } else { (SMALL, 1024) };
        let mut x = stem(&scope, photo, 16).activate(HardSwish);
        for (number, stage) in stages.iter().enumerate() {
            x = stage.apply(&scope.at("blocks").at(number), x);
        }
        let last = scope.at("blocks").at(stages.len()).at(0);
        let x = x.conv(last.at("conv"), Conv::new(6 * x.shape()[1], 1)).batch_norm(last.at("bn1"));
        let pooled = x.activate(HardSwish).mark_last_map().reduce(Reduction::Mean, &[2, 3]);
        let hidden = pooled.conv(scope.at("conv_head"), Conv::new(width, 1).bias(true));
        vec![hidden.activate(HardSwish).flatten()]
    }
}

impl Stage {
    fn apply<'g>(&self, scope: &Scope<'g>, x: Value<'g>) -> Value<'g> {
        let Self(kernel, inners, outputs, gated, activation, stride) = *self;
        inners.iter().enumerate().fold(x, |x, (number, &inner)| {
            let stride = if number == 0 { stride } else { 1 };
            let gate = gated.then_some((SQUEEZE_EXCITE, (inner / 4).next_multiple_of(8)));
            MbConv { kernel, stride, inner, outputs, activation, gate }.apply(&scope.at(number), x)
        })
    }
}
