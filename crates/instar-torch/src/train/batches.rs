//! Photos decoded and augmented on every core, a little ahead of the device.

use anyhow::{Context, Result};
use instar_core::{
    Runtime,
    parallel::map_in_order,
    train::{Job, Subject},
};
use instar_data::{Augmentation, Photo};
use rand::{Rng, SeedableRng, distr::weighted::WeightedIndex, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rand_distr::Beta;
use tch::Tensor;

use super::loss::{mixed, smoothed};
use crate::{Hardware, convert};

type Lesson = (Subject, usize);

pub struct Batches<'a> {
    pub job: &'a Job<'a>,
    pub runtime: &'a Runtime,
    hardware: Hardware,
}

/// Each use of chance has its own stream.
enum Chance {
    Order,
    View,
    Step,
}

impl<'a> Batches<'a> {
    pub fn new(job: &'a Job, hardware: Hardware, runtime: &'a Runtime) -> Self {
        Self { job, runtime, hardware }
    }

    /// Steps in an epoch. A last batch of one photo is left out, as batch norms need two.
    pub fn steps(&self) -> usize {
        (self.job.train.len() - 1).div_ceil(self.job.options.recipe.batch)
    }

    pub fn class_count(&self) -> usize {
        self.job.graph[self.job.graph.outputs[0]].shape[1]
    }

    pub fn classes<'l>(&self, lessons: impl IntoIterator<Item = &'l Lesson>) -> Result<Tensor> {
        let classes: Vec<i64> = lessons.into_iter().map(|&(_, class)| class as i64).collect();
        Ok(Tensor::f_from_slice(&classes)?.f_to_device(self.hardware.device)?)
    }

    /// Hands `learn` the pixels and targets of each step from this one to the end of its epoch.
    pub fn train_from(
        &self,
        first: usize,
        mut learn: impl FnMut(&Tensor, &Tensor) -> Result<()>,
    ) -> Result<()> {
        let (recipe, steps) = (&self.job.options.recipe, self.steps());
        let mut order = self.order(first / steps)?;
        order.truncate(steps * recipe.batch);
        let augmentation = Augmentation {
            flip: recipe.flip,
            crop: recipe.crop,
            rotation: recipe.rotation,
            colour: [recipe.brightness, recipe.contrast, recipe.saturation],
        };
        let mut step = first;
        self.load(
            &order[first % steps * recipe.batch..],
            augmentation,
            first * recipe.batch,
            |lessons, pixels| {
                let mut random = chance(self.job.options.seed, Chance::Step, step);
                step += 1;
                // For dropout. libtorch's generator cannot be saved, so it is seeded anew.
                tch::manual_seed(random.random_range(0..i64::MAX));
                let targets = smoothed(
                    &self.classes(lessons.iter().copied())?,
                    self.class_count(),
                    recipe.label_smoothing,
                )?;
                if recipe.mixup == 0.0 {
                    return learn(&pixels, &targets);
                }
                let share = random.sample(Beta::new(recipe.mixup, recipe.mixup)?);
                learn(&mixed(&pixels, share)?, &mixed(&targets, share)?)
            },
        )
    }

    /// What `compute` makes of each batch of these photos, in order and unchanged.
    pub fn plain<'l>(
        &self,
        lessons: impl IntoIterator<Item = &'l Lesson>,
        compute: impl Fn(&Tensor) -> Result<Tensor>,
    ) -> Result<Vec<Tensor>> {
        let mut results = Vec::new();
        self.load(&Vec::from_iter(lessons), Augmentation::NONE, 0, |_, pixels| {
            compute(&pixels).map(|result| results.push(result))
        })?;
        Ok(results)
    }

    /// An epoch's photos: each once or, with `balance`, drawn so that rare classes come up more.
    fn order(&self, epoch: usize) -> Result<Vec<&'a Lesson>> {
        let (train, balance) = (self.job.train, self.job.options.recipe.balance);
        let mut random = chance(self.job.options.seed, Chance::Order, epoch);
        if balance == 0.0 {
            let mut order = Vec::from_iter(train);
            order.shuffle(&mut random);
            return Ok(order);
        }
        let mut counts = vec![0.0_f64; self.class_count()];
        train.iter().for_each(|&(_, class)| counts[class] += 1.0);
        let odds =
            WeightedIndex::new(train.iter().map(|&(_, class)| counts[class].powf(-balance)))?;
        Ok(random.sample_iter(odds).take(train.len()).map(|place| &train[place]).collect())
    }

    fn load(
        &self,
        lessons: &[&Lesson],
        augmentation: Augmentation,
        first_view: usize,
        mut take: impl FnMut(&[&Lesson], Tensor) -> Result<()>,
    ) -> Result<()> {
        let (seed, size, batch) =
            (self.job.options.seed, self.job.options.recipe.size, self.job.options.recipe.batch);
        let view = |(number, (subject, _)): (usize, &&Lesson)| {
            let mut random = chance(seed, Chance::View, first_view + number);
            Photo::open(&subject.path)
                .and_then(|photo| {
                    augmentation.view(&photo, subject.region, size as u32, &mut random)
                })
                .with_context(|| format!("{} can no longer be read", subject.path.display()))
        };
        let (mut batches, mut rgb) = (lessons.chunks(batch).peekable(), Vec::new());
        map_in_order(self.runtime.threads, lessons.iter().enumerate(), view, |view| {
            rgb.extend(view?.rgb);
            match batches.next_if(|batch| rgb.len() == batch.len() * size * size * 3) {
                Some(batch) => take(
                    batch,
                    convert::pixels(&std::mem::take(&mut rgb), size, self.hardware.device)?,
                ),
                None => Ok(()),
            }
        })
    }
}

fn chance(seed: u64, purpose: Chance, number: usize) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream((purpose as u64) << 56 | number as u64);
    random
}
