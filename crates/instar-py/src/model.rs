//! A model at work on one photo. Python's threads call it side by side.

use std::{ffi::OsString, path::Path, sync::OnceLock};

use anyhow::{Context, Result, bail};
use instar_cli::embedding::{self, FlatRow, Options};
use instar_core::{
    Identifier, Model, Photo,
    record::{Record, Status},
};
use instar_survey::Entry;
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use crate::{
    calling::{at_length, briefly},
    source::Source,
};

#[pyclass(frozen)]
pub struct Loaded {
    pub inner: embedding::Loaded,
    checksum: OnceLock<String>,
}

#[pymethods]
impl Loaded {
    #[new]
    #[pyo3(signature = (arguments, packed = None))]
    fn new(
        py: Python,
        arguments: Vec<OsString>,
        packed: Option<(PyBackedBytes, String)>,
    ) -> PyResult<Self> {
        let unpack = |(model, answering): (PyBackedBytes, String)| {
            briefly(py, || Ok((Model::from_bytes(&model)?, serde_json::from_str(&answering)?)))
        };
        let given = packed.map(unpack).transpose()?;
        let inner = at_length(py, move || Options::new(&arguments)?.load(given))?;
        Ok(Self { inner, checksum: OnceLock::new() })
    }

    /// All that another process needs to give the same answers.
    fn packed(&self, py: Python) -> PyResult<(Vec<u8>, String)> {
        briefly(py, || {
            let mut bytes = Vec::new();
            self.inner.model.write(&mut bytes)?;
            Ok((bytes, serde_json::to_string(&self.inner.answering)?))
        })
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.inner.model.classes.iter().map(|class| class.label.clone()).collect()
    }

    #[getter]
    fn threads(&self) -> usize {
        self.inner.threads
    }

    fn identify(&self, py: Python, source: &Source) -> PyResult<String> {
        briefly(py, || Ok(serde_json::to_string(&self.record(source, &source.open()))?))
    }

    /// The record and, if the photo could be read, its entry for a survey.
    fn enter(&self, py: Python, source: &Source) -> PyResult<(String, Option<Vec<u8>>)> {
        briefly(py, || {
            let photo = source.open();
            let (record, path) = (self.record(source, &photo), Path::new(&source.name));
            let (record, entry) = Entry::of_record(record, photo.ok().as_ref(), Some(path));
            let entry = entry.map(|own| own.pack(self.checksum()?)).transpose()?;
            Ok((serde_json::to_string(&record)?, entry))
        })
    }

    fn embed(&self, py: Python, source: &Source) -> PyResult<Vec<f32>> {
        self.numbers(py, source, Identifier::embed)
    }

    fn logits(&self, py: Python, source: &Source) -> PyResult<Vec<f32>> {
        self.numbers(py, source, Identifier::logits)
    }

    fn draw(&self, py: Python, source: &Source, record: &str) -> PyResult<Vec<u8>> {
        briefly(py, || match serde_json::from_str::<Record>(record)?.status {
            Status::Ok(findings) => self.inner.draw(&source.open()?, &findings),
            Status::Failed { error } => bail!(error),
        })
    }
}

impl Loaded {
    pub fn checksum(&self) -> Result<&str> {
        if self.checksum.get().is_none() {
            let _ = self.checksum.set(self.inner.model.checksum()?);
        }
        Ok(self.checksum.wait())
    }

    fn record(&self, source: &Source, photo: &Result<Photo>) -> Record {
        self.inner.identifier.identify(source.name.clone(), photo.as_ref())
    }

    fn numbers(
        &self,
        py: Python,
        source: &Source,
        of: fn(&Identifier, &Photo) -> Result<Vec<f32>>,
    ) -> PyResult<Vec<f32>> {
        let attempt = || of(&self.inner.identifier, &source.open()?);
        briefly(py, || attempt().with_context(|| source.name.clone()))
    }
}

/// The rows that CSV has for these records, as JSON, after an empty one that names the columns.
#[pyfunction]
pub fn table(py: Python, records: Vec<String>) -> PyResult<String> {
    briefly(py, || {
        let mut rows = vec![FlatRow::default()];
        for record in records {
            rows.extend(FlatRow::all_of(&serde_json::from_str(&record)?, str::to_owned));
        }
        Ok(serde_json::to_string(&rows)?)
    })
}
