//! XCiT (El-Nouby et al. 2021), whose attention is between channels rather than between tokens.

use std::f32::consts::TAU;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Family, check_count, check_heads, windows::cells};
use crate::{
    Tensor,
    graph::{Conv, Scope, Value},
};

/// An XCiT with patches of 16 pixels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Xcit {
    /// The length of a token.
    pub width: usize,
    /// The number of blocks before the class token joins.
    pub depth: usize,
    /// Attention heads in a block.
    pub heads: usize,
}

const CLASS_BLOCKS: usize = 2;
/// The frequencies that encode a row or a column.
const FREQUENCIES: usize = 16;

impl Family for Xcit {
    fn check(&self, _size: usize) -> Result<()> {
        let width = self.width;
        check_count("the width", width, 2048)?;
        check_count("the depth", self.depth, 64)?;
        ensure!(width.is_multiple_of(8), "the width is {width}, but must be a multiple of 8");
        check_heads(self.heads, width)
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let patches = (0..self.depth)
            .fold(self.embed(&scope, photo), |x, block| {
                self.block(&scope.at("blocks").at(block), x)
            })
            .mark_last_map();
        // Padding and adding puts the class token first without knowing the batch size.
        let class = scope.parameter("cls_token", &[1, 1, self.width]);
        let mut x = patches.pad(&[[0, 0], [1, 0], [0, 0]])
            + class.pad(&[[0, 0], [0, patches.shape()[1]], [0, 0]]);
        for block in 0..CLASS_BLOCKS {
            let kept = if block + 1 < CLASS_BLOCKS { x.shape()[1] } else { 1 };
            x = self.class_block(&scope.at("cls_attn_blocks").at(block), x, kept);
        }
        vec![norm(&scope, "norm", x).flatten()]
    }
}

impl Xcit {
    /// A photo to `[batch, patches, width]`.
    fn embed<'g>(&self, scope: &Scope<'g>, photo: Value<'g>) -> Value<'g> {
        let map = (0..4).fold(photo, |x, step: usize| {
            let scope = scope.at("patch_embed.proj").at(2 * step);
            let x = if step == 0 { x } else { x.gelu() };
            let conv = Conv::new((self.width / 8) << step, 3).stride(2);
            x.conv(scope.at(0), conv).batch_norm(scope.at(1))
        });
        let positions = scope
            .constant(fourier_grid(map.width()))
            .to_map()
            .conv(scope.at("pos_embed.token_projection"), Conv::new(self.width, 1).bias(true));
        (map + positions).to_tokens()
    }

    fn block<'g>(&self, scope: &Scope<'g>, x: Value<'g>) -> Value<'g> {
        let attended = self.attend_to_channels(&scope.at("attn"), norm(scope, "norm1", x));
        let x = x + scaled(scope, "gamma1", attended);
        let mixed = self.mix_neighbours(&scope.at("local_mp"), norm(scope, "norm3", x));
        let x = x + scaled(scope, "gamma3", mixed);
        x + self.scaled_mlp(scope, norm(scope, "norm2", x))
    }

    /// Cross-covariance attention: ordinary attention, with channels and tokens swapped.
    fn attend_to_channels<'g>(&self, scope: &Scope<'g>, x: Value<'g>) -> Value<'g> {
        let [batch, tokens, width] = x.dims();
        let [query, key, value] = x.qkv(scope.at("qkv")).map(|part| {
            part.permute(&[0, 2, 1]).reshape(&[batch, self.heads, width / self.heads, tokens])
        });
        let query = query.unit_length() * scope.parameter("temperature", &[self.heads, 1, 1]);
        let attended = query.attend(key.unit_length(), value, 1.0).reshape(&[batch, width, tokens]);
        attended.permute(&[0, 2, 1]).linear(scope.at("proj"), width)
    }

    /// The paper's local patch interaction.
    fn mix_neighbours<'g>(&self, scope: &Scope<'g>, x: Value<'g>) -> Value<'g> {
        let conv = Conv::depthwise(self.width, 3).bias(true);
        let map = x.to_map().conv(scope.at("conv1"), conv).gelu().batch_norm(scope.at("bn"));
        map.conv(scope.at("conv2"), conv).to_tokens()
    }

    /// The class token attends to every token. Only the first `kept` are returned.
    fn class_block<'g>(&self, scope: &Scope<'g>, x: Value<'g>, kept: usize) -> Value<'g> {
        // In both branches the patches pass through unchanged, and so are added to themselves.
        let with_patches = |class, tokens: Value<'g>| match kept {
            1 => class,
            _ => Value::concat(&[class, tokens.slice(1, 1..kept)], 1),
        };
        let project = |name, x: Value<'g>| x.linear(scope.at("attn").at(name), self.width);
        let normed = norm(scope, "norm1", x);
        let [query, key, value] = [("q", normed.slice(1, 0..1)), ("k", normed), ("v", normed)]
            .map(|(name, tokens)| project(name, tokens).split_heads(self.heads));
        let class = project("proj", query.attend(key, value, query.attention_scale()).join_heads());
        let x = x.slice(1, 0..kept) + scaled(scope, "gamma1", with_patches(class, normed));
        let x = norm(scope, "norm2", x);
        x + with_patches(self.scaled_mlp(scope, x.slice(1, 0..1)), x)
    }

    fn scaled_mlp<'g>(&self, scope: &Scope<'g>, x: Value<'g>) -> Value<'g> {
        scaled(scope, "gamma2", x.mlp(scope.at("mlp"), 4 * self.width))
    }
}

fn norm<'g>(scope: &Scope<'g>, name: &str, x: Value<'g>) -> Value<'g> {
    x.layer_norm(scope.at(name), 1e-6)
}

fn scaled<'g>(scope: &Scope<'g>, name: &str, branch: Value<'g>) -> Value<'g> {
    branch * scope.parameter(name, &[branch.width()])
}

/// `[1, side x side, 4 x FREQUENCIES]`: sines and cosines of each cell's row, then of its column.
fn fourier_grid(side: usize) -> Tensor {
    let waves = cells(side).flatten().flat_map(|place| {
        let turn = TAU * (place + 1) as f32 / side as f32;
        (0..FREQUENCIES).flat_map(move |frequency| {
            let angle = turn / 10_000_f32.powf(frequency as f32 / FREQUENCIES as f32);
            [angle.sin(), angle.cos()]
        })
    });
    Tensor::new(&[1, side * side, 4 * FREQUENCIES], waves.collect())
}
