//! Soft targets, and the loss against them.

use anyhow::Result;
use tch::{Kind, Tensor};

/// L&I-Net's smoothing: `1 - smoothing` on the true class, and the rest shared by the *other*
/// classes. PyTorch's own shares it among all of them.
pub fn smoothed(truths: &Tensor, classes: usize, smoothing: f64) -> Result<Tensor> {
    let other = smoothing / (classes - 1) as f64;
    Ok(truths.f_one_hot(classes as i64)?.f_to_kind(Kind::Float)? * (1.0 - smoothing - other)
        + other)
}

/// Mixup: `share` of each row, and the rest from the row before it. Batches come shuffled.
pub fn mixed(rows: &Tensor, share: f64) -> Result<Tensor> {
    Ok(rows.f_roll([1], [0])?.f_lerp(rows, share)?)
}

/// The cross-entropy, summed over the photos.
pub fn cross_entropy(logits: &Tensor, targets: &Tensor) -> Result<Tensor> {
    Ok(logits.f_log_softmax(1, None)?.f_mul(targets)?.f_sum(None)?.f_neg()?)
}
