//! The training loop.
//!
//! Everything random is drawn from the seed and the step's number, so a run that goes on from a
//! checkpoint ends with the same weights as one that was never stopped.

mod checkpoint;
pub mod classify;
pub mod detect;
mod interrupt;
mod learner;
mod loader;
mod optimiser;
mod roles;

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use checkpoint::State;
use classify::Classify;
use detect::Detect;
use instar_core::{
    Runtime, Unit,
    train::{Course, Epoch, Job, Trained},
};
pub use learner::{Learner, Loss};
use loader::Loader;
use tch::Tensor;

use crate::{Hardware, from_torch};

/// Takes a step on a batch.
type Learn<'a> = dyn FnMut(&Tensor, &Loss) -> Result<()> + 'a;
/// The network's outputs for a batch.
type Answer<'a> = dyn Fn(&Tensor) -> Result<Vec<Tensor>> + 'a;

/// What differs between training a classifier and a detector.
trait Task {
    fn loader(&self) -> &Loader<'_>;

    /// Sets up the weights before the first step.
    fn prepare(&self, _learner: &Learner) -> Result<()> {
        Ok(())
    }

    /// Has `learn` take each step from this one to the end of its epoch.
    fn train_from(&self, step: usize, learn: &mut Learn) -> Result<()>;

    /// The loss and the score on the validation photos, as far as there are any.
    fn validate(&self, answer: &Answer) -> Result<[Option<f64>; 2]>;
}

/// Reading the loss waits for a GPU to catch up, so it is done only this often.
const STEPS_BETWEEN_CHECKS: usize = 8;

pub(crate) fn run(mut job: Job, hardware: Hardware, runtime: &Runtime) -> Result<Trained> {
    keep_freed_memory();
    tch::set_num_threads(runtime.threads as i32);
    tch::Cuda::cudnn_set_benchmark(true);
    runtime.progress.note(&format!("training with {hardware}"));
    let recipe = &job.options.recipe;
    let mut learner =
        Learner::new(job.graph.clone(), std::mem::take(&mut job.start), recipe, hardware)?;
    let loader = Loader { options: job.options, runtime, hardware, odds: job.odds() };
    let task: &dyn Task = match job.course {
        Course::Classify { settings, train, val, aims } => {
            &Classify { loader, settings, graph: &job.graph, train, val, aims }
        }
        Course::Detect { settings, train, val } => &Detect::new(loader, settings, train, val),
    };
    let steps = task.loader().steps();
    let state = match checkpoint::load(&job, &mut learner)? {
        Some(state) => {
            runtime.progress.note(&format!("going on in epoch {}", state.step / steps + 1));
            state
        }
        None => task.prepare(&learner).map(|()| State::default())?,
    };

    let mut run = Run { job: &job, runtime, learner, task, state };
    let _catch = interrupt::Catch::new()?;
    let photos_at = |step: usize| (step * recipe.batch) as u64;
    runtime.progress.begin(
        "training",
        Unit::Photos,
        photos_at(run.state.step),
        photos_at(recipe.epochs * steps),
    );
    while !run.is_done() {
        run.epoch()?;
    }
    runtime.progress.end();
    run.finish()
}

/// Every step frees and takes again the same large blocks. By default glibc hands them back to the
/// system, and then pays a page fault for each page of each.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
    }
}

struct Run<'a> {
    job: &'a Job<'a>,
    runtime: &'a Runtime,
    learner: Learner,
    task: &'a dyn Task,
    state: State,
}

impl Run<'_> {
    fn is_done(&self) -> bool {
        let (recipe, epochs) = (&self.job.options.recipe, self.state.history.len());
        epochs >= recipe.epochs
            || (recipe.patience > 0 && epochs - self.state.best_epoch >= recipe.patience)
    }

    fn epoch(&mut self) -> Result<()> {
        let Self { job, runtime, learner, task, state } = self;
        let (recipe, steps) = (&job.options.recipe, task.loader().steps());
        let (started, mut photos, mut losses) = (Instant::now(), 0, Vec::new());
        task.train_from(state.step, &mut |pixels, loss| {
            let rate = recipe.rate_at(state.step as f64 / steps as f64, 1.0 / steps as f64);
            losses.push(learner.step(pixels, loss, state.step, rate)?);
            learner.update_average(state.step, recipe.averaging * steps as f64)?;
            state.step += 1;
            photos += pixels.size()[0];
            runtime.progress.advance(recipe.batch as u64);

            let is_last = state.step.is_multiple_of(steps);
            let must_stop = interrupt::was_asked() && !is_last;
            if must_stop || is_last || losses.len() == STEPS_BETWEEN_CHECKS {
                state.loss_sum += losses.drain(..).map(|loss| loss.double_value(&[])).sum::<f64>();
                ensure!(state.loss_sum.is_finite(), DIVERGED);
            }
            if must_stop {
                checkpoint::save(job, learner, state)?;
                bail!(STOPPED);
            }
            Ok(())
        })?;
        let photos_a_second = photos as f64 / started.elapsed().as_secs_f64();
        let loss = std::mem::take(&mut state.loss_sum) / steps as f64;
        self.close_epoch(loss, photos_a_second)?;
        checkpoint::save(self.job, &self.learner, &self.state)?;
        ensure!(self.is_done() || !interrupt::was_asked(), STOPPED);
        Ok(())
    }

    /// Scores the epoch, and keeps its weights if they are the best so far.
    fn close_epoch(&mut self, loss: f64, photos_a_second: f64) -> Result<()> {
        let candidate = self.learner.candidate();
        let [val_loss, val_score] =
            self.task.validate(&|pixels| self.learner.answer(pixels, &candidate))?;
        let largest: Vec<_> = candidate.values().map(|tensor| tensor.abs().max()).collect();
        let are_finite = Tensor::stack(&largest, 0).max().double_value(&[]).is_finite();
        ensure!(val_loss.is_none_or(f64::is_finite) && are_finite, DIVERGED);

        let State { history, best_epoch, .. } = &mut self.state;
        let epoch = Epoch { epoch: history.len() + 1, loss, val_loss, val_score, photos_a_second };
        let merit = |epoch: &Epoch| (epoch.val_score, epoch.val_loss.map(|loss| -loss));
        if history.is_empty()
            || val_score.is_none()
            || merit(&epoch) > merit(&history[*best_epoch - 1])
        {
            *best_epoch = epoch.epoch;
            self.learner.keep_as_best()?;
        }
        history.push(epoch);
        let score = val_score
            .map(|share| format!(", validation {:.1}%", 100.0 * share))
            .unwrap_or_default();
        let epochs = self.job.options.recipe.epochs;
        self.runtime.progress.note(&format!(
            "epoch {} of {epochs}: loss {loss:.3}{score}, {photos_a_second:.1} photos a second",
            epoch.epoch
        ));
        Ok(())
    }

    fn finish(self) -> Result<Trained> {
        self.runtime.progress.note(&format!("keeping epoch {}", self.state.best_epoch));
        let engine = self.learner.hardware().to_string();
        let best = self.learner.into_best();
        Ok(Trained {
            weights: best
                .into_iter()
                .map(|(name, tensor)| Ok((name, from_torch(&tensor)?)))
                .collect::<Result<_>>()?,
            history: self.state.history,
            engine,
        })
    }
}

const STOPPED: &str = "stopped, with a checkpoint; the same command goes on from here";
const DIVERGED: &str = "the loss became NaN or infinite\n\
                        the last good checkpoint is kept; to start again, lower learning_rate and add --overwrite";
