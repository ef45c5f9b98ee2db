//! `instar train` and `instar distill`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, builder::PossibleValuesParser};
use instar_core::{
    Model,
    files::{Existing, write_atomically},
    train::{Job, RECIPES, Recipe, Task, TrainOptions, distill, train},
};
use instar_nets::Scale;

use crate::{
    Libtorch,
    learning::{Learning, backbone_names},
    machine::Machine,
    making::as_option,
    paths::{claim_output, model_named, photos_in},
    plots,
    report::Finish,
};

/// Train a whole network on labelled photos; if it is stopped, the same command goes on
#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    learning: Learning,
    /// finetune, distill, li-net-paper, transformer-paper, detector, detector-paper, or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = RECIPES[0].0)]
    recipe: PathBuf,
    /// The network [default: the recipe's]
    #[arg(long, value_name = "NAME", value_parser = networks())]
    backbone: Option<String>,
    /// The side of its input [default: the recipe's]
    #[arg(long, value_name = "PIXELS")]
    size: Option<usize>,
    #[command(flatten)]
    changes: Changes,
}

/// Changes to a recipe.
#[derive(Args)]
pub struct Changes {
    /// How many passes over the photos [default: the recipe's]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Change any setting of the recipe
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
}

impl Changes {
    pub fn all(&self) -> Vec<(String, String)> {
        let epochs = self.epochs.map(|count| ("epochs".into(), count.to_string()));
        self.set.iter().cloned().chain(epochs).collect()
    }
}

fn networks() -> PossibleValuesParser {
    PossibleValuesParser::new(backbone_names().chain(Scale::ALL.map(|(name, _)| name)))
}

fn setting(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE")?;
    Ok((key.trim().replace('-', "_"), value.trim().into()))
}

/// Train a small network to answer as a larger model or an ensemble does
#[derive(Args)]
#[command(mut_arg("data", as_option), mut_arg("recipe", |own| own.default_value("distill")))]
pub struct Distill {
    /// The model to learn from
    model: PathBuf,
    /// Photos with no labels, which the model names
    #[arg(long, value_name = "FOLDER")]
    unlabelled: Vec<PathBuf>,
    #[command(flatten)]
    train: Train,
}

impl Distill {
    pub fn run(self, machine: &Machine, libtorch: &dyn Libtorch) -> Result<Finish> {
        let existing = self.train.learning.claim(Some(&self.model))?;
        let (teacher, unlabelled) = (model_named(&self.model)?, photos_in(&self.unlabelled)?);
        self.train.guided(Some((teacher, unlabelled)), existing, machine, libtorch)
    }
}

impl Train {
    pub fn run(self, machine: &Machine, libtorch: &dyn Libtorch) -> Result<Finish> {
        let existing = self.learning.claim(None)?;
        self.guided(None, existing, machine, libtorch)
    }

    fn guided(
        self,
        teacher: Option<(Model, Vec<PathBuf>)>,
        existing: Existing,
        machine: &Machine,
        libtorch: &dyn Libtorch,
    ) -> Result<Finish> {
        let Self { learning, recipe, backbone, size, changes } = self;
        let (making, mut changes) = (&learning.making, changes.all());
        changes.extend(backbone.map(|name| ("backbone".into(), name)));
        changes.extend(size.map(|side| ("size".into(), side.to_string())));
        let recipe = Recipe::load(&recipe, &changes)?;
        let [checkpoint, table, plot] = ["checkpoint", "history.csv", "history.svg"]
            .map(|ending| making.out.with_added_extension(ending));
        for path in [&table, &plot] {
            claim_output(path, making.overwrite, [])?;
        }
        let detector = match (&recipe.task, &teacher) {
            (_, Some((teacher, _))) => making.detector.or(|| Ok(teacher.detector.clone()))?,
            (Task::Classify(settings), _) => learning.detector(settings.framing)?,
            (Task::Detect(_), _) => making.detector.or(|| Ok(None))?,
        };
        let (weights, syllabus) = (learning.weights.clone(), learning.syllabus(detector)?);
        let options =
            TrainOptions { recipe, weights, syllabus, checkpoint, other_checkpoint: existing };

        let (model, finish) = making.run(existing, |sets| {
            let runtime = machine.start()?;
            let trainer =
                |job: Job| libtorch.train(job, machine.device, machine.precision(), &runtime);
            match teacher {
                Some((teacher, photos)) => {
                    distill(&teacher, sets, photos, &options, &runtime, trainer)
                }
                None => train(sets, &options, &runtime, trainer),
            }
        })?;
        std::fs::remove_file(&options.checkpoint)?;
        let epochs = &model.card().training.as_ref().expect("it has just been trained").history;
        write_atomically(&table, existing, |out| {
            let mut writer = csv::Writer::from_writer(out);
            epochs.iter().try_for_each(|epoch| writer.serialize(epoch))?;
            Ok(writer.flush()?)
        })?;
        write_atomically(&plot, existing, |out| {
            Ok(out.write_all(plots::history(epochs)?.as_bytes())?)
        })?;
        Ok(finish)
    }
}
