//! Records as a table, JSON Lines or CSV.

use std::{io::Write, path::Path};

use anyhow::{Result, bail};
use clap::ValueEnum;
use console::Alignment;
use instar_core::{
    Class,
    record::{Findings, Insect, Outcome, Rank, Record, Status},
};
use serde::Serialize;

use crate::table;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// One JSON record a photo
    Jsonl,
    /// One row an insect, and one for a photo that has none
    Csv,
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

const POOR_PHOTO: &str = "(nothing to see)";
const FAILED: &str = "(failed)";

/// Writes records one at a time, with the header before the first.
pub struct RecordWriter {
    format: Format,
    label_width: usize,
    started: bool,
    /// How many of the records so far were failures.
    pub failures: usize,
}

impl RecordWriter {
    pub fn new(format: Format, classes: &[Class]) -> Self {
        let label_width = classes
            .iter()
            .map(|class| table::width(&class.label))
            .fold(POOR_PHOTO.len(), usize::max);
        Self { format, label_width, started: false, failures: 0 }
    }

    pub fn write(&mut self, record: &Record, out: &mut dyn Write) -> Result<()> {
        let is_first = !std::mem::replace(&mut self.started, true);
        self.failures += usize::from(matches!(record.status, Status::Failed { .. }));
        let bytes = match self.format {
            Format::Table => self.table_rows(record, is_first).into_bytes(),
            Format::Jsonl => (serde_json::to_string(record)? + "\n").into_bytes(),
            Format::Csv => csv_rows(record, is_first)?,
        };
        Ok(out.write_all(&bytes)?)
    }

    /// The file comes last, so that rows line up without waiting to see the longest name.
    fn table_rows(&self, record: &Record, with_header: bool) -> String {
        let columns =
            [(self.label_width, Alignment::Left), (5, Alignment::Right), (0, Alignment::Left)];
        let row =
            |label: &str, score: &str, file: &str| table::row(&[label, score, file], &columns);
        let header = if with_header { row("insect", "score", "photo") } else { String::new() };
        let rows = match &record.status {
            Status::Failed { .. } => row(FAILED, "", &record.file),
            Status::Ok(Findings { outcome: Outcome::PoorPhoto, .. }) => {
                row(POOR_PHOTO, "", &record.file)
            }
            Status::Ok(Findings { insects, .. }) => insects
                .iter()
                .map(|insect| row(&insect.label, &format!("{:.2}", insect.score), &record.file))
                .collect(),
        };
        header + &rows
    }
}

#[derive(Clone, Default, Serialize)]
struct CsvRow {
    file: String,
    status: &'static str,
    outcome: Option<Outcome>,
    label: Option<String>,
    rank: Option<Rank>,
    score: Option<f32>,
    width: Option<u32>,
    height: Option<u32>,
    taken_at: Option<String>,
    latitude: Option<f64>,
    longitude: Option<f64>,
    error: Option<String>,
}

fn csv_rows(record: &Record, with_header: bool) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(with_header).from_writer(Vec::new());
    let row = CsvRow { file: inert(&record.file), ..CsvRow::default() };
    match &record.status {
        Status::Failed { error } => {
            writer.serialize(CsvRow { status: "failed", error: Some(inert(error)), ..row })?
        }
        Status::Ok(findings) => {
            let row = CsvRow {
                status: "ok",
                outcome: Some(findings.outcome),
                width: Some(findings.width),
                height: Some(findings.height),
                taken_at: findings.taken_at.clone(),
                latitude: findings.latitude,
                longitude: findings.longitude,
                ..row
            };
            if findings.insects.is_empty() {
                writer.serialize(&row)?;
            }
            for Insect { label, rank, score, .. } in &findings.insects {
                let (label, rank, score) = (Some(inert(label)), Some(*rank), Some(*score));
                writer.serialize(CsvRow { label, rank, score, ..row.clone() })?;
            }
        }
    }
    Ok(writer.into_inner()?)
}

/// A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text.
fn inert(text: &str) -> String {
    let looks_like_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text != "-";
    if looks_like_formula { format!("'{text}") } else { text.into() }
}
