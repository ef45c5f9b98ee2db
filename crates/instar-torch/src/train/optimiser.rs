//! AdamW, Adam and SGD, on libtorch's one-pass kernels.

use std::ffi::{CStr, c_char};

use anyhow::{Result, bail};
use instar_core::train::Method;
use tch::Tensor;
use torch_sys::C_tensor;

/// A parameter that learns, and what the optimiser remembers of it.
pub struct Slot {
    pub name: String,
    pub weight: Tensor,
    /// The running mean of its gradient and, except for SGD, of the gradient's square.
    pub moments: Vec<Tensor>,
    rate: f64,
    decay: f64,
}

pub struct Optimiser {
    method: Method,
    pub slots: Vec<Slot>,
}

/// As `Step` in unbound.cpp.
#[repr(C)]
struct Fused {
    count: usize,
    weights: *const *const C_tensor,
    gradients: *const *const C_tensor,
    means: *const *const C_tensor,
    squares: *const *const C_tensor,
    number: *const C_tensor,
    rate: f64,
    decay: f64,
    method: i32,
}

unsafe extern "C" {
    fn instar_fused_step(step: *const Fused) -> *const c_char;
}

impl Optimiser {
    pub fn new(method: Method) -> Self {
        Self { method, slots: Vec::new() }
    }

    pub fn add(&mut self, name: &str, weight: &Tensor, rate: f64, decay: f64) -> Result<()> {
        let count = if self.method == Method::Sgd { 1 } else { 2 };
        let moments = (0..count).map(|_| weight.f_zeros_like()).collect::<Result<_, _>>()?;
        let slot = Slot {
            name: name.into(),
            weight: weight.f_set_requires_grad(true)?,
            moments,
            rate,
            decay,
        };
        // Slots that share their settings stay together, and take one call a step.
        let place = self.slots.partition_point(|other| (other.rate, other.decay) <= (rate, decay));
        self.slots.insert(place, slot);
        Ok(())
    }

    /// Moves the weights by their gradients, which it then clears. Steps are numbered from 0.
    pub fn step(&self, number: usize, rate: f64) -> Result<()> {
        let _no_gradients = tch::no_grad_guard();
        let number =
            Tensor::from((number + 1) as f32).f_to_device(self.slots[0].weight.device())?;
        for group in self.slots.chunk_by(|a, b| (a.rate, a.decay) == (b.rate, b.decay)) {
            let mut gradients = Vec::new();
            for slot in group {
                let gradient = slot.weight.f_grad()?;
                anyhow::ensure!(gradient.defined(), "{} got no gradient", slot.name);
                gradients.push(gradient);
            }
            let pointers = |part: fn(&Slot) -> Option<&Tensor>| {
                group.iter().filter_map(part).map(Tensor::as_ptr).collect::<Vec<_>>()
            };
            let [weights, means, squares] = [
                pointers(|s| Some(&s.weight)),
                pointers(|s| s.moments.first()),
                pointers(|s| s.moments.get(1)),
            ];
            let gradient_pointers: Vec<_> = gradients.iter().map(Tensor::as_ptr).collect();
            let step = Fused {
                count: group.len(),
                weights: weights.as_ptr(),
                gradients: gradient_pointers.as_ptr(),
                means: means.as_ptr(),
                squares: squares.as_ptr(),
                number: number.as_ptr(),
                rate: rate * group[0].rate,
                decay: group[0].decay,
                method: match self.method {
                    Method::AdamW => 0,
                    Method::Adam => 1,
                    Method::Sgd => 2,
                },
            };
            // SAFETY: each list that the method reads has `count` live tensors; an error is a C string.
            if let Some(error) = unsafe {
                instar_fused_step(&raw const step).as_ref().map(|text| CStr::from_ptr(text))
            } {
                bail!("{}", error.to_string_lossy());
            }
        }
        Ok(())
    }
}
