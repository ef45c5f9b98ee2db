//! What a program that embeds instar, such as the Python package, shares with the commands.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::Parser;
use instar_core::{Answering, Identifier, Model, Runtime, record::Findings};
use instar_data::{LabelledSet, Photo};

pub use crate::identify::{inputs::name as name_in_record, rows::FlatRow};
use crate::{
    Terminal,
    answering::Asking,
    identify::{inputs, labels::Labeller, pictures::drawing},
    machine::Machine,
    paths::read_sets,
};

/// The options of `identify` that say how photos are answered, and on what.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub struct Options {
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    machine: Machine,
}

/// A model that is ready to run.
#[allow(missing_docs)]
pub struct Loaded {
    pub model: Model,
    pub answering: Answering,
    pub identifier: Identifier,
    pub threads: usize,
    labeller: Labeller,
}

impl Options {
    /// Takes them as they are typed.
    pub fn new(arguments: &[OsString]) -> Result<Self> {
        let own = Self::try_parse_from(arguments).map_err(|usage| {
            let message = usage.to_string();
            anyhow::anyhow!(
                "{}",
                message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ")
            )
        })?;
        ensure!(own.machine.gpu().is_none(), "only the commands run on a GPU");
        Ok(own)
    }

    /// Starts the engine.
    pub fn runtime(&self) -> Result<Runtime> {
        self.machine.start()
    }

    /// Prepares the model that they name, or else one that was prepared before.
    pub fn load(&self, given: Option<(Model, Answering)>) -> Result<Loaded> {
        let ((model, answering), runtime) =
            (given.map_or_else(|| self.asking.prepare(), Ok)?, self.runtime()?);
        let identifier = Identifier::new(model.clone(), &answering, &runtime)?;
        let labeller = Labeller::new(String::new(), &model.classes);
        Ok(Loaded { model, answering, identifier, threads: runtime.threads, labeller })
    }
}

impl Loaded {
    /// The JPEG that `--draw` writes.
    pub fn draw(&self, photo: &Photo, findings: &Findings) -> Result<Vec<u8>> {
        drawing(photo.decode(1.0)?, &self.labeller.place(findings)?)
    }
}

/// The photos that `identify` takes a path to mean.
pub fn photos_at(path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    inputs::add(path, &mut found, &Terminal::default());
    found.iter().filter_map(|input| input.path().map(Path::to_path_buf)).collect()
}

/// Labelled sets with their names. The user is told of whatever was left out or repaired.
pub fn sets_at(paths: &[PathBuf]) -> Result<Vec<(String, LabelledSet)>> {
    read_sets(paths, LabelledSet::read)
}
