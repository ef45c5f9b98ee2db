//! Features and logits that another program made, so that any model can join a comparison.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use instar_data::{LabelledSet, Split, UNNAMED, USUAL_SHARES};
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Class, Head, Lesson, Runtime, Views,
    decide::{sharpness, softmax},
    encoder::unit,
    ensemble::{Ballot, Choice, Rule},
    evaluate::{Part, Prediction, Scores},
    lessons::{copies::split_keeping_together, joined},
    reading::short_hash,
};

/// The head's time grows with the cube of this.
const WIDEST: usize = 8192;

/// One row of numbers for each of some photos, by their real paths.
pub struct Table(pub BTreeMap<PathBuf, Vec<f32>>);

/// A table with a column for each class.
#[allow(missing_docs)]
pub struct Logits {
    pub classes: Vec<Class>,
    pub table: Table,
}

/// A photo of a set, with the class of its main subject.
#[allow(missing_docs)]
pub struct Example {
    pub file: PathBuf,
    pub label: String,
    pub split: Split,
}

/// The parts of an [`Evaluation`](crate::evaluate::Evaluation) that logits allow.
#[derive(Serialize)]
pub struct Scored {
    split: String,
    #[serde(flatten)]
    scores: Scores,
    unknown_classes: BTreeMap<String, usize>,
}

/// The photos of some sets that show a class, split as `teach` splits them with this seed.
pub fn examples(
    sets: Vec<(String, LabelledSet)>,
    seed: u64,
    runtime: &Runtime,
) -> Result<Vec<Example>> {
    let (LabelledSet { classes, mut photos, .. }, mut failures) = joined(sets, runtime);
    split_keeping_together(&mut photos, USUAL_SHARES, seed, runtime, &mut failures)?;
    let examples = photos.into_iter().filter_map(|photo| {
        let label =
            Some(classes[photo.label.main_class()?].clone()).filter(|own| own != UNNAMED)?;
        Some(Example { file: photo.path, label, split: photo.split? })
    });
    Ok(examples.collect())
}

impl Table {
    /// `values` holds a row for each file.
    pub fn new(files: &[PathBuf], values: &[f32]) -> Result<Self> {
        let width = values.len().checked_div(files.len()).context("there are no photos")?;
        ensure!(width * files.len() == values.len(), "the rows differ in length");
        ensure!(
            (2..=WIDEST).contains(&width),
            "a row has {width} numbers, and may have 2 to {WIDEST}"
        );
        let mut rows = BTreeMap::new();
        for (file, row) in files.iter().zip(values.chunks(width)) {
            let name = file.display();
            ensure!(
                row.iter().all(|own| own.is_finite()),
                "the row of {name} holds NaN or infinity"
            );
            ensure!(rows.insert(real(file)?, row.to_vec()).is_none(), "{name} has two rows");
        }
        Ok(Self(rows))
    }

    fn row(&self, file: &Path) -> Result<&Vec<f32>> {
        self.0.get(&real(file)?).with_context(|| format!("there is no row for {}", file.display()))
    }

    /// Fits `teach`'s head on these features of the training photos, and gives its logits for every row.
    pub fn taught(&self, examples: &[Example], runtime: &Runtime) -> Result<Logits> {
        let labels = BTreeSet::from_iter(of(Split::Train, examples).map(|own| &own.label));
        ensure!(labels.len() > 1, "a head needs training photos of at least two classes");
        let classes = Vec::from_iter(labels.into_iter().map(|label| Class::new(label, 0)));
        let lessons = |split| {
            let lesson = |(file, class): (&Path, usize)| {
                let views =
                    Views { crop: None, whole: Some(Vec::from_iter(unit(self.row(file)?))) };
                Ok(Lesson { views, class, stage: None, photo: order_of(self.row(file)?) })
            };
            let mut all =
                known(split, examples, &classes).map(lesson).collect::<Result<Vec<_>>>()?;
            all.sort_by_key(|lesson| lesson.photo);
            anyhow::Ok(all)
        };
        let (train, val) = (lessons(Split::Train)?, lessons(Split::Val)?);
        let head = Head::fit(&train, &val, classes.len(), &*runtime.progress)?;
        let outputs =
            val.par_iter().map(|own| (head.impression(own.views.first()).outputs, own.class));
        let (sharpness, _) = sharpness::fit(&outputs.collect::<Vec<_>>());
        let rows = self.0.par_iter().map(|(file, row)| {
            (file.clone(), head.impression(&Vec::from_iter(unit(row))).logits(sharpness))
        });
        Ok(Logits { table: Self(rows.collect()), classes })
    }
}

