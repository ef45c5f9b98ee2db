//! The forms that results can take.

use std::path::Path;

use anyhow::{Result, bail};
use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// One JSON record a photo
    Jsonl,
    /// One row an insect, and one for a photo that has none
    Csv,
    /// A COCO data set file
    Coco,
    /// A folder that Ultralytics trains on
    Yolo,
    /// Tasks with predictions, to correct in Label Studio
    LabelStudio,
}

impl Format {
    pub fn for_file(path: Option<&Path>) -> Result<Self> {
        let ending = path.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
        match ending.to_str() {
            Some("csv") => Ok(Self::Csv),
            Some("jsonl" | "ndjson" | "json") => Ok(Self::Jsonl),
            None | Some("" | "txt") => Ok(Self::Table),
            Some(other) => bail!(
                "instar writes no .{other} files; end --out in .csv, .jsonl or .txt, or add --format"
            ),
        }
    }
}
