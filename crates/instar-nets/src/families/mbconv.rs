//! The inverted bottleneck (Sandler et al. 2018) and squeeze-and-excitation (Hu et al. 2018).

use crate::graph::{Activation, Conv, Reduction, Scope, Value};

/// Scales each channel by a gate that is computed from every channel's mean.
#[derive(Clone, Copy)]
pub struct SqueezeExcite {
    /// The names of its two 1x1 convolutions.
    pub layers: [&'static str; 2],
    /// What lies between them.
    pub inner: Activation,
    /// What follows them.
    pub gate: Activation,
}

impl SqueezeExcite {
    /// The gated map. `squeezed` is the number of channels between the two layers.
    pub fn apply<'g>(self, scope: &Scope<'g>, map: Value<'g>, squeezed: usize) -> Value<'g> {
        let [squeeze, excite] = self.layers.map(|name| scope.at(name));
        let gates = map
            .reduce(Reduction::Mean, &[2, 3])
            .conv(squeeze, Conv::new(squeezed, 1).bias(true))
            .activate(self.inner)
            .conv(excite, Conv::new(map.shape()[1], 1).bias(true));
        map * gates.activate(self.gate)
    }
}

/// A block that widens a map, convolves each channel alone, and narrows it again.
pub struct MbConv {
    /// The side of the depthwise kernel.
    pub kernel: usize,
    /// The stride of the depthwise convolution.
    pub stride: usize,
    /// Channels in the middle. A block whose input has as many does not widen it.
    pub inner: usize,
    /// Channels in the result.
    pub outputs: usize,
    /// What follows every convolution but the last.
    pub activation: Activation,
    /// The gate on the middle channels, and how many it squeezes them to.
    pub gate: Option<(SqueezeExcite, usize)>,
}

impl MbConv {
    /// The block's result, added to its input where their shapes agree.
    pub fn apply<'g>(&self, scope: &Scope<'g>, x: Value<'g>) -> Value<'g> {
        // Norms are numbered in order, so their names depend on whether the block widens.
        let mut norms = 0;
        let mut conv_norm = |y: Value<'g>, name, conv| {
            norms += 1;
            y.conv(scope.at(name), conv).batch_norm(scope.at(format!("bn{norms}")))
        };
        let widens = self.inner != x.shape()[1];
        let mut y = x;
        if widens {
            y = conv_norm(y, "conv_pw", Conv::new(self.inner, 1)).activate(self.activation);
        }
        let depthwise = Conv::depthwise(self.inner, self.kernel).stride(self.stride);
        y = conv_norm(y, "conv_dw", depthwise).activate(self.activation);
        if let Some((gate, squeezed)) = self.gate {
            y = gate.apply(&scope.at("se"), y, squeezed);
        }
        y = conv_norm(y, if widens { "conv_pwl" } else { "conv_pw" }, Conv::new(self.outputs, 1));
        // By stride rather than by shape, which a stride leaves alone once a map is 1x1.
        if self.stride == 1 && self.outputs == x.shape()[1] { x + y } else { y }
    }
}

/// The strided convolution that MobileNet and EfficientNet start with, before its activation.
pub fn stem<'g>(scope: &Scope<'g>, photo: Value<'g>, channels: usize) -> Value<'g> {
    photo.conv(scope.at("conv_stem"), Conv::new(channels, 3).stride(2)).batch_norm(scope.at("bn1"))
}
