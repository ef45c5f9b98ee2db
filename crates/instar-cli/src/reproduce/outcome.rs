//! What came of one row on one split and seed, and how it is kept.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use instar_core::{
    Class,
    ensemble::{Ballot, Choice, Rule},
    evaluate::{Prediction, Scores, likeliest},
    files::{Existing, write_atomically},
    softmax,
    train::Epoch,
};
use instar_data::{Split, inert};
use serde::{Deserialize, Serialize};

const FACTS: &str = "json";
const LOGITS: &str = "logits.csv";

#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub classes: Vec<Class>,
    pub history: Vec<Epoch>,
    pub centre_wins: Vec<Vec<usize>>,
    pub training_seconds: f64,
    pub milliseconds_a_photo: f64,
    /// Each in order of file.
    #[serde(skip)]
    pub val: Vec<Scored>,
    #[serde(skip)]
    pub test: Vec<Scored>,
}

#[derive(Clone)]
pub struct Scored {
    pub file: String,
    pub truth: usize,
    pub logits: Vec<f32>,
}

impl Scored {
    pub fn is_right(&self) -> bool {
        likeliest(&self.logits)[0] == self.truth
    }
}

impl Outcome {
    /// The facts are written last, so they say that the row is done.
    pub fn save(&self, stem: &Path) -> Result<()> {
        write_atomically(&stem.with_added_extension(LOGITS), Existing::Replace, |out| {
            let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
            let labels = Vec::from_iter(self.classes.iter().map(|class| inert(&class.label)));
            writer.serialize((["file", "split", "true class"], labels))?;
            for (split, photos) in [(Split::Val, &self.val), (Split::Test, &self.test)] {
                for Scored { file, truth, logits } in photos {
                    writer.serialize((file, split.to_string(), truth, logits))?;
                }
            }
            Ok(writer.flush()?)
        })?;
        write_atomically(&stem.with_added_extension(FACTS), Existing::Replace, |out| {
            Ok(serde_json::to_writer(out, self)?)
        })
    }

    pub fn is_saved(stem: &Path) -> bool {
        stem.with_added_extension(FACTS).exists()
    }

    pub fn load(stem: &Path) -> Result<Self> {
        let read = || {
            let mut own: Self =
                serde_json::from_slice(&std::fs::read(stem.with_added_extension(FACTS))?)?;
            for row in csv::Reader::from_path(stem.with_added_extension(LOGITS))?.records() {
                let (file, split, truth, logits): (_, String, _, Vec<f32>) =
                    row?.deserialize(None)?;
                ensure!(
                    logits.len() == own.classes.len() && truth < logits.len(),
                    "its logits do not fit its classes"
                );
                let part = if split.parse::<Split>()? == Split::Val {
                    &mut own.val
                } else {
                    &mut own.test
                };
                part.push(Scored { file, truth, logits });
            }
            ensure!(!own.val.is_empty() && !own.test.is_empty(), "it has no logits");
            Ok(own)
        };
        read().with_context(|| {
            format!(
                "cannot read the results of {}; delete its files to run it again",
                stem.display()
            )
        })
    }

    /// On the test photos.
    pub fn scores(&self) -> Scores {
        let prediction = |own: &Scored| Prediction {
            truth: own.truth,
            probabilities: softmax(&own.logits, 1.0),
        };
        Scores::new(&self.classes, &Vec::from_iter(self.test.iter().map(prediction)))
            .expect("there are test photos")
    }

    /// Fits a fusion on the members' validation photos, as `instar ensemble` does.
    pub fn fused(members: &[&Self], rule: Option<Rule>) -> Result<Self> {
        let (first, files) = (members[0], |own: &Self| [own.val.len(), own.test.len()]);
        ensure!(
            members.iter().all(|own| files(own) == files(first)),
            "the members were scored on different photos"
        );
        let logits = |part: fn(&Self) -> &Vec<Scored>, place: usize| {
            Vec::from_iter(members.iter().map(|own| part(own)[place].logits.clone()))
        };
        let ballot = |(place, own): (usize, &Scored)| Ballot {
            logits: logits(|own| &own.val, place),
            truth: own.truth,
        };
        let fusion =
            Choice::shuffled(rule, first.val.iter().enumerate().map(ballot).collect())?.fusion;
        let fused = |part: fn(&Self) -> &Vec<Scored>| {
            let photos = part(first).iter().enumerate();
            photos
                .map(|(place, own)| Scored {
                    logits: fusion.apply(&logits(part, place)),
                    ..own.clone()
                })
                .collect()
        };
        Ok(Self {
            classes: first.classes.clone(),
            history: Vec::new(),
            centre_wins: Vec::new(),
            training_seconds: members.iter().map(|own| own.training_seconds).sum(),
            milliseconds_a_photo: members.iter().map(|own| own.milliseconds_a_photo).sum(),
            val: fused(|own| &own.val),
            test: fused(|own| &own.test),
        })
    }
}
