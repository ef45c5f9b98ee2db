//! Arrays of numbers, and how files store them.

use std::{collections::BTreeMap, fmt, sync::Arc};

use anyhow::{Result, bail, ensure};
use half::{bf16, f16, slice::HalfFloatSliceExt};
use safetensors::Dtype;

/// Tensors by name.
pub type Weights = BTreeMap<String, Tensor>;

/// An immutable row-major array. Clones share their numbers.
#[derive(Clone, PartialEq)]
pub struct Tensor {
    shape: Vec<usize>,
    values: Arc<Vec<f32>>,
}

/// How many bits a number takes in a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// 32-bit floats: exact.
    Full,
    /// 16-bit floats: three decimal digits, half the size.
    Half,
}

impl Tensor {
    /// # Panics
    /// If the values do not fill the shape.
    pub fn new(shape: &[usize], values: Vec<f32>) -> Self {
        assert_eq!(shape.iter().product::<usize>(), values.len(), "values must fill {shape:?}");
        Self { shape: shape.to_vec(), values: Arc::new(values) }
    }

    /// A tensor of one axis.
    pub fn vector(values: impl IntoIterator<Item = f32>) -> Self {
        let values: Vec<f32> = values.into_iter().collect();
        Self::new(&[values.len()], values)
    }

    /// Reads little-endian floats of any usual width.
    pub fn from_bytes(dtype: Dtype, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        fn read<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
            bytes.as_chunks().0.iter().map(|&chunk| number(chunk)).collect()
        }
        let values = match dtype {
            Dtype::F64 => read(bytes, |b| f64::from_le_bytes(b) as f32),
            Dtype::F32 => read(bytes, f32::from_le_bytes),
            Dtype::F16 => {
                Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f16::from_le_bytes))
                    .to_f32_vec()
            }
            Dtype::BF16 => read(bytes, |b| bf16::from_le_bytes(b).to_f32()),
            Dtype::I64 => read(bytes, |b| i64::from_le_bytes(b) as f32),
            other => bail!("numbers of type {other} are not supported"),
        };
        ensure!(values.len() == shape.iter().product::<usize>(), "its bytes do not fill {shape:?}");
        Ok(Self::new(shape, values))
    }

    /// The numbers as little-endian floats.
    pub fn to_bytes(&self, storage: Storage) -> Vec<u8> {
        let values = self.values.iter();
        match storage {
            Storage::Full => values.flat_map(|value| value.to_le_bytes()).collect(),
            Storage::Half => values.flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect(),
        }
    }

    /// The numbers as they would come back from a file.
    pub fn rounded(&self, storage: Storage) -> Self {
        match storage {
            Storage::Full => self.clone(),
            Storage::Half => self.map_rows(|_, value| f16::from_f32(value).to_f32()),
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Every number, with the last axis running fastest.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The slices along the first axis.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.shape.iter().skip(1).product::<usize>().max(1))
    }

    /// Applies `change(row, value)` to every number.
    pub fn map_rows(&self, change: impl Fn(usize, f32) -> f32) -> Self {
        let mut values = Vec::with_capacity(self.values.len());
        for (index, row) in self.rows().enumerate() {
            values.extend(row.iter().map(|&value| change(index, value)));
        }
        Self::new(&self.shape, values)
    }

    /// The same numbers under another shape.
    ///
    /// # Panics
    /// If the shape holds another count of numbers.
    pub fn reshaped(&self, shape: &[usize]) -> Self {
        assert_eq!(
            shape.iter().product::<usize>(),
            self.values.len(),
            "values must fill {shape:?}"
        );
        Self { shape: shape.to_vec(), values: self.values.clone() }
    }
}

/// Lengths or places, as ONNX and libtorch take them.
pub fn signed(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}

impl Storage {
    /// The name of this width in a safetensors file.
    pub fn dtype(self) -> Dtype {
        match self {
            Self::Full => Dtype::F32,
            Self::Half => Dtype::F16,
        }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor{:?}", self.shape)
    }
}
