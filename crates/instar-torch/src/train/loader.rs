//! Photos decoded and augmented on every core, a little ahead of the device.

use std::{sync::mpsc, thread};

use anyhow::{Context, Result};
use instar_core::{Runtime, parallel::map_in_order, train::TrainOptions};
use instar_data::Pixels;
use rand::{RngExt, SeedableRng, distr::weighted::WeightedIndex, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use tch::Tensor;

use crate::{Hardware, convert};

pub struct Loader<'a> {
    pub options: &'a TrainOptions,
    pub runtime: &'a Runtime,
    pub hardware: Hardware,
    /// How often each training item is drawn, beside the others.
    pub odds: Vec<f64>,
}

/// Each use of chance has its own stream.
enum Chance {
    Order,
    View,
    Step,
}

impl Loader<'_> {
    /// Steps in an epoch. A last batch of one photo is left out, as batch norms need two.
    pub fn steps(&self) -> usize {
        (self.odds.len() - 1).div_ceil(self.options.recipe.batch)
    }

    /// Goes from this step to the end of its epoch. `make` gives the picture of a training item and
    /// its label, and `learn` gets each batch of them.
    pub fn train_from<Label: Send>(
        &self,
        first: usize,
        make: impl Fn(usize, &mut ChaCha8Rng) -> Result<(Pixels, Label)> + Sync,
        mut learn: impl FnMut(Tensor, Vec<Label>, &mut ChaCha8Rng) -> Result<()>,
    ) -> Result<()> {
        let (batch, steps) = (self.options.recipe.batch, self.steps());
        let order = self.order(first / steps)?.into_iter().take(steps * batch);
        let items = order.skip(first % steps * batch).zip(first * batch..);
        let make = |(item, number)| make(item, &mut self.chance(Chance::View, number));
        let mut step = first;
        self.load(items, make, |pixels, labels| {
            let mut random = self.chance(Chance::Step, step);
            step += 1;
            // For dropout. libtorch's generator cannot be saved, so it is seeded anew.
            tch::manual_seed(random.random_range(0..i64::MAX));
            learn(pixels, labels, &mut random)
        })
    }

    /// Hands `take` the pictures of these items, in order, a batch at a time.
    pub fn load<Item: Send, Label: Send>(
        &self,
        items: impl Iterator<Item = Item> + Send,
        make: impl Fn(Item) -> Result<(Pixels, Label)> + Sync,
        mut take: impl FnMut(Tensor, Vec<Label>) -> Result<()>,
    ) -> Result<()> {
        let (batch, device, make) = (self.options.recipe.batch, self.hardware.device, &make);
        let (ready, batches) = mpsc::sync_channel(1);
        // Gathering a batch takes as long as a step on a GPU, so it has its own thread.
        let gather = move || {
            let mut made = Vec::new();
            let send = |made: Vec<(Pixels, Label)>| {
                let (pictures, labels): (Vec<_>, Vec<_>) = made.into_iter().unzip();
                let batch = (convert::stacked(&pictures, device)?, labels);
                ready.send(batch).ok().context("the batch is no longer wanted")
            };
            map_in_order(self.runtime.threads, items, make, |item| {
                made.push(item?);
                if made.len() == batch { send(std::mem::take(&mut made)) } else { Ok(()) }
            })?;
            if made.is_empty() { Ok(()) } else { send(made) }
        };
        thread::scope(|scope| {
            let gathering = scope.spawn(gather);
            for (bytes, labels) in batches {
                take(convert::levels(&bytes, device)?, labels)?;
            }
            gathering.join().expect("gathering does not panic")
        })
    }

    /// Draws training items by their odds.
    pub fn draw(&self) -> Result<WeightedIndex<f64>> {
        Ok(WeightedIndex::new(&self.odds)?)
    }

    /// An epoch's items: each once or, if their odds differ, as many by [`Self::draw`].
    fn order(&self, epoch: usize) -> Result<Vec<usize>> {
        let (mut random, count) = (self.chance(Chance::Order, epoch), self.odds.len());
        if self.odds.iter().any(|&own| own != self.odds[0]) {
            return Ok(random.sample_iter(self.draw()?).take(count).collect());
        }
        let mut order = Vec::from_iter(0..count);
        order.shuffle(&mut random);
        Ok(order)
    }

    fn chance(&self, purpose: Chance, number: usize) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.options.syllabus.seed);
        random.set_stream((purpose as u64) << 56 | number as u64);
        random
    }
}
