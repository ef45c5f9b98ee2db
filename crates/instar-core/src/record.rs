//! What instar says about one photo. Every interface gives this same record.

use instar_data::Rect;
use serde::{Deserialize, Serialize};

/// The answer for one photo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The photo, as the user named it.
    pub file: String,
    /// What came of it.
    #[serde(flatten)]
    pub status: Status,
}

/// Whether a photo could be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Status {
    /// It was read.
    Ok(Findings),
    /// It was not.
    Failed {
        /// Why.
        error: String,
    },
}

/// What is in a photo that was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The gist.
    pub outcome: Outcome,
    /// Of the upright photo, in pixels.
    pub width: u32,
    /// Of the upright photo, in pixels.
    pub height: u32,
    /// The camera's time in ISO 8601, with its offset if it recorded one.
    pub taken_at: Option<String>,
    /// In degrees north.
    pub latitude: Option<f64>,
    /// In degrees east.
    pub longitude: Option<f64>,
    /// The likeliest classes for the main subject, whether or not there is an insect.
    pub candidates: Vec<Candidate>,
    /// What instar asserts.
    pub insects: Vec<Insect>,
}

/// The gist of a photo.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// At least one insect is reported.
    Insects,
    /// The photo is clear, and no insect was found in it.
    NoneFound,
    /// Nothing can be made out.
    PoorPhoto,
}

/// One insect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Insect {
    /// Where it is; `None` from a model that has no detector.
    #[serde(rename = "box")]
    pub rect: Option<Rect>,
    /// How sure the detector is that it is an insect.
    pub box_score: Option<f32>,
    /// Its name.
    pub label: String,
    /// What kind of name that is.
    pub rank: Rank,
    /// The probability of that name, given that the insect is of one of the model's classes.
    pub score: f32,
    /// The likeliest classes.
    pub candidates: Vec<Candidate>,
}

/// What kind of name an insect was given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    /// One of the model's classes.
    Class,
}

/// A class and its probability.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Candidate {
    pub label: String,
    pub score: f32,
}
