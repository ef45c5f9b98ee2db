//! Ultralytics' YOLOv8 checkpoints.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use pytorch_reader::{PickleValue, PytorchReader};

use super::{HubFile, names::is_unneeded, read_file};
use crate::{Scale, Weights, Yolo};

/// The terms of Ultralytics' weights, and of any that were trained from them.
pub const LICENCE: &str = "AGPL-3.0";

/// Where the layers may be, best first: a checkpoint of an unfinished run has them under `ema`.
const PREFIXES: [&str; 4] = ["ema.model.", "model.model.", "state_dict.model.", "model."];
const FIRST_LAYER: &str = "0.conv.weight";

/// A detector as Ultralytics saved it.
pub struct Checkpoint {
    /// Its network.
    pub yolo: Yolo,
    /// The side of the input that it was trained at, or else the usual one.
    pub size: usize,
    /// Its weights.
    pub weights: Weights,
    /// The name of each class; a bare `state_dict` has only their numbers.
    pub classes: Vec<String>,
}

/// The published checkpoint of this size, trained on COCO.
pub fn on_coco(scale: Scale) -> HubFile {
    let file = format!("{}.pt", scale.name());
    HubFile { repository: "Ultralytics/YOLOv8".into(), revision: "main".into(), file, sha256: None }
}

/// Reads a checkpoint, whose size and classes are told from its tensors.
pub fn read(path: &Path) -> Result<Checkpoint> {
    let read = || {
        let (yolo, weights) = network(read_file(path)?).context("it is not a YOLOv8 detector")?;
        yolo.graph(Yolo::STEP, Yolo::STEP)?
            .bind(&weights)
            .context("it is not a YOLOv8 detector; other versions and tasks are not read")?;
        let names = class_names(&fs::read(path)?).filter(|names| names.len() == yolo.classes);
        let numbers = || (0..yolo.classes).map(|number| format!("class {number}")).collect();
        anyhow::Ok(Checkpoint {
            classes: names.unwrap_or_else(numbers),
            size: trained_size(path).unwrap_or(640),
            yolo,
            weights,
        })
    };
    read().with_context(|| format!("cannot read the checkpoint {}", path.display()))
}

fn network(saved: Weights) -> Option<(Yolo, Weights)> {
    let first_layer = |prefix: &str| saved.get(&format!("{prefix}{FIRST_LAYER}"));
    let prefix = PREFIXES.into_iter().find(|prefix| first_layer(prefix).is_some())?;
    let stem = *first_layer(prefix)?.shape().first()?;
    let (_, scale) = Scale::ALL.into_iter().find(|(_, scale)| scale.widths()[0] == stem)?;
    let weights: Weights = saved
        .into_iter()
        .filter_map(|(name, tensor)| {
            Some((format!("model.{}", name.strip_prefix(prefix)?), tensor))
        })
        // `dfl` only holds the numbers from 0 to 15.
        .filter(|(name, _)| !is_unneeded(name) && !name.contains(".dfl."))
        .collect();
    let classes = weights.get("model.22.cv3.0.2.bias")?.values().len();
    Some((Yolo { scale, classes, guide: None }, weights))
}

fn trained_size(path: &Path) -> Option<usize> {
    let Ok(PickleValue::Dict(settings)) = PytorchReader::read_pickle_data(path, Some("train_args"))
    else {
        return None;
    };
    let &PickleValue::Int(size) = settings.get("imgsz")? else { return None };
    usize::try_from(size).ok()?.checked_next_multiple_of(Yolo::STEP)
}

/// The strings of the model's `names`. The library that reads the tensors drops a module's other
/// attributes, so this follows the few pickle instructions that a dictionary of names is made of.
fn class_names(file: &[u8]) -> Option<Vec<String>> {
    const KEY: &[u8] = b"X\x05\0\0\0names";
    let start = file.windows(KEY.len()).position(|bytes| bytes == KEY)? + KEY.len();
    let (mut rest, mut names) = (&file[start..], Vec::new());
    loop {
        let skipped = match *rest.split_off_first()? {
            b'}' | b']' | b'(' => 0,
            b'q' | b'K' => 1,
            b'M' => 2,
            b'r' => 4,
            b'X' => {
                let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?) as usize;
                names.push(str::from_utf8(rest.get(..length)?).ok()?.to_owned());
                length
            }
            b'u' | b's' | b'e' | b'a' => return Some(names),
            _ => return None,
        };
        rest.split_off(..skipped)?;
    }
}
