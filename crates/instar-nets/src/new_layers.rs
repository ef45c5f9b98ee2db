//! First values for the layers that no published checkpoint has.

use anyhow::{Context, Result};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Classifier, Graph, Tensor, Weights};

/// Pretrained weights, with a classifier and CBAM added where the graph has them.
///
/// CBAM's two gates start at exactly a half and the norm before them four times as strong, so the
/// network computes what it did before, while the gates are where they learn fastest.
pub fn with_new_layers(graph: &Graph, mut weights: Weights, seed: u64) -> Result<Weights> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    for node in graph.parameters() {
        let name = node.name.as_str();
        let is_new = name.starts_with(Classifier::NAME) || name.contains(".cbam.");
        if !is_new || weights.contains_key(name) {
            continue;
        }
        let is_random =
            name.ends_with(".weight") && !name.contains(".fc2.") && !name.contains(".spatial.");
        // PyTorch's own start for a linear layer.
        let reach = if is_random { (node.shape[1] as f32).sqrt().recip() } else { 0.0 };
        let values =
            (0..node.shape.iter().product()).map(|_| reach * random.random_range(-1.0..1.0));
        weights.insert(name.into(), Tensor::new(&node.shape, values.collect()));
        if let Some(block) = name.strip_suffix(".cbam.spatial.weight") {
            let norm =
                if weights.contains_key(&format!("{block}.bn3.weight")) { "bn3" } else { "bn2" };
            for name in ["weight", "bias"].map(|part| format!("{block}.{norm}.{part}")) {
                let tensor =
                    weights.get_mut(&name).with_context(|| format!("{name} is missing"))?;
                *tensor = tensor.map_rows(|_, value| 4.0 * value);
            }
        }
    }
    graph.clone().bind(&weights)?;
    Ok(weights)
}
