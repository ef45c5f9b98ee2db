//! Between our tensors and libtorch's.

use std::{mem::MaybeUninit, slice};

use anyhow::Result;
use instar_data::Pixels;
use instar_nets::signed;
use tch::{Device, Kind, Tensor};

use crate::unbound;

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

/// One photo's RGB bytes as floats from 0 to 255, in the shape of a graph's input.
pub fn pixels(rgb: &[u8], shape: &[usize], device: Device) -> Result<Tensor> {
    levels(&Tensor::f_from_slice(rgb)?.f_view(signed(shape).as_slice())?, device)
}

/// Pictures of one size as bytes, `[photos, height, width, 3]`, ready for [`levels`].
pub fn stacked(pictures: &[Pixels], device: Device) -> Result<Tensor> {
    let shape = [pictures.len(), pictures[0].height as usize, pictures[0].width as usize, 3];
    // Filling it first would start a team of threads for the loader, and OpenMP's other team would
    // then sleep between operators rather than spin.
    let batch = Tensor::f_empty(signed(&shape), (Kind::Uint8, Device::Cpu))?;
    // SAFETY: the tensor is new, contiguous and of bytes, and outlives the slice.
    let bytes: &mut [MaybeUninit<u8>] =
        unsafe { slice::from_raw_parts_mut(batch.data_ptr().cast(), batch.numel()) };
    for (place, picture) in bytes.chunks_mut(batch.numel() / pictures.len()).zip(pictures) {
        place.write_copy_of_slice(&picture.rgb);
    }
    staged(batch, device)
}

/// Bytes as floats on this device.
pub fn levels(bytes: &Tensor, device: Device) -> Result<Tensor> {
    Ok(sent(bytes, device)?.f_to_kind(Kind::Float)?)
}

pub fn floats(values: &[f32], device: Device) -> Result<Tensor> {
    sent(&staged(Tensor::f_from_slice(values)?, device)?, device)
}

pub fn integers(values: &[usize], device: Device) -> Result<Tensor> {
    sent(&staged(Tensor::f_from_slice(&signed(values))?, device)?, device)
}

/// From pinned memory, a copy to a GPU need not wait for the work that is queued there.
fn staged(tensor: Tensor, device: Device) -> Result<Tensor> {
    if device.is_cuda() {
        unbound::pin(&tensor)?;
    }
    Ok(tensor)
}

fn sent(tensor: &Tensor, device: Device) -> Result<Tensor> {
    Ok(tensor.f_to_device_(device, tensor.f_kind()?, device.is_cuda(), false)?)
}
