//! Attention within windows of a square of tokens, as MaxViT and FasterViT use it.

use anyhow::{Result, ensure};

use crate::graph::{Scope, Value};

/// Which tokens share a window.
#[derive(Clone, Copy)]
pub enum Partition {
    /// Neighbours.
    Block,
    /// Tokens spread evenly over the whole square.
    Grid,
}

impl Partition {
    /// `[batch, side x side, width]` to `[batch x windows, window x window, width]`.
    pub fn split(self, tokens: Value<'_>, window: usize) -> Value<'_> {
        let [batch, count, width] = tokens.dims();
        let across = count.isqrt() / window;
        let ([outer, inner], axes) = match self {
            Self::Block => ([across, window], [0, 1, 3, 2, 4, 5]),
            Self::Grid => ([window, across], [0, 2, 4, 1, 3, 5]),
        };
        let windows = tokens.reshape(&[batch, outer, inner, outer, inner, width]).permute(&axes);
        windows.reshape(&[batch * across * across, window * window, width])
    }

    /// Undoes [`Self::split`].
    pub fn join(self, windows: Value<'_>) -> Value<'_> {
        let [count, tokens, width] = windows.dims();
        let (across, window) = (count.isqrt(), tokens.isqrt());
        let axes = match self {
            Self::Block => [0, 1, 3, 2, 4, 5],
            Self::Grid => [0, 3, 1, 4, 2, 5],
        };
        let square = windows.reshape(&[1, across, across, window, window, width]).permute(&axes);
        square.reshape(&[1, count * tokens, width])
    }
}

/// Refuses a size whose last map, 32 times smaller, would not be whole windows.
pub fn check_size(size: usize, window: usize) -> Result<()> {
    let step = 32 * window;
    ensure!(
        size.is_multiple_of(step),
        "the input size is {size}, but must be a multiple of {step} to fill whole windows"
    );
    Ok(())
}

/// The row and column of each cell of a square, in reading order.
pub fn cells(side: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..side * side).map(move |cell| [cell / side, cell % side])
}

/// A table `[offsets, heads]` spread over the pairs of a window, `[1, heads, tokens, tokens]`.
/// Its rows are a square of side `2 x window - 1`; pair (a, b) reads that of a's place less b's.
pub fn bias_of_pairs(table: Value<'_>, window: usize) -> Value<'_> {
    let offset = |a: usize, b: usize| a + window - 1 - b;
    let rows = cells(window).flat_map(|a| {
        cells(window).map(move |b| offset(a[0], b[0]) * (2 * window - 1) + offset(a[1], b[1]))
    });
    let tokens = window * window;
    table.gather(rows.collect()).permute(&[1, 0]).reshape(&[1, table.width(), tokens, tokens])
}

/// Self-attention with a bias `[1, heads, queries, keys]`, through the layers `qkv` and `proj`.
pub fn biased_attention<'g>(scope: &Scope<'g>, x: Value<'g>, bias: Value<'g>) -> Value<'g> {
    let [query, key, value] = x.qkv(scope.at("qkv")).map(|part| part.split_heads(bias.shape()[1]));
    let attended = query.attend_with(key, value, query.attention_scale(), Some(bias));
    attended.join_heads().linear(scope.at("proj"), x.width())
}
