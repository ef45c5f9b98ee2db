//! Between our tensors and libtorch's.

use anyhow::Result;
use tch::{Device, Kind, Tensor};

/// A copy on this device.
pub fn to_torch(tensor: &instar_nets::Tensor, device: Device) -> Result<Tensor> {
    Ok(Tensor::f_from_slice(tensor.values())?
        .f_view(signed(tensor.shape()).as_slice())?
        .f_to_device(device)?)
}

/// A copy in this program's own memory.
pub fn from_torch(tensor: &Tensor) -> Result<instar_nets::Tensor> {
    let shape: Vec<usize> = tensor.size().into_iter().map(|length| length as usize).collect();
    let mut values = vec![0.0_f32; tensor.numel()];
    tensor.f_detach()?.f_to_kind(Kind::Float)?.f_copy_data(&mut values, tensor.numel())?;
    Ok(instar_nets::Tensor::new(&shape, values))
}

/// Square RGB views as floats from 0 to 255, `[photos, size, size, 3]`.
pub fn pixels(rgb: &[u8], size: usize, device: Device) -> Result<Tensor> {
    let size = size as i64;
    Ok(Tensor::f_from_slice(rgb)?
        .f_view([-1, size, size, 3])?
        .f_to_device(device)?
        .f_to_kind(Kind::Float)?)
}

pub fn signed(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}
