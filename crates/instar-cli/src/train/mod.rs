//! `instar train`

mod history;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use instar_core::{
    files::write_atomically,
    train::{RECIPES, Recipe, TrainOptions, train},
};

use crate::{
    Libtorch,
    learning::{Learning, backbone_names},
    machine::Machine,
    paths::claim_output,
    report::Finish,
};

/// Train a whole network on labelled photos; if it is stopped, the same command goes on
#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    learning: Learning,
    /// finetune, li-net-paper, transformer-paper, or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = RECIPES[0].0)]
    recipe: PathBuf,
    /// The pretrained network to start from [default: the recipe's]
    #[arg(long, value_name = "NAME", value_parser = backbone_names())]
    backbone: Option<String>,
    /// How many passes over the photos [default: the recipe's]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Change any setting of the recipe
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE")?;
    Ok((key.trim().replace('-', "_"), value.trim().into()))
}

impl Train {
    pub fn run(self, machine: &Machine, libtorch: &dyn Libtorch) -> Result<Finish> {
        let Self { learning, recipe, backbone, epochs, set: mut changes } = self;
        changes.extend(backbone.map(|name| ("backbone".into(), name)));
        changes.extend(epochs.map(|count| ("epochs".into(), count.to_string())));
        let recipe = Recipe::load(&recipe, &changes)?;
        let [checkpoint, table, plot] = ["checkpoint", "history.csv", "history.svg"]
            .map(|ending| learning.out.with_added_extension(ending));
        claim_output(&learning.out, learning.overwrite, [])?;
        let existing = claim_output(&table, learning.overwrite, []).and(claim_output(
            &plot,
            learning.overwrite,
            [],
        ))?;
        let (weights, seed, note) =
            (learning.weights.clone(), learning.seed, learning.note.clone());
        let options =
            TrainOptions { recipe, weights, seed, note, checkpoint, other_checkpoint: existing };

        let mut epochs = Vec::new();
        let finish = learning.run(|sets| {
            let runtime = machine.start()?;
            train(sets, &options, &runtime, |job| {
                let trained = libtorch.train(job, machine.device, machine.precision(), &runtime)?;
                epochs.clone_from(&trained.history);
                Ok(trained)
            })
        })?;
        std::fs::remove_file(&options.checkpoint)?;
        write_atomically(&table, existing, |out| history::write_table(&epochs, out))?;
        write_atomically(&plot, existing, |out| history::write_plot(&epochs, out))?;
        Ok(finish)
    }
}
