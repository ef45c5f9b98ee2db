//! Recipes: everything that decides a training run. docs/training.md describes each setting.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use instar_data::{Augmentation, Staging, Tint};
use instar_nets::{Architecture, Guide, Network, Normalisation, Scale, Yolo, checkpoint::Backbone};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Framing;

/// The recipes that are built in. The first is the default.
pub const RECIPES: [(&str, &str); 6] = [
    ("finetune", include_str!("../../recipes/finetune.toml")),
    ("distill", include_str!("../../recipes/distill.toml")),
    ("li-net-paper", include_str!("../../recipes/li-net-paper.toml")),
    ("transformer-paper", include_str!("../../recipes/transformer-paper.toml")),
    ("detector", include_str!("../../recipes/detector.toml")),
    ("detector-paper", include_str!("../../recipes/detector-paper.toml")),
];

/// How to train.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Recipe {
    pub backbone: String,
    pub size: usize,

    pub epochs: usize,
    pub patience: usize,
    pub batch: usize,
    /// 0 is as many as fit.
    pub micro_batch: usize,
    pub optimiser: Method,
    pub learning_rate: f64,
    pub final_learning_rate: f64,
    pub warmup_epochs: f64,
    pub weight_decay: f64,
    pub decay_everything: bool,
    pub clip: f64,
    pub frozen: f64,
    pub first_layer_rate: f64,
    pub averaging: f64,
    pub balance: f64,

    #[serde(flatten)]
    pub task: Task,
}

/// What is trained, and the settings that only it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Task {
    Classify(Classifying),
    Detect(Detecting),
}

/// The settings of a classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Classifying {
    pub cbam: bool,
    pub centres: usize,
    pub framing: Framing,
    /// 0 trains whole kernels.
    pub rank: usize,
    pub head_rate: f64,
    pub probe: bool,
    /// Whether `teach`'s head replaces a classifier of one centre once training is over.
    pub refit: bool,
    pub dropout: f64,
    pub label_smoothing: f64,
    pub mixup: f64,
    #[serde(flatten)]
    pub augmentation: Augmentation,
}

/// The settings of a detector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Detecting {
    pub start: Start,
    pub species: bool,
    pub guide: String,
    pub guide_stride: usize,
    pub guide_rate: f64,
    pub crowds: f64,
    pub plain_epochs: usize,
    #[serde(flatten)]
    pub staging: Staging,
}

/// The weights that a detector starts from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// Random ones.
    Scratch,
    /// Those of the starter model's detector.
    Starter,
    /// Ultralytics', trained on COCO.
    Coco,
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
            for (key, text) in changes {
                // Words need no quotes on a command line.
                change(&mut table, key, text.parse().unwrap_or_else(|_| text.as_str().into()))?;
            }
            let recipe: Self = table.try_into()?;
            recipe.check().map(|()| recipe)
        };
        read().with_context(|| format!("cannot use the recipe {}", name.display()))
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
        within(&[
            ("epochs", self.epochs as f64, 1.0, 10_000.0),
            ("batch", self.batch as f64, 2.0, 4096.0),
            ("micro_batch", self.micro_batch as f64, 0.0, 4096.0),
            ("learning_rate", self.learning_rate, 0.0, f32::MAX.into()),
            ("final_learning_rate", self.final_learning_rate, 0.0, 1.0),
            ("warmup_epochs", self.warmup_epochs, 0.0, 10_000.0),
            ("weight_decay", self.weight_decay, 0.0, 10.0),
            ("clip", self.clip, 0.0, 1e6),
            ("frozen", self.frozen, 0.0, 1.0),
            ("first_layer_rate", self.first_layer_rate, 0.0, 1.0),
            ("averaging", self.averaging, 0.0, 10_000.0),
            ("balance", self.balance, 0.0, 1.0),
        ])?;
        let tint = match &self.task {
            Task::Classify(own) => {
                within(&[
                    ("centres", own.centres as f64, 1.0, 16.0),
                    ("rank", own.rank as f64, 0.0, 1024.0),
                    ("head_rate", own.head_rate, 0.0, 1000.0),
                    ("dropout", own.dropout, 0.0, 0.95),
                    ("label_smoothing", own.label_smoothing, 0.0, 0.5),
                    ("mixup", own.mixup, 0.0, 100.0),
                    ("crop", own.augmentation.crop.into(), 0.01, 1.0),
                    ("rotation", own.augmentation.rotation.into(), 0.0, 180.0),
                ])?;
                own.network(self)?.graph()?;
                own.augmentation.tint
            }
            Task::Detect(own) => {
                within(&[
                    ("frozen", self.frozen, 0.0, 0.9),
                    ("guide_rate", own.guide_rate, 0.0, 1.0),
                    ("crowds", own.crowds, 0.0, 1.0),
                    ("mosaic", own.staging.mosaic.into(), 0.0, 1.0),
                    ("insets", own.staging.insets.into(), 0.0, 1.0),
                    ("zoom", own.staging.zoom.into(), 0.0, 0.95),
                ])?;
                own.network(self, 1)?.check(self.size, self.size)?;
                own.staging.tint
            }
        };
        let Tint { brightness, contrast, saturation, hue } = tint;
        within(&[
            ("brightness", brightness.into(), 0.0, 1.0),
            ("contrast", contrast.into(), 0.0, 1.0),
            ("saturation", saturation.into(), 0.0, 1.0),
            ("hue", hue.into(), 0.0, 180.0),
        ])
    }
}

