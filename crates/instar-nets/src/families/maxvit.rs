//! MaxViT (Tu et al. 2022), as its authors' TensorFlow checkpoints have it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{
    Family, check_count, check_depths,
    mbconv::SqueezeExcite,
    windows::{Partition, bias_of_pairs, biased_attention, check_size},
};
use crate::graph::{Activation, Conv, Scope, Value, Window};

/// A MaxViT. Each block convolves, attends nearby, and then attends across the whole map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaxVit {
    /// Channels in the first stage; each later one doubles them.
    pub width: usize,
    /// Blocks in each of the four stages.
    pub depths: [usize; 4],
    /// Tokens along the side of a window.
    pub window: usize,
}

const STEM_WIDTH: usize = 64;
const HEAD_WIDTH: usize = 32;
const BATCH_NORM_EPSILON: f32 = 1e-3;
const LAYER_NORM_EPSILON: f32 = 1e-5;
const SQUEEZE_EXCITE: SqueezeExcite =
    SqueezeExcite { layers: ["fc1", "fc2"], inner: Activation::Silu, gate: Activation::Sigmoid };

impl Family for MaxVit {
    fn check(&self, size: usize) -> Result<()> {
        let width = self.width;
        check_count("the width", width, 256)?;
        check_count("the side of a window", self.window, 16)?;
        check_depths(&self.depths)?;
        ensure!(width.is_multiple_of(HEAD_WIDTH), "heads of {HEAD_WIDTH} do not fill {width}");
        check_size(size, self.window)
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let stem = Conv::new(STEM_WIDTH, 3).bias(true);
        let x = halve(scope.at("stem.conv1"), photo, stem);
        let mut x = norm_gelu(scope.at("stem.norm1"), x).conv(scope.at("stem.conv2"), stem);
        for (stage, &depth) in self.depths.iter().enumerate() {
            for block in 0..depth {
                let scope = scope.at("stages").at(stage).at("blocks").at(block);
                let tokens = mbconv(&scope.at("conv"), x, self.width << stage, block == 0);
                let tokens = tokens.to_tokens();
                let tokens = self.attend(&scope.at("attn_block"), tokens, Partition::Block);
                x = self.attend(&scope.at("attn_grid"), tokens, Partition::Grid).to_map();
            }
        }
        let pooled = x.mark_last_map().global_average();
        let hidden = pooled
            .layer_norm(scope.at("head.norm"), LAYER_NORM_EPSILON)
            .linear(scope.at("head.pre_logits.fc"), pooled.width());
        vec![hidden.activate(Activation::Tanh)]
    }
}

impl MaxVit {
    /// A transformer block within each window of `[batch, tokens, width]`.
    fn attend<'g>(&self, scope: &Scope<'g>, tokens: Value<'g>, partition: Partition) -> Value<'g> {
        let norm = |name, x: Value<'g>| x.layer_norm(scope.at(name), LAYER_NORM_EPSILON);
        let x = partition.split(tokens, self.window);
        let bias = self.bias(&scope.at("attn.rel_pos"), x.width() / HEAD_WIDTH);
        let x = x + biased_attention(&scope.at("attn"), norm("norm1", x), bias);
        let mixed = norm("norm2", x).mlp_with(scope.at("mlp"), 4 * x.width(), Activation::GeluTanh);
        partition.join(x + mixed)
    }

    fn bias<'g>(&self, scope: &Scope<'g>, heads: usize) -> Value<'g> {
        let side = 2 * self.window - 1;
        let table = scope.parameter("relative_position_bias_table", &[heads, side, side]);
        // This table is laid out by the key's place less the query's, so the pairs are swapped.
        bias_of_pairs(table.flatten().permute(&[1, 0]), self.window).permute(&[0, 1, 3, 2])
    }
}

/// An inverted bottleneck that, unlike MobileNet's, normalises first and pools its shortcut.
fn mbconv<'g>(scope: &Scope<'g>, x: Value<'g>, width: usize, halves: bool) -> Value<'g> {
    let (inner, projection) = (4 * width, Conv::new(width, 1).bias(true));
    let y = x
        .batch_norm_with(scope.at("pre_norm"), BATCH_NORM_EPSILON)
        .conv(scope.at("conv1_1x1"), Conv::new(inner, 1));
    let y = norm_gelu(scope.at("norm1"), y);
    let (layer, depthwise) = (scope.at("conv2_kxk"), Conv::depthwise(inner, 3));
    let (y, mut shortcut) = if halves {
        (halve(layer, y, depthwise), x.average_pool(Window::tiles(2)))
    } else {
        (y.conv(layer, depthwise), x)
    };
    if x.shape()[1] != width {
        shortcut = shortcut.conv(scope.at("shortcut.expand"), projection);
    }
    let y = SQUEEZE_EXCITE.apply(&scope.at("se"), norm_gelu(scope.at("norm2"), y), width / 4);
    y.conv(scope.at("conv3_1x1"), projection) + shortcut
}

/// A 3x3 convolution of stride 2. TensorFlow pads an even map only below and to the right.
fn halve<'g>(scope: Scope<'g>, x: Value<'g>, conv: Conv) -> Value<'g> {
    x.pad(&[[0, 0], [0, 0], [0, 1], [0, 1]]).conv(scope, conv.stride(2).unpadded())
}

fn norm_gelu<'g>(scope: Scope<'g>, x: Value<'g>) -> Value<'g> {
    x.batch_norm_with(scope, BATCH_NORM_EPSILON).activate(Activation::GeluTanh)
}
