//! Recipes: everything that decides a training run. docs/training.md describes each setting.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use instar_nets::{Architecture, Network, checkpoint::Backbone};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

/// The recipes that are built in. The first is the default.
pub const RECIPES: [(&str, &str); 3] = [
    ("finetune", include_str!("../../recipes/finetune.toml")),
    ("li-net-paper", include_str!("../../recipes/li-net-paper.toml")),
    ("transformer-paper", include_str!("../../recipes/transformer-paper.toml")),
];

/// How to train.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Recipe {
    pub backbone: String,
    pub size: usize,
    pub cbam: bool,
    pub centres: usize,

    pub epochs: usize,
    pub patience: usize,
    pub batch: usize,
    pub micro_batch: Option<usize>,
    pub optimiser: Method,
    pub learning_rate: f64,
    pub final_learning_rate: f64,
    pub warmup_epochs: f64,
    pub weight_decay: f64,
    pub decay_everything: bool,
    pub frozen: f64,
    pub first_layer_rate: f64,
    pub head_rate: f64,
    pub probe: bool,
    pub averaging: f64,

    pub balance: f64,
    pub dropout: f64,
    pub label_smoothing: f64,
    pub mixup: f64,

    pub flip: bool,
    pub crop: f32,
    pub rotation: f32,
    pub brightness: f32,
    pub contrast: f32,
    pub saturation: f32,
}

/// An optimiser, with PyTorch's usual settings; SGD has a momentum of 0.9.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Method {
    AdamW,
    Adam,
    Sgd,
}

impl Recipe {
    /// A built-in recipe or a TOML file, with these settings changed.
    pub fn load(name: &Path, changes: &[(String, String)]) -> Result<Self> {
        let read = || {
            let mut table = name.to_str().and_then(built_in).map_or_else(|| from_file(name), Ok)?;
            for (key, value) in changes {
                // Words need no quotes on a command line.
                table.insert(
                    key.clone(),
                    value.parse().unwrap_or_else(|_| Value::String(value.clone())),
                );
            }
            let recipe: Self = table.try_into()?;
            recipe.check().map(|()| recipe)
        };
        read().with_context(|| format!("cannot use the recipe {}", name.display()))
    }

    /// The network, before it has a classifier.
    pub fn network(&self) -> Result<Network> {
        let mut network = Backbone::named(&self.backbone)?.network(self.size);
        match &mut network.architecture {
            Architecture::Resnet(resnet) => resnet.cbam = self.cbam,
            _ => ensure!(
                !self.cbam,
                "CBAM is for ResNet and ResNeXt; for {}, set cbam=false",
                self.backbone
            ),
        }
        Ok(network)
    }

    /// The learning rate `done` epochs into the run: a linear rise, then half a cosine.
    pub fn rate_at(&self, done: f64, step: f64) -> f64 {
        let warmup = self.warmup_epochs.min(self.epochs as f64 / 2.0);
        if done < warmup {
            return self.learning_rate * ((done + step) / warmup).min(1.0);
        }
        let angle = std::f64::consts::PI * (done - warmup) / (self.epochs as f64 - warmup);
        let last = self.final_learning_rate.min(self.learning_rate);
        last + (self.learning_rate - last) * (1.0 + angle.cos()) / 2.0
    }

    fn check(&self) -> Result<()> {
        for (name, value, range) in [
            ("centres", self.centres as f64, 1.0..=16.0),
            ("epochs", self.epochs as f64, 1.0..=10_000.0),
            ("batch", self.batch as f64, 2.0..=4096.0),
            ("micro_batch", self.micro_batch.unwrap_or(2) as f64, 2.0..=4096.0),
            ("learning_rate", self.learning_rate, 0.0..=f64::from(f32::MAX)),
            ("final_learning_rate", self.final_learning_rate, 0.0..=1.0),
            ("warmup_epochs", self.warmup_epochs, 0.0..=10_000.0),
            ("weight_decay", self.weight_decay, 0.0..=10.0),
            ("frozen", self.frozen, 0.0..=1.0),
            ("first_layer_rate", self.first_layer_rate, 0.0..=1.0),
            ("head_rate", self.head_rate, 0.0..=1000.0),
            ("averaging", self.averaging, 0.0..=10_000.0),
            ("balance", self.balance, 0.0..=1.0),
            ("dropout", self.dropout, 0.0..=0.95),
            ("label_smoothing", self.label_smoothing, 0.0..=0.5),
            ("mixup", self.mixup, 0.0..=100.0),
            ("crop", self.crop.into(), 0.01..=1.0),
            ("rotation", self.rotation.into(), 0.0..=180.0),
            ("brightness", self.brightness.into(), 0.0..=1.0),
            ("contrast", self.contrast.into(), 0.0..=1.0),
            ("saturation", self.saturation.into(), 0.0..=1.0),
        ] {
            ensure!(
                range.contains(&value),
                "{name} is {value}, but must be from {:?} to {:?}",
                range.start(),
                range.end()
            );
        }
        self.network()?.graph().map(drop)
    }
}

fn built_in(name: &str) -> Option<Table> {
    let (_, text) = RECIPES.iter().find(|(own, _)| *own == name)?;
    Some(text.parse().expect("built-in recipes are well formed"))
}

/// A file holds only what differs from its `base`.
fn from_file(path: &Path) -> Result<Table> {
    let names = RECIPES.map(|(name, _)| name).join(", ");
    ensure!(path.exists(), "it is neither a file nor one of {names}");
    let mut own: Table =
        std::fs::read_to_string(path).context("it must be text, saved as UTF-8")?.parse()?;
    let base = own.remove("base").unwrap_or_else(|| RECIPES[0].0.into());
    let Some(mut table) = base.as_str().and_then(built_in) else {
        bail!("base must be one of {names}")
    };
    table.extend(own);
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(name: impl AsRef<Path>, changes: &[(&str, &str)]) -> Result<Recipe, String> {
        let changes: Vec<_> =
            changes.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Recipe::load(name.as_ref(), &changes).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_file_from_windows_changes_its_base_and_the_command_line_changes_both() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mine.toml");
        std::fs::write(&path, "\u{feff}base = 'li-net-paper'\r\nepochs = 3\r\nmixup = 1\r\n")
            .unwrap();
        let expected = Recipe {
            epochs: 4,
            mixup: 1.0,
            optimiser: Method::Sgd,
            ..load("li-net-paper", &[]).unwrap()
        };
        assert_eq!(load(&path, &[("epochs", "4"), ("optimiser", "sgd")]), Ok(expected));
    }

    #[test]
    fn mistakes_are_named() {
        for (name, change, cause) in [
            ("fine-tune", ("epochs", "1"), "nor one of finetune"),
            ("finetune", ("epoch", "1"), "unknown field `epoch`"),
            ("finetune", ("epochs", "many"), "epochs"),
            ("finetune", ("dropout", "nan"), "dropout is NaN"),
            ("transformer-paper", ("cbam", "true"), "set cbam=false"),
        ] {
            let error = load(name, &[change]).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn the_rate_rises_and_then_falls_by_a_cosine() {
        let changes = [
            ("epochs", "10"),
            ("warmup_epochs", "2"),
            ("learning_rate", "1"),
            ("final_learning_rate", "0.2"),
        ];
        let recipe = load("finetune", &changes).unwrap();
        for (done, rate) in [(0.0, 0.25), (1.0, 0.75), (2.0, 1.0), (6.0, 0.6), (10.0, 0.2)] {
            assert!((recipe.rate_at(done, 0.5) - rate).abs() < 1e-12, "{done}");
        }
    }
}