impl Classifying {
    /// The network, before it has a classifier.
    pub fn network(&self, recipe: &Recipe) -> Result<Network> {
        let name = &recipe.backbone;
        ensure!(scale_named(name).is_none(), "{name} is a detector; add --recipe detector");
        let mut network = Backbone::named(name)?.network(recipe.size);
        match &mut network.architecture {
            Architecture::Resnet(resnet) => resnet.cbam = self.cbam,
            _ => ensure!(!self.cbam, "CBAM is for ResNet and ResNeXt; for {name}, set cbam=false"),
        }
        Ok(network)
    }
}

impl Detecting {
    /// The backbone that guides it, if any.
    pub fn guide(&self) -> Result<Option<&'static Backbone>> {
        (self.guide != "none").then(|| Backbone::named(&self.guide)).transpose()
    }

    /// The network for this many classes.
    pub fn network(&self, recipe: &Recipe, classes: usize) -> Result<Yolo> {
        let scale = scale_named(&recipe.backbone)
            .context("a detector's backbone is yolov8n, yolov8s, yolov8m, yolov8l or yolov8x")?;
        let guide = self.guide()?.map(|backbone| match backbone.network(recipe.size) {
            Network {
                architecture: Architecture::Vit(vit),
                normalisation: Normalisation::IMAGENET,
                ..
            } => Ok(Guide { vit, stride: self.guide_stride }),
            _ => bail!("a guide is a DINOv2 or a DeiT, or none"),
        });
        Ok(Yolo { scale, classes, guide: guide.transpose()? })
    }
}

fn scale_named(name: &str) -> Option<Scale> {
    Scale::ALL.into_iter().find_map(|(own, scale)| (own == name).then_some(scale))
}

fn within(settings: &[(&str, f64, f64, f64)]) -> Result<()> {
    for &(name, value, least, most) in settings {
        ensure!(
            (least..=most).contains(&value),
            "{name} is {value}, but must be from {least:?} to {most:?}"
        );
    }
    Ok(())
}

/// A built-in recipe has every setting of its task, so it says which there are, and of what kind.
fn change(table: &mut Table, key: &str, value: Value) -> Result<()> {
    let Some(old) = table.get(key).filter(|_| key != "task") else {
        let known: Vec<_> = table.keys().map(String::as_str).filter(|&key| key != "task").collect();
        bail!("it has no setting called {key}; it has {}", known.join(", "))
    };
    let (fits, kind) = match old {
        Value::Integer(_) => {
            (value.as_integer().is_some_and(|number| number >= 0), "a whole number")
        }
        Value::Float(_) => (value.is_float() || value.is_integer(), "a number"),
        Value::Boolean(_) => (value.is_bool(), "true or false"),
        _ => (value.is_str(), "a word"),
    };
    ensure!(fits, "{key} must be {kind}");
    let value =
        value.as_integer().filter(|_| old.is_float()).map_or(value, |whole| (whole as f64).into());
    table.insert(key.into(), value);
    Ok(())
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
    own.into_iter().try_for_each(|(key, value)| change(&mut table, &key, value))?;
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
        std::fs::write(&path, "\u{feff}base = 'li-net-paper'\r\nepochs = 3\r\nbalance = 1\r\n")
            .unwrap();
        let expected = Recipe {
            epochs: 4,
            balance: 1.0,
            optimiser: Method::Sgd,
            ..load("li-net-paper", &[]).unwrap()
        };
        assert_eq!(load(&path, &[("epochs", "4"), ("optimiser", "sgd")]), Ok(expected));
    }

    #[test]
    fn mistakes_are_named() {
        for (name, change, cause) in [
            ("fine-tune", ("epochs", "1"), "nor one of finetune"),
            ("finetune", ("epoch", "1"), "no setting called epoch"),
            ("detector", ("mixup", "0.2"), "no setting called mixup"),
            ("detector", ("size", "300"), "try 320"),
            ("finetune", ("backbone", "yolov8n"), "add --recipe detector"),
            ("finetune", ("epochs", "many"), "epochs must be a whole number"),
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
