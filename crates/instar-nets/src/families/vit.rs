//! The vision transformer (Dosovitskiy et al. 2021) and its close kin: DeiT, DINOv2 and the image
//! tower of OpenCLIP.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Cubic, Family, check_count, check_heads};
use crate::{
    Tensor,
    graph::{Conv, Scope, Value},
};

/// A vision transformer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vit {
    /// What sets it apart from the original.
    pub kind: VitKind,
    /// The side of a patch, in pixels.
    pub patch: usize,
    /// Patches along a side of the photos that the position table was learned for.
    pub grid: usize,
    /// The length of a token.
    pub width: usize,
    /// The number of blocks.
    pub depth: usize,
    /// Attention heads in a block.
    pub heads: usize,
    /// What layer normalisation adds to the variance.
    pub epsilon: f32,
}

/// The variants of the vision transformer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VitKind {
    /// ViT and DeiT.
    Plain,
    /// DeiT with a second token, which learned from a teacher.
    Distilled,
    /// Each branch is scaled before it is added.
    Dinov2,
    /// DINOv2 with four tokens of scratch space, which have no position.
    Dinov2Registers,
    /// Tokens are normalised first, and the result is projected to this width.
    Clip(usize),
}

const REGISTERS: usize = 4;

impl Family for Vit {
    fn check(&self, size: usize) -> Result<()> {
        let Self { patch, width, heads, .. } = *self;
        check_count("the patch size", patch, 32)?;
        check_count("the position grid", self.grid, 128)?;
        check_count("the width", width, 2048)?;
        check_count("the depth", self.depth, 64)?;
        check_heads(heads, width)?;
        if let VitKind::Clip(projection) = self.kind {
            check_count("the projection's width", projection, 2048)?;
        }
        ensure!(
            size.is_multiple_of(patch),
            "the input size must be a multiple of the {patch}-pixel patch: try {} rather than {size}",
            size.next_multiple_of(patch)
        );
        Ok(())
    }

    fn features<'g>(&self, scope: Scope<'g>, photo: Value<'g>) -> Vec<Value<'g>> {
        let block = |x, number: usize, kept| self.block(scope.at("blocks").at(number), x, kept);
        let tokens = self.embed(&scope, photo, self.patch);
        let before_last =
            (0..self.depth - 1).fold(tokens, |x, number| block(x, number, x.shape()[1]));
        // Where only the class token is read, the last block computes nothing else.
        let kept = if self.kind == VitKind::Distilled { tokens.shape()[1] } else { 1 };
        let last = block(before_last.mark_last_map(), self.depth - 1, kept);
        let norm = |x: Value<'g>| x.layer_norm(scope.at("norm"), self.epsilon);
        match self.kind {
            VitKind::Plain => vec![norm(last).flatten()],
            VitKind::Distilled => {
                let [class, distilled] = [0, 1].map(|token| norm(last.slice(1, token..token + 1)));
                vec![((class + distilled) * scope.constant(Tensor::vector([0.5]))).flatten()]
            }
            VitKind::Clip(width) => {
                vec![norm(last).flatten().matmul(scope.parameter("proj", &[self.width, width]))]
            }
            // The block before the last keeps fine detail that tells species apart.
            VitKind::Dinov2 | VitKind::Dinov2Registers => {
                vec![norm(last).flatten(), norm(before_last.slice(1, 0..1)).flatten()]
            }
        }
    }
}

impl Vit {
    /// `[batch, patches, 3 x width]`: patches taken every `step` pixels, as three blocks leave them.
    /// The last block is left out, since it mostly serves the class token.
    pub(super) fn patch_features<'g>(
        &self,
        scope: &Scope<'g>,
        photo: Value<'g>,
        step: usize,
    ) -> Value<'g> {
        let mut x = self.embed(scope, photo, step);
        let (tokens, mut taps) = (x.shape()[1], Vec::new());
        let patches = photo.shape()[2] / step * (photo.width() / step);
        for number in 0..self.depth - 1 {
            x = self.block(scope.at("blocks").at(number), x, tokens);
            if [2, 3, 4].map(|quarters| self.depth * quarters / 4).contains(&(number + 2)) {
                taps.push(
                    x.slice(1, tokens - patches..tokens).layer_norm(scope.at("norm"), self.epsilon),
                );
            }
        }
        Value::concat(&taps, 2)
    }

    /// A photo to `[batch, leading tokens + patches, width]`, with a patch every `step` pixels.
    fn embed<'g>(&self, scope: &Scope<'g>, photo: Value<'g>, step: usize) -> Value<'g> {
        let is_clip = matches!(self.kind, VitKind::Clip(_));
        let tokens = |name, count| scope.parameter(name, &[1, count, self.width]);
        let mut leading = vec![tokens("cls_token", 1)];
        match self.kind {
            VitKind::Distilled => leading.push(tokens("dist_token", 1)),
            VitKind::Dinov2Registers => leading.push(tokens("reg_token", REGISTERS)),
            _ => {}
        }
        let mut leading = Value::concat(&leading, 1);
        let count = leading.shape()[1];

        let placed = if self.kind == VitKind::Dinov2Registers { 0 } else { count };
        let table = tokens("pos_embed", placed + self.grid * self.grid);
        if placed > 0 {
            leading = leading + table.slice(1, 0..placed);
        }
        // transformers, where DINOv2 comes from, resizes plainly; timm and OpenCLIP antialias.
        let cubic = if self.kind == VitKind::Dinov2 { Cubic::Plain } else { Cubic::Antialiased };
        let grid = [photo.shape()[2] / step, photo.width() / step];
        let positions = cubic.resize(scope, table.slice(1, placed..table.shape()[1]), grid);

        // Padding and adding puts the leading tokens first without knowing the batch size.
        let patches = Conv::patches(self.width, self.patch).stride(step).bias(!is_clip);
        let patches = photo.conv(scope.at("patch_embed.proj"), patches).to_tokens();
        let x =
            patches.pad(&[[0, 0], [count, 0], [0, 0]]) + Value::concat(&[leading, positions], 1);
        if is_clip { x.layer_norm(scope.at("norm_pre"), self.epsilon) } else { x }
    }

    /// One block, which returns only its first `kept` tokens.
    fn block<'g>(&self, scope: Scope<'g>, x: Value<'g>, kept: usize) -> Value<'g> {
        let Self { width, heads, epsilon, .. } = *self;
        let scaled = |name: &str, branch: Value<'g>| match self.kind {
            VitKind::Dinov2 | VitKind::Dinov2Registers => {
                branch * scope.at(name).parameter("gamma", &[width])
            }
            _ => branch,
        };
        let [query, key, value] =
            x.layer_norm(scope.at("norm1"), epsilon).qkv(scope.at("attn.qkv"));
        let query = query.slice(1, 0..kept).split_heads(heads);
        let attended = query
            .attend(key.split_heads(heads), value.split_heads(heads), query.attention_scale())
            .join_heads()
            .linear(scope.at("attn.proj"), width);
        let x = x.slice(1, 0..kept) + scaled("ls1", attended);
        x + scaled("ls2", x.layer_norm(scope.at("norm2"), epsilon).mlp(scope.at("mlp"), 4 * width))
    }
}
