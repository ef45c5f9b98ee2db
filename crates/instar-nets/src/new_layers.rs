//! First values for the layers that no published checkpoint has.

use anyhow::{Context, Result};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Classifier, Graph, Tensor, Weights, Yolo, graph::Node, passes::low_rank};

/// Pretrained weights, with a classifier, CBAM and low-rank updates added where the graph has them.
///
/// CBAM's two gates start at exactly a half and the norm before them four times as strong, so the
/// network computes what it did before, while the gates are where they learn fastest.
pub fn with_new_layers(graph: &Graph, mut weights: Weights, seed: u64) -> Result<Weights> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    for node in graph.parameters() {
        let name = node.name.as_str();
        let is_new = name.starts_with(Classifier::NAME)
            || name.contains(".cbam.")
            || low_rank::kernel_of(name).is_some();
        if !is_new || weights.contains_key(name) {
            continue;
        }
        let is_random = name.ends_with(low_rank::DOWN)
            || name.ends_with(".weight") && !name.contains(".fc2.") && !name.contains(".spatial.");
        let shape = &node.shape;
        let start = if is_random { faint(shape, &mut random) } else { filled(shape, 0.0) };
        weights.insert(name.into(), start);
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

/// The weights of a detector: those given, where they fit, and new ones for the rest.
pub fn with_new_detector_layers(graph: &Graph, mut given: Weights, seed: u64) -> Weights {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let is_trained = given.contains_key("model.0.conv.weight");
    let mut start = |name: &str, shape: &[usize]| match name.split('.').collect::<Vec<_>>()[..] {
        // Nearly every cell shows no insect; a head that starts out believing so has a calm start.
        [.., "cv3", _, "2", "bias"] => filled(shape, -6.0 - (shape[0] as f32).ln()),
        // Boxes start a few cells wide, near enough to small insects to be assigned to them.
        [.., "cv2", _, "2", "bias"] => {
            Tensor::vector((0..shape[0]).map(|bin| (bin % Yolo::BINS) as f32 * -0.35))
        }
        // A guide that joins a trained network starts out silent.
        ["guidance", "bn", "weight"] if is_trained => filled(shape, 0.0),
        [.., "bn", "weight" | "running_var"] => filled(shape, 1.0),
        [.., "bn", _] => filled(shape, 0.0),
        _ => faint(shape, &mut random),
    };
    let weight = |node: &Node| {
        let fitting = given.remove(&node.name).filter(|tensor| tensor.shape() == node.shape);
        (node.name.clone(), fitting.unwrap_or_else(|| start(&node.name, &node.shape)))
    };
    graph.parameters().map(weight).collect()
}

/// PyTorch's own start for a linear layer or a convolution.
fn faint(shape: &[usize], random: &mut impl Rng) -> Tensor {
    let reach = (shape[1..].iter().product::<usize>() as f32).sqrt().recip();
    let values = (0..shape.iter().product()).map(|_| reach * random.random_range(-1.0..1.0));
    Tensor::new(shape, values.collect())
}

fn filled(shape: &[usize], value: f32) -> Tensor {
    Tensor::new(shape, vec![value; shape.iter().product()])
}
