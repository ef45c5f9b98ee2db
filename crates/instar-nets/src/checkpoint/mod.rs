//! Published checkpoints: which there are, and how their files become [`Weights`].

mod names;
mod table;
pub mod ultralytics;

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use pytorch_reader::{DType, PytorchReader};
use safetensors::{Dtype, SafeTensors};
pub use table::{Backbone, HubFile};

use crate::{Tensor, Weights};

/// Reads a backbone's tensors from a checkpoint that timm, transformers, OpenCLIP or FasterViT
/// wrote, under timm's names. The checkpoint's own classifier and text tower are left out.
pub fn read(path: &Path) -> Result<Weights> {
    let tensors = read_file(path).and_then(names::standardise);
    tensors.with_context(|| format!("cannot read the checkpoint {}", path.display()))
}

fn read_file(path: &Path) -> Result<Weights> {
    let bytes = fs::read(path)?;
    // A safetensors file opens with its header's length and then the header, which is JSON.
    let tensors = if bytes.get(8) == Some(&b'{') { safetensors(&bytes)? } else { pytorch(path)? };
    for (name, tensor) in &tensors {
        let is_finite = tensor.values().iter().all(|value| value.is_finite());
        ensure!(is_finite || names::is_unneeded(name), "{name} holds NaN or infinity");
    }
    Ok(tensors)
}

/// Every tensor in the bytes of a safetensors file.
pub fn safetensors(bytes: &[u8]) -> Result<Weights> {
    let file = SafeTensors::deserialize(bytes).context("the file is cut off or damaged")?;
    file.iter().map(|(name, view)| named(name, view.dtype(), view.shape(), view.data())).collect()
}

/// The pickle in the file is parsed, never executed.
fn pytorch(path: &Path) -> Result<Weights> {
    let file = PytorchReader::new(path).context("it is neither safetensors nor a PyTorch file")?;
    let read = |(name, tensor): (&String, &pytorch_reader::Tensor)| {
        let dtype = match tensor.dtype() {
            DType::F64 => Dtype::F64,
            DType::F32 => Dtype::F32,
            DType::F16 => Dtype::F16,
            DType::BF16 => Dtype::BF16,
            DType::I64 => Dtype::I64,
            other => bail!("{name} holds numbers of type {other:?}"),
        };
        named(name, dtype, tensor.shape(), &tensor.read()?)
    };
    file.tensors().iter().filter(|(name, _)| !names::is_training_state(name)).map(read).collect()
}

fn named(name: &str, dtype: Dtype, shape: &[usize], bytes: &[u8]) -> Result<(String, Tensor)> {
    let tensor = Tensor::from_bytes(dtype, shape, bytes).with_context(|| format!("in {name}"))?;
    Ok((name.to_owned(), tensor))
}
