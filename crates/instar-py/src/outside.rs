//! A labelled set, and what is done on it with another program's features and logits.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use anyhow::{Result, anyhow};
use instar_cli::embedding::{Options, sets_at};
use instar_core::{
    Runtime,
    outside::{Example, Logits, Table, examples},
};
use pyo3::prelude::*;

use crate::calling::at_length;

/// Files, and their rows as this machine's 32-bit floats.
type Rows = (Vec<PathBuf>, Vec<u8>);
type Labelled = (Vec<String>, Rows);

#[pyclass(frozen)]
pub struct Examples(Arc<(Vec<Example>, Runtime)>);

#[pymethods]
impl Examples {
    #[new]
    fn new(py: Python, data: Vec<PathBuf>, seed: u64, arguments: Vec<OsString>) -> PyResult<Self> {
        at_length(py, move || {
            let (sets, runtime) = (sets_at(&data)?, Options::new(&arguments)?.runtime()?);
            Ok(Self((examples(sets, seed, &runtime)?, runtime).into()))
        })
    }

    fn photos(&self) -> Vec<(PathBuf, String, String)> {
        self.0
            .0
            .iter()
            .map(|own| (own.file.clone(), own.label.clone(), own.split.to_string()))
            .collect()
    }

    fn teach(&self, py: Python, features: Rows) -> PyResult<Labelled> {
        let own = self.0.clone();
        at_length(py, move || table(features)?.taught(&own.0, &own.1).map(labelled))
    }

    fn fuse(&self, py: Python, members: Vec<Labelled>, rule: Option<String>) -> PyResult<Labelled> {
        let own = self.0.clone();
        at_length(py, move || {
            let rule = rule.map(|name| name.parse()).transpose().map_err(|why| anyhow!("{why}"))?;
            let members = members.into_iter().map(logits).collect::<Result<Vec<_>>>()?;
            Logits::fused(&members, &own.0, rule).map(labelled)
        })
    }

    fn score(&self, py: Python, scored: Labelled, split: Option<String>) -> PyResult<String> {
        let own = self.0.clone();
        at_length(py, move || {
            let part =
                split.map(|name| name.parse()).transpose().map_err(|why| anyhow!("{why}"))?;
            Ok(serde_json::to_string(&logits(scored)?.scored(&own.0, part)?)?)
        })
    }
}

fn table((files, bytes): Rows) -> Result<Table> {
    Table::new(&files, &Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes)))
}

fn logits((classes, rows): Labelled) -> Result<Logits> {
    Logits::new(classes, table(rows)?)
}

fn labelled(Logits { classes, table }: Logits) -> Labelled {
    let bytes = table.0.values().flatten().flat_map(|own| own.to_ne_bytes()).collect();
    (classes.into_iter().map(|class| class.label).collect(), (table.0.into_keys().collect(), bytes))
}
