//! How a classifier is fed and scored.

pub mod loss;
mod probe;

use anyhow::Result;
use instar_core::{
    Lesson,
    train::{Classifying, Subject},
};
use instar_data::{Augmentation, Pixels};
use instar_nets::Graph;
use loss::{cross_entropy, mixed, smoothed};
use rand::{Rng, RngExt, SeedableRng, seq::IteratorRandom};
use rand_chacha::ChaCha8Rng;
use rand_distr::Beta;
use tch::{Kind, Tensor};

use super::{Answer, Learn, Learner, Task, loader::Loader};
use crate::convert::integers;

pub(super) struct Classify<'a> {
    pub loader: Loader<'a>,
    pub settings: &'a Classifying,
    pub graph: &'a Graph,
    pub train: &'a [Lesson<Subject>],
    pub val: &'a [Lesson<Subject>],
    pub aims: &'a [Option<Vec<f32>>],
}

impl Task for Classify<'_> {
    fn loader(&self) -> &Loader<'_> {
        &self.loader
    }

    fn prepare(&self, learner: &Learner) -> Result<()> {
        if self.settings.probe { probe::fit_classifier(learner, self) } else { Ok(()) }
    }

    fn train_from(&self, step: usize, learn: &mut Learn) -> Result<()> {
        let Classifying { augmentation, mixup, .. } = *self.settings;
        let make = |item: usize, random: &mut ChaCha8Rng| {
            let subject =
                self.train[item].views.iter().choose(random).expect("a lesson has a view");
            Ok((self.view(subject, augmentation, random)?, item))
        };
        self.loader.train_from(step, make, |mut pixels, items, random| {
            let mut targets = self.targets(&items)?;
            if mixup > 0.0 {
                let share = random.sample(Beta::new(mixup, mixup)?);
                (pixels, targets) = (mixed(&pixels, share)?, mixed(&targets, share)?);
            }
            learn(&pixels, &|outputs, rows| {
                let own = targets.f_narrow(0, rows.start as i64, rows.len() as i64)?;
                Ok(cross_entropy(&outputs[0], &own)? / items.len() as f64)
            })
        })
    }

    fn validate(&self, answer: &Answer) -> Result<[Option<f64>; 2]> {
        let subjects = self.val.iter().flat_map(|lesson| lesson.views.iter());
        let logits = self.plain(subjects, |pixels| Ok(answer(pixels)?.remove(0)))?;
        let Some(logits) = logits else { return Ok([None; 2]) };
        let classes = self.val.iter().flat_map(|lesson| lesson.views.iter().map(|_| lesson.class));
        let truths = integers(&Vec::from_iter(classes), logits.device())?;
        let accuracy = logits.argmax(1, false).eq_tensor(&truths).mean(Kind::Float);
        Ok([logits.cross_entropy_for_logits(&truths), accuracy]
            .map(|value| Some(value.double_value(&[]))))
    }
}

impl Classify<'_> {
    /// `[items, classes]`
    fn targets(&self, items: &[usize]) -> Result<Tensor> {
        let (count, device) =
            (self.graph[self.graph.outputs[0]].shape[1], self.loader.hardware.device);
        let classes = Vec::from_iter(items.iter().map(|&item| self.train[item].class));
        let targets = smoothed(&integers(&classes, device)?, count, self.settings.label_smoothing)?;
        for (row, aim) in
            (0..).zip(items).filter_map(|(row, &item)| Some((row, self.aims[item].as_ref()?)))
        {
            targets.f_get(row)?.f_copy_(&Tensor::f_from_slice(aim)?)?;
        }
        Ok(targets)
    }

    fn view(
        &self,
        subject: &Subject,
        changes: Augmentation,
        random: &mut impl Rng,
    ) -> Result<Pixels> {
        let size = self.loader.options.recipe.size as u32;
        subject.picture.read(|photo| changes.view(photo, subject.region, size, random))
    }

    /// What `compute` makes of these views, unchanged; `None` if there are none.
    fn plain<'s>(
        &self,
        subjects: impl Iterator<Item = &'s Subject> + Send,
        compute: impl Fn(&Tensor) -> Result<Tensor>,
    ) -> Result<Option<Tensor>> {
        let make = |subject| {
            Ok((self.view(subject, Augmentation::NONE, &mut ChaCha8Rng::seed_from_u64(0))?, ()))
        };
        let mut results = Vec::new();
        self.loader.load(subjects, make, |pixels, _| {
            compute(&pixels).map(|result| results.push(result))
        })?;
        Ok((!results.is_empty()).then(|| Tensor::f_cat(&results, 0)).transpose()?)
    }
}
