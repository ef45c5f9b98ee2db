//! The calls in unbound.cpp. Each takes many tensors, so that a GPU is asked once rather than for each.

use std::{
    borrow::Borrow,
    ffi::{CStr, c_char},
};

use anyhow::{Result, bail};
use instar_core::train::Method;
use tch::Tensor;
use torch_sys::C_tensor;

/// As `List` in unbound.cpp.
#[repr(C)]
struct List {
    tensors: *const *const C_tensor,
    count: usize,
}

unsafe extern "C" {
    fn instar_step(lists: *const List, method: i32, rate: f64, decay: f64) -> *const c_char;
    fn instar_clip(lists: *const List, most: f64) -> *const c_char;
    fn instar_lerp(lists: *const List, share: f64) -> *const c_char;
    fn instar_pin(lists: *const List) -> *const c_char;
    safe fn instar_cuda_has_bf16() -> bool;
}

/// One step of an optimiser, which clears the gradients. The lists are the weights, their gradients,
/// the two moments (SGD has one), and for each weight the step's number from 1.
pub fn step(lists: [&[&Tensor]; 5], method: Method, rate: f64, decay: f64) -> Result<()> {
    // SAFETY: it reads five lists.
    call(lists, |lists| unsafe { instar_step(lists, method as i32, rate, decay) })
}

/// Scales gradients down, if need be, so that together they are no longer than `most`.
pub fn clip(gradients: &[Tensor], most: f64) -> Result<()> {
    // SAFETY: it reads one list.
    call([gradients], |lists| unsafe { instar_clip(lists, most) })
}

/// Moves each of the first tensors a share of the way to its fellow in the second.
pub fn lerp(moved: &[&Tensor], towards: &[&Tensor], share: f64) -> Result<()> {
    // SAFETY: it reads two lists.
    call([moved, towards], |lists| unsafe { instar_lerp(lists, share) })
}

/// Moves a tensor to pinned memory. tch's own call makes libtorch print a warning each time.
pub fn pin(tensor: &Tensor) -> Result<()> {
    // SAFETY: it reads one list.
    call([&[tensor]], |lists| unsafe { instar_pin(lists) })
}

pub fn cuda_has_bf16() -> bool {
    instar_cuda_has_bf16()
}

fn call<const N: usize>(
    lists: [&[impl Borrow<Tensor>]; N],
    function: impl FnOnce(*const List) -> *const c_char,
) -> Result<()> {
    let _no_gradients = tch::no_grad_guard();
    let pointers = lists.map(|list| Vec::from_iter(list.iter().map(|one| one.borrow().as_ptr())));
    let lists = pointers.each_ref().map(|own| List { tensors: own.as_ptr(), count: own.len() });
    let error = function(lists.as_ptr());
    if !error.is_null() {
        // SAFETY: an error is a C string that lasts until the next call.
        bail!("{}", unsafe { CStr::from_ptr(error) }.to_string_lossy());
    }
    Ok(())
}
