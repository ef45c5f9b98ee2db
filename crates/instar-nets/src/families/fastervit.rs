//! FasterViT (Hatamizadeh et al. 2024): two stages of convolutions, then two of attention within
//! windows. In the third, a few carrier tokens for each window pass news between the windows.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Family, check_count, check_depths, check_heads,
    windows::{Partition, bias_of_pairs, biased_attention, cells, check_size},
};
use crate::{
    Tensor,
    graph::{Activation, Conv, Scope, Value, Window},
};

/// A FasterViT without layer scales, as sizes 0 to 2 are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FasterVit {
    /// Channels in the first stage; each later one doubles them.
    pub width: usize,
    /// Blocks in each of the four stages.
    pub depths: [usize; 4],
    /// Attention heads in the third stage; the fourth has twice as many.
    pub heads: usize,
}

const STEM_WIDTH: usize = 64;
/// Tokens along the side of a window.
const WINDOW: usize = 7;
/// Carrier tokens along the side of a window.
const CARRIERS: usize = 2;

impl Family for FasterVit {
    fn check(&self, size: usize) -> Result<()> {
        check_count("the width", self.width, 256)?;
        check_heads(self.heads, 4 * self.width)?;
        check_depths(&self.depths)?;
        check_size(size, WINDOW)
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let stem = scope.at("patch_embed.conv_down");
        let mut x = photo;
        for (layer, width) in [(0, STEM_WIDTH), (3, self.width)] {
            x = x.conv(stem.at(layer), Conv::new(width, 3).stride(2));
            x = x.batch_norm_with(stem.at(layer + 1), 1e-4).relu();
        }
        for (stage, &depth) in self.depths.iter().enumerate() {
            let scope = scope.at("levels").at(stage);
            let blocks = (0..depth).map(|block| scope.at("blocks").at(block));
            x = match stage {
                0 | 1 => downsample(&scope, blocks.fold(x, conv_block).to_tokens()),
                2 => {
                    let start = (to_windows(x, WINDOW), first_carriers(&scope, x));
                    let (windows, _) = blocks.fold(start, |x, at| self.carrier_block(&at, x));
                    downsample(&scope, Partition::Block.join(windows))
                }
                _ => {
                    let windows = blocks.fold(to_windows(x, WINDOW), |x, at| {
                        transformer(&at, "", placed(&at, "", x), 2 * self.heads, WINDOW)
                    });
                    Partition::Block.join(windows).to_map()
                }
            };
        }
        vec![x.batch_norm(scope.at("norm")).mark_last_map().global_average()]
    }
}

impl FasterVit {
    /// All the carriers attend to each other, and then each window's join its own tokens.
    /// Both values are `[batch x windows, tokens, width]`.
    fn carrier_block<'g>(
        &self,
        scope: &Scope<'g>,
        (windows, carriers): (Value<'g>, Value<'g>),
    ) -> (Value<'g>, Value<'g>) {
        let carriers = placed(scope, "hat_", Partition::Block.join(carriers));
        let side = carriers.shape()[1].isqrt();
        let carriers = transformer(scope, "hat_", carriers, self.heads, side);
        let both = [Partition::Block.split(carriers, CARRIERS), placed(scope, "", windows)];
        let both = transformer(scope, "", Value::concat(&both, 1), self.heads, WINDOW);
        let count = CARRIERS * CARRIERS;
        (both.slice(1, count..both.shape()[1]), both.slice(1, 0..count))
    }
}

fn conv_block<'g>(x: Value<'g>, scope: Scope<'g>) -> Value<'g> {
    let conv = Conv::new(x.shape()[1], 3).bias(true);
    let y = x.conv(scope.at("conv1"), conv).batch_norm(scope.at("norm1")).gelu();
    x + y.conv(scope.at("conv2"), conv).batch_norm(scope.at("norm2"))
}

/// A stage's tokens to a map of half the side and twice the channels.
fn downsample<'g>(stage: &Scope<'g>, tokens: Value<'g>) -> Value<'g> {
    let map = tokens.layer_norm(stage.at("downsample.norm"), 1e-6).to_map();
    map.conv(stage.at("downsample.reduction.0"), Conv::new(2 * tokens.width(), 3).stride(2))
}

fn to_windows(map: Value<'_>, window: usize) -> Value<'_> {
    Partition::Block.split(map.to_tokens(), window)
}

/// Carriers start as averages of overlapping parts of the map.
fn first_carriers<'g>(stage: &Scope<'g>, map: Value<'g>) -> Value<'g> {
    let [_, channels, side, _] = map.dims();
    let across = side / WINDOW * CARRIERS;
    let stride = side / across;
    let parts = Window { size: side - (across - 1) * stride, stride, padding: 0 };
    let conv = Conv::depthwise(channels, 3).bias(true);
    to_windows(map.conv(stage.at("global_tokenizer.pos_embed"), conv).average_pool(parts), CARRIERS)
}

/// A transformer block whose layers' names start with `prefix`. The last tokens are a square of
/// this side, and only their pairs have a bias.
fn transformer<'g>(
    scope: &Scope<'g>,
    prefix: &str,
    x: Value<'g>,
    heads: usize,
    side: usize,
) -> Value<'g> {
    let at = |name: &str| scope.at(format!("{prefix}{name}"));
    let mut bias = relative_bias(&at("attn.pos_emb_funct"), heads, side);
    if let leading @ 1.. = x.shape()[1] - side * side {
        bias = bias.pad(&[[0, 0], [0, 0], [leading, 0], [leading, 0]]);
    }
    let x = x + biased_attention(&at("attn"), x.layer_norm(at("norm1"), 1e-5), bias);
    x + x.layer_norm(at("norm2"), 1e-5).mlp(at("mlp"), 4 * x.width())
}

/// A square of tokens, plus what an MLP makes of their places.
fn placed<'g>(scope: &Scope<'g>, prefix: &str, tokens: Value<'g>) -> Value<'g> {
    let side = tokens.shape()[1].isqrt();
    tokens + position_mlp(&scope.at(format!("{prefix}pos_embed")), side, tokens.width(), |at| at)
}

/// Swin V2's bias (Liu et al. 2022): from 0 to 16, by an MLP of the logarithms of the offsets.
fn relative_bias<'g>(scope: &Scope<'g>, heads: usize, side: usize) -> Value<'g> {
    let spacing = |offset: f32| (8.0 * offset.abs() + 1.0).log(8.0).copysign(offset);
    let table = position_mlp(scope, 2 * side - 1, heads, spacing).activate(Activation::Sigmoid);
    bias_of_pairs(table * scope.constant(Tensor::vector([16.0])), side)
}

/// `[side x side, outputs]`, from each cell's row and column on a scale of -1 to 1, respaced.
fn position_mlp<'g>(
    scope: &Scope<'g>,
    side: usize,
    outputs: usize,
    spacing: fn(f32) -> f32,
) -> Value<'g> {
    let middle = (side / 2) as f32;
    let places = cells(side).flatten().map(|place| spacing((place as f32 - middle) / middle));
    let places = scope.constant(Tensor::new(&[side * side, 2], places.collect()));
    let hidden = places.linear(scope.at("cpb_mlp.0"), 512).relu();
    hidden.linear_with(scope.at("cpb_mlp.2"), outputs, false)
}
