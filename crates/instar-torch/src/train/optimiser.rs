//! AdamW, Adam and SGD, on libtorch's one-pass kernels.

use anyhow::{Result, ensure};
use instar_core::train::Method;
use tch::{Kind, Tensor};

use crate::unbound;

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
    /// The longest that all gradients together may be; 0 for no limit.
    clip: f64,
    pub slots: Vec<Slot>,
}

impl Optimiser {
    pub fn new(method: Method, clip: f64) -> Self {
        Self { method, clip, slots: Vec::new() }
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
        let mut gradients = Vec::new();
        for slot in &self.slots {
            gradients.push(slot.weight.f_grad()?);
            ensure!(gradients.last().is_some_and(Tensor::defined), "{} got no gradient", slot.name);
        }
        if self.clip > 0.0 {
            unbound::clip(&gradients, self.clip)?;
        }
        let number =
            Tensor::f_full([0_i64; 0], (number + 1) as f64, (Kind::Float, gradients[0].device()))?;
        let mut gradients = gradients.iter();
        for group in self.slots.chunk_by(|a, b| (a.rate, a.decay) == (b.rate, b.decay)) {
            let weights = Vec::from_iter(group.iter().map(|slot| &slot.weight));
            let gradients = Vec::from_iter(gradients.by_ref().take(group.len()));
            let [means, squares] = [0, 1].map(|order| {
                Vec::from_iter(group.iter().filter_map(|slot| slot.moments.get(order)))
            });
            let lists = [&weights[..], &gradients, &means, &squares, &vec![&number; group.len()]];
            unbound::step(lists, self.method, rate * group[0].rate, group[0].decay)?;
        }
        Ok(())
    }
}
