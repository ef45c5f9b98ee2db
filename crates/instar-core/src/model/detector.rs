//! A detector as a model file holds it: some of its header, and some of its tensors.

use anyhow::Result;
use instar_nets::{Storage, Yolo, checkpoint::HubFile};
use serde::{Deserialize, Serialize};

use super::{Card, TensorFile, tensor_file::Stored};
use crate::{Detector, detect::Thresholds};

const WEIGHTS: &str = "detector.";
const RANGES: &str = "detector_int8.";

#[derive(Serialize, Deserialize)]
pub struct DetectorHeader {
    network: Yolo,
    size: usize,
    /// Absent when there is no guide, or its weights are in the file.
    guide: Option<HubFile>,
    #[serde(flatten)]
    thresholds: Thresholds,
    card: Card,
}

impl DetectorHeader {
    pub fn store(detector: &Detector, file: &mut TensorFile) -> Self {
        let Detector { yolo, size, weights, guide, int8, thresholds, card } = detector.clone();
        for (name, tensor) in &weights {
            file.add(&format!("{WEIGHTS}{name}"), tensor, Detector::storage(tensor));
        }
        file.add_all(RANGES, &int8, Storage::Half);
        Self { network: yolo, size, guide, thresholds, card }
    }

    pub fn restore(self, file: &Stored) -> Result<Detector> {
        let Self { network: yolo, size, guide, thresholds, card } = self;
        yolo.check(size, size)?;
        let (weights, int8) = (file.part(WEIGHTS).all()?, file.part(RANGES).all()?);
        Ok(Detector { yolo, size, weights, guide, int8, thresholds, card })
    }
}
