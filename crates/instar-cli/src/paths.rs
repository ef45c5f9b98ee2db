//! The files that commands are given: models, labelled sets and outputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use instar_core::{
    Detector, Model, Progress,
    files::{Existing, draft_beside},
};
use instar_data::{LabelledSet, Stages, Taxa};

use crate::Terminal;

/// `--detector`, which most commands share.
#[derive(Args)]
pub struct DetectorChoice {
    /// Take the detector from this model or YOLOv8 checkpoint; `none` uses whole photos
    #[arg(long, value_name = "FILE|none")]
    pub detector: Option<PathBuf>,
}

impl DetectorChoice {
    /// The detector that was asked for, or else the usual one.
    pub fn or(&self, usual: impl FnOnce() -> Result<Option<Detector>>) -> Result<Option<Detector>> {
        if self.detector.is_none() {
            usual()
        } else {
            Ok(self.source()?.and_then(|model| model.detector))
        }
    }

    /// A model, with the detector that was asked for in place of its own.
    pub fn in_model(&self, mut model: Model) -> Result<Model> {
        if self.detector.is_some() {
            ensure!(
                !model.namers.is_empty(),
                "the model is only a detector, so --detector would leave nothing of it"
            );
            let (detector, seen) =
                self.source()?.map(|source| (source.detector, source.seen)).unwrap_or_default();
            model.detector = detector;
            // Neither part may be tested on photos that it learned from.
            model.seen.extend(seen);
        }
        Ok(model)
    }

    fn source(&self) -> Result<Option<Model>> {
        let Some(path) = self.detector.as_ref().filter(|&path| path != Path::new("none")) else {
            return Ok(None);
        };
        let model = model_named(path)?;
        ensure!(model.detector.is_some(), "{} has no detector", path.display());
        Ok(Some(model))
    }
}

/// `--taxa`, which most commands share.
#[derive(Args)]
pub struct TaxaChoice {
    /// A CSV of your own taxa, whose rows win over the built-in ones
    #[arg(long, value_name = "FILE")]
    pub taxa: Vec<PathBuf>,
}

impl TaxaChoice {
    pub fn read(&self) -> Result<Taxa> {
        self.taxa.iter().try_fold(Taxa::built_in().clone(), |taxa, path| taxa.with_file(path))
    }
}

/// `--stages`, for the commands that learn or score them.
#[derive(Args)]
pub struct StagesChoice {
    /// A CSV of photos and their life stages [default: SET-stages.csv, if it is beside the set]
    #[arg(long, value_name = "FILE")]
    pub stages: Vec<PathBuf>,
}

impl StagesChoice {
    pub fn read(&self, data: &Data) -> Result<Stages> {
        let (mut stages, mut files, terminal) =
            (Stages::default(), self.stages.clone(), Terminal::default());
        if files.is_empty() {
            files.extend(data.data.iter().filter_map(|set| Stages::file_beside(set)));
            files
                .iter()
                .for_each(|file| terminal.note(&format!("life stages are from {}", name_of(file))));
        }
        for file in &files {
            stages.add(file)?.iter().for_each(|problem| terminal.warn(&problem.to_string()));
        }
        Ok(stages)
    }
}

/// The labelled photos that a command is given.
#[derive(Args)]
pub struct Data {
    /// Class folders, IP102 lists, or labels as CSV, VOC, YOLO, COCO or Label Studio
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Photos that show no insect, for a detector to learn from or be tested on
    #[arg(long, value_name = "FOLDER")]
    no_insect: Vec<PathBuf>,
}

impl Data {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().chain(&self.no_insect)
    }

    /// Each set with its name.
    pub fn read(&self) -> Result<Vec<(String, LabelledSet)>> {
        let labelled = read_sets(&self.data, LabelledSet::read)?;
        Ok([labelled, read_sets(&self.no_insect, LabelledSet::insect_free)?].concat())
    }
}

pub fn read_sets(
    paths: &[PathBuf],
    read: fn(&Path) -> Result<LabelledSet>,
) -> Result<Vec<(String, LabelledSet)>> {
    paths.iter().map(|path| Ok((name_of(path), reported(read(path)?)))).collect()
}

/// The photos in some folders, each of which must have some.
pub fn photos_in(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let sets = folders.iter().map(|folder| LabelledSet::insect_free(folder));
    let sets = sets.collect::<Result<Vec<_>>>()?;
    Ok(sets.into_iter().flat_map(|set| set.photos).map(|photo| photo.path).collect())
}

/// A labelled set. The user is told of everything that was left out or repaired.
pub fn reported(set: LabelledSet) -> LabelledSet {
    set.problems.iter().for_each(|problem| Terminal::default().warn(&problem.to_string()));
    set
}

/// The last part of a path, even if it was given as `.`.
pub fn name_of(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn model_or_starter(path: Option<&Path>) -> Result<Model> {
    path.map_or_else(Model::starter, model_named)
}

/// A model file or, by the name `starter`, the one that is built in.
pub fn model_named(path: &Path) -> Result<Model> {
    if path == Path::new("starter") && !path.is_file() {
        Model::starter()
    } else {
        Model::load(path)
    }
}

/// Fails now, rather than after the work, if `path` may not or cannot be written.
pub fn claim_output<'a>(
    path: &Path,
    overwrite: bool,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Existing> {
    let (name, is_there) = (path.display().to_string(), path.symlink_metadata().is_ok());
    ensure!(
        name != "-",
        "--out takes the name of a file; without it, results go to standard output"
    );
    ensure!(
        path.is_file() || !is_there && !name.ends_with(std::path::is_separator),
        "{name} is not an ordinary file; give --out the name of one"
    );
    if let Ok(real) = path.canonicalize() {
        let is_read =
            inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == real));
        ensure!(
            !is_read,
            "{name} is one of the files that this command reads; choose another name"
        );
    }
    ensure!(
        overwrite || !is_there,
        "{name} is already there; choose another name, or add --overwrite"
    );
    draft_beside(path).with_context(|| format!("cannot write {name}"))?;
    Ok(if overwrite { Existing::Replace } else { Existing::Keep })
}

/// Where instar keeps what cannot simply be made again.
pub fn data_folder() -> Result<PathBuf> {
    Ok(dirs::data_local_dir().context("this user has no data folder")?.join("instar"))
}