impl Logits {
    /// Refuses labels that are not one for each column.
    pub fn new(labels: Vec<String>, table: Table) -> Result<Self> {
        let (count, width) = (labels.len(), table.0.values().next().map_or(0, Vec::len));
        ensure!(count == width, "there are {count} classes, but a row has {width} logits");
        ensure!(BTreeSet::from_iter(&labels).len() == count, "two classes have the same label");
        Ok(Self { classes: labels.into_iter().map(|label| Class::new(label, 0)).collect(), table })
    }

    /// Fits a fusion on the validation photos, and gives its logits for the rows that all members have.
    pub fn fused(members: &[Self], examples: &[Example], rule: Option<Rule>) -> Result<Self> {
        let [Self { classes, table }, _, ..] = members else {
            bail!("fusing needs at least two members")
        };
        let orders =
            members.iter().map(|own| own.columns_of(classes)).collect::<Result<Vec<_>>>()?;
        let logits = |file: &Path| {
            let reordered = |(own, order): (&Self, &Vec<usize>)| {
                own.table.row(file).map(|row| order.iter().map(|&column| row[column]).collect())
            };
            members.iter().zip(&orders).map(reordered).collect::<Result<Vec<_>>>()
        };
        let ballot = |(file, truth)| Ok(Ballot { logits: logits(file)?, truth });
        let ballots = known(Split::Val, examples, classes).map(ballot).collect::<Result<_>>()?;
        let fusion = Choice::shuffled(rule, ballots)?.fusion;
        let rows = table
            .0
            .keys()
            .filter_map(|file| Some((file.clone(), fusion.apply(&logits(file).ok()?))));
        Ok(Self { table: Table(rows.collect()), classes: classes.clone() })
    }

    fn columns_of(&self, classes: &[Class]) -> Result<Vec<usize>> {
        let column = |Class { label, .. }: &Class| {
            Class::labelled(label, &self.classes).with_context(|| {
                format!("members need the same classes, but one lacks \"{label}\"")
            })
        };
        let columns = classes.iter().map(column).collect::<Result<Vec<_>>>()?;
        let count = BTreeSet::from_iter(&columns).len();
        ensure!([count; 2] == [classes.len(), self.classes.len()], "members need the same classes");
        Ok(columns)
    }

    /// Scores them as `evaluate` scores a model's first candidates.
    pub fn scored(&self, examples: &[Example], part: Option<Part>) -> Result<Scored> {
        let has_test = of(Split::Test, examples).next().is_some();
        let part = part.unwrap_or(Part::Split(if has_test { Split::Test } else { Split::Val }));
        let (mut classes, mut predictions) = (self.classes.clone(), Vec::new());
        known(Split::Train, examples, &self.classes)
            .for_each(|(_, class)| classes[class].photos += 1);
        let mut unknown_classes = BTreeMap::new();
        for Example { file, label, .. } in examples.iter().filter(|own| part.holds(own.split)) {
            match Class::labelled(label, &classes) {
                Some(truth) => predictions
                    .push(Prediction { truth, probabilities: softmax(self.table.row(file)?, 1.0) }),
                None => *unknown_classes.entry(label.clone()).or_default() += 1,
            }
        }
        let scores = Scores::new(&classes, &predictions)
            .with_context(|| format!("the set has no {part} photos of these classes"))?;
        Ok(Scored { split: part.to_string(), scores, unknown_classes })
    }
}

fn real(file: &Path) -> Result<PathBuf> {
    file.canonicalize().with_context(|| {
        format!("a row is keyed by its photo's path, and {} is none", file.display())
    })
}

/// A random order that the numbers alone decide.
fn order_of(numbers: &[f32]) -> u64 {
    short_hash(&Vec::from_iter(numbers.iter().flat_map(|own| own.to_le_bytes())))
}

fn of(split: Split, examples: &[Example]) -> impl Iterator<Item = &Example> {
    examples.iter().filter(move |own| own.split == split)
}

/// The photos of a split that are of these classes, each with its class.
fn known<'a>(
    split: Split,
    examples: &'a [Example],
    classes: &[Class],
) -> impl Iterator<Item = (&'a Path, usize)> {
    of(split, examples)
        .filter_map(|own| Some((own.file.as_path(), Class::labelled(&own.label, classes)?)))
}
