//! The files that commands are given: models, labelled sets and outputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use instar_core::{
    Model, Progress,
    files::{Existing, draft_beside},
};
use instar_data::LabelledSet;

use crate::Terminal;

pub fn model_or_starter(path: Option<&Path>) -> Result<Model> {
    path.map_or_else(Model::starter, Model::load)
}

/// Reads a labelled set, and tells the user of everything in it that was left out or repaired.
pub fn read_set(path: &Path) -> Result<LabelledSet> {
    let set = LabelledSet::read(path)?;
    set.problems.iter().for_each(|problem| Terminal::default().warn(&problem.to_string()));
    Ok(set)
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
