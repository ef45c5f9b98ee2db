//! A taught model: everything that names insects, and the facts about how it was made.

mod file;
mod tensor_file;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
pub use file::FORMAT_VERSION;
use instar_data::{Split, class_key};
use serde::{Deserialize, Serialize};
pub(crate) use tensor_file::TensorFile;

use instar_nets::checkpoint::Backbone;

use crate::{Encoder, Fingerprint, Head, WeightSource, evaluate::Share, train::Training};

/// A backbone, a head and their classes.
#[derive(Clone, Debug)]
pub struct Model {
    /// The classes, in the order of the head's outputs.
    pub classes: Vec<Class>,
    /// Turns a photo into features.
    pub encoder: Encoder,
    /// Turns features into probabilities.
    pub head: Head,
    /// Where it came from.
    pub card: Card,
    /// The photos that it was fitted (`Train`) and tuned (`Val`) on, so that it is not tested on them.
    pub seen: BTreeMap<Fingerprint, Split>,
}

/// Something that a model can name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// Spelled as in the user's data.
    pub label: String,
    /// How many training photos showed it.
    pub photos: usize,
}

/// How a model was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The program and its version.
    pub made_by: String,
    /// The engine that computed the features.
    pub engine: String,
    /// The terms of the backbone's weights.
    pub backbone_licence: String,
    /// The labelled sets.
    pub sources: Vec<Source>,
    /// Accuracy on the validation photos. They chose the settings, so it is a little flattering.
    pub validation: Option<Share>,
    /// What its maker wants users to know, such as terms of use.
    pub note: Option<String>,
    /// Present if the network itself was trained.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub training: Option<Training>,
}

impl Card {
    /// The card of a model that this program is making from a pretrained encoder.
    pub(crate) fn new(pretrained: &Encoder, engine: String) -> Self {
        let published = Backbone::named(&pretrained.name)
            .ok()
            .filter(|_| matches!(pretrained.weights, WeightSource::Hub(_)));
        Self {
            made_by: concat!("instar ", env!("CARGO_PKG_VERSION")).into(),
            engine,
            backbone_licence: published.map_or("not known", |backbone| &backbone.licence).into(),
            sources: Vec::new(),
            validation: None,
            note: None,
            training: None,
        }
    }
}

/// A labelled set that a model was taught from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The name of its folder or file. The rest of the path is private.
    pub name: String,
    /// Its layout.
    pub layout: String,
    /// Its labelled photos, in all splits.
    pub photos: usize,
}

impl Model {
    /// The model inside the program.
    pub fn starter() -> Result<Self> {
        Self::from_bytes(include_bytes!("../../../../models/starter.safetensors"))
            .context("cannot read the starter model")
    }

    /// The class with this label or, failing that, one that differs only in case or spacing.
    pub fn class_named(&self, label: &str) -> Option<usize> {
        let labels = || self.classes.iter().map(|class| class.label.as_str());
        let key = class_key(label);
        labels()
            .position(|own| own == label)
            .or_else(|| labels().position(|own| class_key(own) == key))
    }
}
