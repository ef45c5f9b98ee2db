//! Other packages' tensor names, turned into timm's.

use anyhow::{Context, Result, ensure};

use crate::{Tensor, Weights};

/// What training scripts put before every name, outermost first.
const WRAPPERS: [&str; 6] = ["state_dict.", "model.", "module.", "_orig_mod.", "vit.", "dinov2."];

/// What is not part of the backbone, or is not used by it.
const UNNEEDED: [&str; 8] = [
    "head.weight",
    "head.bias",
    "head.fc.",
    "head_dist.",
    "fc.",
    "classifier.",
    "pooler.",
    "embeddings.mask_token",
];

/// The ends of the names of counters, of tables that the families compute, and of FasterViT's
/// second name for `global_tokenizer.pos_embed`.
const REDUNDANT: [&str; 6] = [
    "num_batches_tracked",
    ".relative_bias",
    ".relative_coords_table",
    ".relative_position_index",
    ".to_global_feature.pos.weight",
    ".to_global_feature.pos.bias",
];

const FROM_TRANSFORMERS: [(&str, &str); 13] = [
    ("embeddings.cls_token", "cls_token"),
    ("embeddings.position_embeddings", "pos_embed"),
    ("embeddings.patch_embeddings.projection", "patch_embed.proj"),
    ("encoder.layer.", "blocks."),
    ("attention.attention.", "attn."),
    ("attention.output.dense", "attn.proj"),
    ("intermediate.dense", "mlp.fc1"),
    ("output.dense", "mlp.fc2"),
    ("layer_scale", "ls"),
    ("lambda1", "gamma"),
    ("layernorm_before", "norm1"),
    ("layernorm_after", "norm2"),
    ("layernorm.", "norm."),
];

const FROM_OPEN_CLIP: [(&str, &str); 12] = [
    ("visual.", ""),
    ("class_embedding", "cls_token"),
    ("positional_embedding", "pos_embed"),
    ("conv1", "patch_embed.proj"),
    ("transformer.resblocks", "blocks"),
    ("in_proj_", "qkv."),
    ("out_proj", "proj"),
    ("c_fc", "fc1"),
    ("c_proj", "fc2"),
    ("ln_pre", "norm_pre"),
    ("ln_post", "norm"),
    ("ln_", "norm"),
];

pub fn is_unneeded(name: &str) -> bool {
    REDUNDANT.iter().any(|end| name.ends_with(end))
        || UNNEEDED.iter().any(|start| name.starts_with(start))
}

/// What a training script saves beside the weights.
pub fn is_training_state(name: &str) -> bool {
    ["optimizer", "state_dict_ema.", "amp_scaler"].iter().any(|start| name.starts_with(start))
}

pub fn standardise(mut weights: Weights) -> Result<Weights> {
    for wrapper in WRAPPERS {
        weights = renamed(weights, |name| name.strip_prefix(wrapper).unwrap_or(name).to_owned());
    }
    weights.retain(|name, _| !is_unneeded(name));
    if weights.contains_key("embeddings.cls_token") {
        from_transformers(weights)
    } else if weights.contains_key("visual.class_embedding") {
        Ok(from_open_clip(weights))
    } else {
        Ok(weights)
    }
}

fn from_transformers(weights: Weights) -> Result<Weights> {
    let mut weights = renamed(weights, |name| replaced(name, &FROM_TRANSFORMERS));
    let queries: Vec<_> = weights.keys().filter(|name| name.contains(".query.")).cloned().collect();
    for query in queries {
        let mut shape = weights[&query].shape().to_vec();
        let mut values = Vec::new();
        for name in ["query", "key", "value"].map(|part| query.replace("query", part)) {
            let part = weights.remove(&name).with_context(|| format!("{name} is missing"))?;
            ensure!(part.shape() == shape && !shape.is_empty(), "{name} is misshapen");
            values.extend(part.values());
        }
        shape[0] *= 3;
        weights.insert(query.replace("query", "qkv"), Tensor::new(&shape, values));
    }
    Ok(weights)
}

fn from_open_clip(mut weights: Weights) -> Weights {
    weights.retain(|name, _| name.starts_with("visual."));
    let mut weights = renamed(weights, |name| replaced(name, &FROM_OPEN_CLIP));
    for (name, new_axes) in [("cls_token", &[1, 1][..]), ("pos_embed", &[1])] {
        if let Some(tensor) = weights.get_mut(name) {
            *tensor = tensor.reshaped(&[new_axes, tensor.shape()].concat());
        }
    }
    weights
}

fn renamed(weights: Weights, rename: impl Fn(&str) -> String) -> Weights {
    weights.into_iter().map(|(name, tensor)| (rename(&name), tensor)).collect()
}

fn replaced(name: &str, replacements: &[(&str, &str)]) -> String {
    replacements.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to))
}
