//! Records as a table, JSON Lines or CSV.

use std::{cmp::Reverse, collections::BTreeMap, io::Write};

use anyhow::Result;
use console::Alignment;
use instar_core::record::{Findings, Insect, Outcome, Rank, Record, Status};
use instar_data::{Role, TaxonRank, inert};
use serde::Serialize;

use super::formats::Format;
use crate::table;

const POOR_PHOTO: &str = "(nothing to see)";
const NONE_FOUND: &str = "(none found)";
const UNKNOWN: &str = "(unknown)";
const FAILED: &str = "(failed)";

/// Writes records one at a time, with the header before the first.
pub struct RowWriter {
    format: Format,
    label_width: usize,
    started: bool,
}

impl RowWriter {
    pub fn new(format: Format, classes: &[String]) -> Self {
        let widths = classes.iter().map(|label| table::width(label));
        Self { format, label_width: widths.fold(POOR_PHOTO.len(), usize::max), started: false }
    }

    pub fn write(&mut self, record: &Record, out: &mut dyn Write) -> Result<()> {
        let is_first = !std::mem::replace(&mut self.started, true);
        let bytes = match self.format {
            Format::Jsonl => (serde_json::to_string(record)? + "\n").into_bytes(),
            Format::Csv => csv_rows(record, is_first)?,
            _ => self.table_rows(record, is_first).into_bytes(),
        };
        Ok(out.write_all(&bytes)?)
    }

    /// The file comes last, so that rows line up without waiting to see the longest name.
    fn table_rows(&self, record: &Record, with_header: bool) -> String {
        let number = (5, Alignment::Right);
        let text = |width| (width, Alignment::Left);
        let columns = [text(self.label_width), text(6), text(5), number, number, text(0)];
        let header = ["insect", "rank", "stage", "count", "score", "photo"];
        let header = if with_header { table::row(&header, &columns) } else { String::new() };
        let row = |label: &str, count: &str| {
            table::row(&[label, "", "", count, "", &record.file], &columns)
        };
        let label_row = |insects: Vec<&Insect>| {
            let Insect { label, rank, stage, rect, .. } = insects[0];
            let mean = insects.iter().map(|it| it.score).sum::<f32>() / insects.len() as f32;
            let [rank, score] =
                [rank.to_string(), format!("{mean:.2}")].map(|cell| label.as_ref().map(|_| cell));
            // A name for the whole photo says nothing of how many there are.
            let count = rect.map(|_| insects.len().to_string());
            let label = label.clone().or(Some(UNKNOWN.into()));
            let cells = [label, rank, stage.clone(), count, score, Some(record.file.clone())];
            table::row(&cells.map(Option::unwrap_or_default), &columns)
        };
        let rows = match &record.status {
            Status::Failed { .. } => row(FAILED, ""),
            Status::Ok(Findings { outcome, insects, .. }) => match outcome {
                Outcome::PoorPhoto => row(POOR_PHOTO, ""),
                Outcome::NoneFound => row(NONE_FOUND, "0"),
                Outcome::Insects => by_label(insects).into_iter().map(label_row).collect(),
            },
        };
        header + &rows
    }
}

/// Those of one label and stage together, the commonest first.
fn by_label(insects: &[Insect]) -> Vec<Vec<&Insect>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for insect in insects {
        groups.entry((&insect.label, insect.rank as u8, &insect.stage)).or_default().push(insect);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|insects| Reverse(insects.len()));
    groups
}

/// An insect with the facts of its photo, or a photo that has none: one row of a table.
#[derive(Clone, Default, Serialize)]
pub struct FlatRow {
    file: String,
    status: &'static str,
    outcome: Option<Outcome>,
    label: Option<String>,
    rank: Option<Rank>,
    score: Option<f32>,
    scientific_name: Option<String>,
    taxon_rank: Option<TaxonRank>,
    stage: Option<String>,
    role: Option<Role>,
    unfamiliar: Option<bool>,
    left: Option<f32>,
    top: Option<f32>,
    right: Option<f32>,
    bottom: Option<f32>,
    box_score: Option<f32>,
    width: Option<u32>,
    height: Option<u32>,
    taken_at: Option<String>,
    latitude: Option<f64>,
    longitude: Option<f64>,
    error: Option<String>,
}

fn csv_rows(record: &Record, with_header: bool) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(with_header).from_writer(Vec::new());
    FlatRow::all_of(record, inert).iter().try_for_each(|row| writer.serialize(row))?;
    Ok(writer.into_inner()?)
}

impl FlatRow {
    /// Whatever text may be a user's goes through `spell`.
    pub fn all_of(record: &Record, spell: fn(&str) -> String) -> Vec<Self> {
        let row = Self { file: spell(&record.file), ..Self::default() };
        let findings = match &record.status {
            Status::Failed { error } => {
                return vec![Self { status: "failed", error: Some(spell(error)), ..row }];
            }
            Status::Ok(findings) => findings,
        };
        let row = Self {
            status: "ok",
            outcome: Some(findings.outcome),
            width: Some(findings.width),
            height: Some(findings.height),
            taken_at: findings.taken_at.clone(),
            latitude: findings.latitude,
            longitude: findings.longitude,
            ..row
        };
        let of_insect = |insect: &Insect| Self {
            label: insect.label.as_deref().map(spell),
            scientific_name: insect.scientific_name.as_deref().map(spell),
            taxon_rank: insect.taxon_rank,
            stage: insect.stage.as_deref().map(spell),
            role: insect.role,
            unfamiliar: Some(insect.unfamiliar),
            rank: Some(insect.rank),
            score: Some(insect.score),
            left: insect.rect.map(|rect| rect.left),
            top: insect.rect.map(|rect| rect.top),
            right: insect.rect.map(|rect| rect.right),
            bottom: insect.rect.map(|rect| rect.bottom),
            box_score: insect.box_score,
            ..row.clone()
        };
        if findings.insects.is_empty() {
            vec![row]
        } else {
            findings.insects.iter().map(of_insect).collect()
        }
    }
}
