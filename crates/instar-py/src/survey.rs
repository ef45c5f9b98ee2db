//! Adding to a survey what other machines have identified.

use std::{path::PathBuf, sync::Mutex};

use anyhow::ensure;
use instar_survey::{Entry, NO_DETECTOR, Placement, SiteFrom, Survey};
use pyo3::prelude::*;

use crate::{calling::briefly, model::Loaded};

#[pyclass(frozen)]
pub struct Intake {
    survey: Mutex<Survey>,
    model: Py<Loaded>,
    name: String,
    /// The model's id, once an entry has shown that it is the right one.
    id: Mutex<Option<i64>>,
    placement: Placement,
}

#[pymethods]
impl Intake {
    #[new]
    fn new(
        py: Python,
        survey: PathBuf,
        model: (Py<Loaded>, String),
        site: Option<String>,
        site_from_name: bool,
        is_trap: bool,
    ) -> PyResult<Self> {
        let (model, name) = model;
        let site_from = if site_from_name { SiteFrom::Name } else { SiteFrom::Folder };
        let placement = Placement { site, site_from, is_trap, ..Placement::default() };
        let survey = briefly(py, || {
            ensure!(model.get().inner.model.detector.is_some(), NO_DETECTOR);
            Survey::open_or_create(&survey)
        })?;
        Ok(Self { survey: survey.into(), model, name, id: Mutex::default(), placement })
    }

    /// Whether the photo is new, and whether it lacks a time.
    fn add(&self, py: Python, entry: &[u8]) -> PyResult<(bool, bool)> {
        briefly(py, || {
            let (model, unpoisoned) = (self.model.get(), "nothing panics while holding the lock");
            let entry = Entry::unpack(entry, model.checksum()?)?;
            let (mut survey, mut id) =
                (self.survey.lock().expect(unpoisoned), self.id.lock().expect(unpoisoned));
            let adopted = id.map_or_else(|| survey.adopt(&model.inner.model, &self.name), Ok)?;
            let receipt = survey.add(&entry, *id.insert(adopted), &self.placement)?;
            Ok((receipt.is_new, receipt.time_problem.is_some()))
        })
    }
}
