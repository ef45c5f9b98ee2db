//! Operators that own parameters, named as PyTorch names them.

use super::{Activation, Op, Scope, Value, Window};

/// The settings of a convolution.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    channels: usize,
    window: Window,
    groups: usize,
    bias: bool,
}

impl Conv {
    /// A convolution to this many channels that keeps the map's size and has no bias.
    pub fn new(channels: usize, size: usize) -> Self {
        Self { channels, window: Window::same(size, 1), groups: 1, bias: false }
    }

    /// A convolution that cuts a map into patches.
    pub fn patches(channels: usize, size: usize) -> Self {
        Self { window: Window::tiles(size), ..Self::new(channels, size) }
    }

    /// A convolution of each channel alone.
    pub fn depthwise(channels: usize, size: usize) -> Self {
        Self::new(channels, size).groups(channels)
    }

    /// Removes the padding.
    pub fn unpadded(self) -> Self {
        Self { window: Window { padding: 0, ..self.window }, ..self }
    }

    /// Sets the stride.
    pub fn stride(self, stride: usize) -> Self {
        Self { window: Window { stride, ..self.window }, ..self }
    }

    /// Sets the number of groups.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Adds or removes the bias.
    pub fn bias(self, bias: bool) -> Self {
        Self { bias, ..self }
    }
}

impl<'g> Value<'g> {
    /// A convolution.
    pub fn conv(self, scope: Scope<'g>, conv: Conv) -> Self {
        let Conv { channels, window, groups, bias } = conv;
        let [batch, inputs, height, width] = self.dims();
        let weight = [channels, inputs / groups, window.size, window.size];
        let shape = [batch, channels, window.places(height), window.places(width)];
        self.apply(Op::Conv { window, groups }, &weight_and_bias(&scope, &weight, bias), &shape)
            .named(&scope)
    }

    /// A linear layer with a bias.
    pub fn linear(self, scope: Scope<'g>, outputs: usize) -> Self {
        self.linear_with(scope, outputs, true)
    }

    /// A linear layer with or without a bias.
    pub fn linear_with(self, scope: Scope<'g>, outputs: usize, bias: bool) -> Self {
        let mut shape = self.shape();
        let inputs = std::mem::replace(shape.last_mut().expect("the value has no axis"), outputs);
        self.apply(Op::Linear, &weight_and_bias(&scope, &[outputs, inputs], bias), &shape)
            .named(&scope)
    }

    /// Two linear layers, `fc1` and `fc2`, with GELU between them.
    pub fn mlp(self, scope: Scope<'g>, hidden: usize) -> Self {
        self.mlp_with(scope, hidden, Activation::Gelu)
    }

    /// Two linear layers, `fc1` and `fc2`, with this activation between them.
    pub fn mlp_with(self, scope: Scope<'g>, hidden: usize, activation: Activation) -> Self {
        let hidden = self.linear(scope.at("fc1"), hidden).activate(activation);
        hidden.linear(scope.at("fc2"), self.width())
    }

    /// The queries, keys and values of `[batch, tokens, width]`, from one linear layer.
    pub fn qkv(self, scope: Scope<'g>) -> [Self; 3] {
        let width = self.width();
        let all = self.linear(scope, 3 * width);
        [0, 1, 2].map(|part| all.slice(2, part * width..(part + 1) * width))
    }

    /// Batch normalisation with PyTorch's default epsilon.
    pub fn batch_norm(self, scope: Scope<'g>) -> Self {
        self.batch_norm_with(scope, 1e-5)
    }

    /// Batch normalisation with this epsilon.
    pub fn batch_norm_with(self, scope: Scope<'g>, epsilon: f32) -> Self {
        let shape = self.shape();
        let parameters = ["weight", "bias", "running_mean", "running_var"]
            .map(|name| scope.parameter(name, &shape[1..2]));
        self.apply(Op::BatchNorm { epsilon }, &parameters, &shape).named(&scope)
    }

    /// Layer normalisation along the last axis.
    pub fn layer_norm(self, scope: Scope<'g>, epsilon: f32) -> Self {
        let parameters = ["weight", "bias"].map(|name| scope.parameter(name, &[self.width()]));
        self.apply(Op::LayerNorm { epsilon }, &parameters, &self.shape()).named(&scope)
    }
}

fn weight_and_bias<'g>(scope: &Scope<'g>, weight: &[usize], bias: bool) -> Vec<Value<'g>> {
    let mut parameters = vec![scope.parameter("weight", weight)];
    parameters.extend(bias.then(|| scope.parameter("bias", &weight[..1])));
    parameters
}
