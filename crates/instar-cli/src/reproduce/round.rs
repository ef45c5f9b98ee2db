//! One split and one seed: its detector, and each network trained and scored on it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result};
use instar_core::{
    Detector, Model, Runtime, Syllabus,
    audit::drop_copies,
    evaluate::{Examining, Part, evaluate},
    files::{Existing, write_atomically},
    train::{Recipe, TrainOptions, train},
};
use instar_data::{LabelledSet, Split, inert};

use super::outcome::{Outcome, Scored};
use crate::{Libtorch, machine::Machine};

/// The outcome of each row that could be run, by the name of its files.
pub type Outcomes = BTreeMap<String, Outcome>;

pub struct Round<'a> {
    pub name: &'a str,
    /// Every photo has its split.
    pub set: LabelledSet,
    pub seed: u64,
    pub folder: PathBuf,
    pub machine: &'a Machine,
    pub libtorch: &'a dyn Libtorch,
    pub runtime: &'a Runtime,
}

pub fn model_file(folder: &Path, key: &str) -> PathBuf {
    folder.join(key).with_added_extension("safetensors")
}

impl Round<'_> {
    /// A labelled set itself, so other commands can use the same split.
    pub fn save_split(&self) -> Result<()> {
        let mut rows = vec![["file", "label", "split"].map(String::from).to_vec()];
        for photo in &self.set.photos {
            let label = photo.label.main_class().map_or("", |class| &self.set.classes[class]);
            let split = photo.split.expect("the set has been split").to_string();
            rows.push(vec![
                std::path::absolute(&photo.path)?.display().to_string(),
                label.into(),
                split,
            ]);
        }
        write_csv(&self.folder.join("split.csv"), &rows)
    }

    /// One that has met no copy of this round's test photos.
    pub fn detector(&self, mut boxed: LabelledSet, recipe: Recipe) -> Result<Detector> {
        if !model_file(&self.folder, "detector").exists() {
            let test = Vec::from_iter(
                self.set.photos.iter().filter(|photo| photo.split == Some(Split::Test)),
            );
            let copies = drop_copies(&mut boxed.photos, &test, self.runtime)?;
            self.runtime
                .progress
                .note(&format!("boxed photos left out as copies of test photos: {copies}"));
        }
        self.model("detector", boxed, recipe, None, None)?.detector.context("it is not a detector")
    }

    pub fn outcome(
        &self,
        key: &str,
        recipe: Recipe,
        weights: Option<PathBuf>,
        detector: Option<Detector>,
    ) -> Result<Outcome> {
        let model = self.model(key, self.set.clone(), recipe, weights, detector)?;
        // The validation photos come first, so that compiling is not timed.
        let (val, started) = (self.scored(&model, Split::Val)?, Instant::now());
        let test = self.scored(&model, Split::Test)?;
        let training = model.card().training.clone().context("it was not trained")?;
        let photos = model.classes.iter().map(|class| class.photos).sum::<usize>() as f64;
        let outcome = Outcome {
            milliseconds_a_photo: 1e3 * started.elapsed().as_secs_f64() / test.len() as f64,
            training_seconds: training
                .history
                .iter()
                .map(|epoch| photos / epoch.photos_a_second)
                .sum(),
            classes: model.classes,
            history: training.history,
            centre_wins: training.centre_wins,
            val,
            test,
        };
        outcome.save(&self.folder.join(key)).map(|()| outcome)
    }

    /// Trains it, goes on with it, or reads it.
    fn model(
        &self,
        key: &str,
        set: LabelledSet,
        recipe: Recipe,
        weights: Option<PathBuf>,
        detector: Option<Detector>,
    ) -> Result<Model> {
        let Self { machine, libtorch, runtime, .. } = self;
        let path = model_file(&self.folder, key);
        if path.exists() {
            return Model::load(&path);
        }
        runtime.progress.note(&format!("training {}", self.folder.join(key).display()));
        let syllabus = Syllabus { detector, seed: self.seed, ..Syllabus::default() };
        let (checkpoint, other_checkpoint) = (path.with_extension("checkpoint"), Existing::Keep);
        let options = TrainOptions { recipe, weights, syllabus, checkpoint, other_checkpoint };
        let taught = train(vec![(self.name.into(), set)], &options, runtime, |job| {
            libtorch.train(job, machine.device, machine.precision(), runtime)
        })?;
        taught.model.save(&path, Existing::Keep)?;
        std::fs::remove_file(&options.checkpoint)?;
        Ok(taught.model)
    }

    fn scored(&self, model: &Model, split: Split) -> Result<Vec<Scored>> {
        let examining =
            Examining { part: Some(Part::Split(split)), skip_leaks: true, ..Examining::default() };
        let mut marked =
            evaluate(model, vec![(self.name.into(), self.set.clone())], &examining, self.runtime)?
                .marked;
        marked.sort_by(|a, b| a.path.cmp(&b.path));
        let scored = marked.into_iter().map(|photo| {
            let file = std::path::absolute(&photo.path)?.display().to_string();
            Ok(Scored { file, truth: photo.prediction.truth, logits: photo.outputs })
        });
        scored.collect()
    }
}

pub fn write_csv(path: &Path, rows: &[Vec<String>]) -> Result<()> {
    let cell = |text: &String| if text.parse::<f64>().is_ok() { text.clone() } else { inert(text) };
    write_atomically(path, Existing::Replace, |out| {
        let mut writer = csv::Writer::from_writer(out);
        rows.iter().try_for_each(|row| writer.write_record(row.iter().map(cell)))?;
        Ok(writer.flush()?)
    })
}
