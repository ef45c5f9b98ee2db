use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Architecture, Network, Normalisation};

/// A network that users can name, with its published checkpoint.
#[derive(Clone, Debug, Deserialize)]
pub struct Backbone {
    /// What users call it.
    pub name: String,
    /// The terms of its weights.
    pub licence: String,
    /// The family and its configuration.
    pub architecture: Architecture,
    /// Where its weights are.
    #[serde(flatten)]
    pub checkpoint: HubFile,
    #[serde(default)]
    colours: Colours,
}

/// A file on the Hugging Face hub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HubFile {
    /// `owner/name`.
    pub repository: String,
    /// A commit, or a branch.
    #[serde(default = "main_branch")]
    pub revision: String,
    /// The file's name in the repository.
    #[serde(default = "usual_file")]
    pub file: String,
    /// The hash of its bytes, where that is known before asking the hub.
    pub sha256: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Colours {
    #[default]
    Imagenet,
    Symmetric,
    Clip,
}

fn main_branch() -> String {
    "main".into()
}

fn usual_file() -> String {
    "model.safetensors".into()
}

impl Backbone {
    /// Every backbone.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct Table {
            backbone: Vec<Backbone>,
        }
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            toml::from_str(include_str!("backbones.toml")).expect("backbones.toml is well formed")
        });
        &TABLE.backbone
    }

    /// The backbone of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::all().iter().find(|backbone| backbone.name == name).with_context(|| {
            let names: Vec<_> = Self::all().iter().map(|backbone| backbone.name.as_str()).collect();
            format!("there is no backbone called {name}; choose from {}", names.join(", "))
        })
    }

    /// The network for square photos with this side.
    pub fn network(&self, size: usize) -> Network {
        let normalisation = match self.colours {
            Colours::Imagenet => Normalisation::IMAGENET,
            Colours::Symmetric => Normalisation::SYMMETRIC,
            Colours::Clip => Normalisation::CLIP,
        };
        Network { architecture: self.architecture.clone(), size, normalisation, classifier: None }
    }
}
