//! `instar info`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use instar_core::{
    Card, Class, Detector, Ensemble, FORMAT_VERSION, Framing, Kernel, Namer, Regression,
    detect::Thresholds,
    ensemble::{Exit, Rule, Tried},
};
use instar_data::Taxon;
use instar_nets::{Classifier, Network, Yolo, checkpoint::HubFile};
use serde::Serialize;

use crate::{
    paths::model_or_starter,
    report::{Finish, ReportFormat, calibrated_on, fused, percent, photos, validation},
    table::{Rows, cells, table},
};

/// Show what a model knows and how it was made
#[derive(Args)]
pub struct Info {
    /// A model file [default: the starter model]
    model: Option<PathBuf>,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

#[derive(Serialize)]
struct Report<'m> {
    format_version: u32,
    detector: Option<DetectorReport<'m>>,
    namers: Vec<NamerReport<'m>>,
    ensemble: Option<EnsembleReport<'m>>,
    classes: &'m [Class],
}

#[derive(Serialize)]
struct DetectorReport<'m> {
    network: &'m Yolo,
    size: usize,
    guide: Option<&'m HubFile>,
    #[serde(flatten)]
    thresholds: Thresholds,
    #[serde(flatten)]
    card: &'m Card,
}

#[derive(Serialize)]
struct NamerReport<'m> {
    backbone: &'m str,
    network: &'m Network,
    checkpoint: Option<&'m HubFile>,
    tuned: bool,
    int8: bool,
    head: String,
    framing: Framing,
    stages: &'m [String],
    calibrated_on: String,
    can_promise: bool,
    #[serde(flatten)]
    card: &'m Card,
}

#[derive(Serialize)]
struct EnsembleReport<'m> {
    members: &'m [String],
    fusion: Rule,
    #[serde(skip)]
    in_words: String,
    /// Each member's, averaged over the classes.
    weights: Vec<f32>,
    exits: &'m [Exit],
    tried: &'m [Tried],
    #[serde(flatten)]
    card: &'m Card,
}

impl Info {
    pub fn run(self) -> Result<Finish> {
        let model = model_or_starter(self.model.as_deref())?;
        let report = Report {
            format_version: FORMAT_VERSION,
            detector: model.detector.as_ref().map(DetectorReport::new),
            namers: model.namers.iter().map(NamerReport::new).collect(),
            ensemble: model.ensemble.as_ref().map(EnsembleReport::new),
            classes: &model.classes,
        };
        self.format.print(&report, |Report { detector, namers, ensemble, classes, .. }| {
            let parts = detector
                .iter()
                .map(DetectorReport::rows)
                .chain(namers.iter().map(NamerReport::rows))
                .chain(ensemble.iter().map(EnsembleReport::rows));
            let heading = format!("classes: {}", classes.len());
            let mut rows =
                vec![cells![heading, "taxon", "family", "order", "role", "training photos"]];
            rows.extend(classes.iter().map(class_row));
            parts.map(|rows| table(&rows, 2) + "\n").collect::<String>() + &table(&rows, 5)
        })?;
        Ok(Finish::AllDone)
    }
}

impl<'m> DetectorReport<'m> {
    fn new(detector: &'m Detector) -> Self {
        let Detector { yolo: network, size, guide, thresholds, card, .. } = detector;
        Self { network, size: *size, guide: guide.as_ref(), thresholds: *thresholds, card }
    }

    fn rows(&self) -> Rows {
        let mut rows = vec![cells![
            "detector",
            format!("{} at {} pixels", self.network.scale.name(), self.size)
        ]];
        let guide = self.guide.map_or("in this file", |file| &file.repository);
        rows.extend(self.network.guide.as_ref().map(|_| cells!["guide", guide]));
        rows.push(cells!["threshold", self.thresholds.usual]);
        rows.extend(self.thresholds.in_a_crowd.map(|own| cells!["in a crowd", own]));
        [rows, provenance(self.card)].concat()
    }
}

impl<'m> NamerReport<'m> {
    fn new(Namer { encoder, head, calibration, framing, stages, card, .. }: &'m Namer) -> Self {
        Self {
            backbone: &encoder.name,
            network: &encoder.network,
            checkpoint: encoder.weights.hub.as_ref(),
            tuned: !encoder.weights.is_published(),
            int8: !encoder.int8.is_empty(),
            stages: if head.stages.is_some() { stages } else { &[] },
            calibrated_on: calibrated_on(calibration),
            can_promise: calibration.can_promise(),
            head: match (&head.regression, encoder.network.classifier) {
                (Some(Regression { kernel: Kernel { gamma, ridge }, coefficients }), _) => {
                    let examples = coefficients.shape()[0];
                    format!("kernel ridge on {examples} examples (gamma {gamma}, ridge {ridge})")
                }
                (_, Some(Classifier { centres: centres @ 2.., .. })) => {
                    format!("{centres} centres a class")
                }
                _ => "linear".into(),
            },
            framing: *framing,
            card,
        }
    }

    fn rows(&self) -> Rows {
        let weights = match self.checkpoint {
            Some(file) if self.tuned => format!("{}, tuned", file.repository),
            Some(file) => file.repository.clone(),
            None => "in this file".into(),
        };
        let int8 = if self.int8 { ", int8 where the processor allows" } else { "" };
        let mut rows = vec![
            cells!["namer", format!("{} at {} pixels{int8}", self.backbone, self.network.size)],
            cells!["weights", weights],
            cells!["head", self.head],
            cells!["framing", self.framing],
            cells![
                "calibrated on",
                self.calibrated_on.clone()
                    + if self.can_promise { "" } else { ": too few to promise an error rate" }
            ],
        ];
        rows.extend(
            (!self.stages.is_empty()).then(|| cells!["life stages", self.stages.join(", ")]),
        );
        let wins = self.card.training.iter().flat_map(|training| &training.centre_wins);
        let wins: Vec<_> = wins.filter(|centres| centres.len() > 1).flatten().collect();
        if !wins.is_empty() {
            let used = wins.iter().filter(|wins| ***wins > 0).count();
            rows.push(cells![
                "centres",
                format!("{used} of {} won a validation photo", wins.len())
            ]);
        }
        [rows, provenance(self.card)].concat()
    }
}

impl<'m> EnsembleReport<'m> {
    fn new(ensemble: &'m Ensemble) -> Self {
        let Ensemble { members, fusion, exits, tried, card, .. } = ensemble;
        let weights = fusion.weights.rows().map(|own| own.iter().sum::<f32>() / own.len() as f32);
        let (fusion, in_words, weights) = (fusion.rule, fused(ensemble), weights.collect());
        Self { members, fusion, in_words, weights, exits, tried, card }
    }

    fn rows(&self) -> Rows {
        let mut rows = vec![cells!["ensemble", self.in_words]];
        let members = self.members.iter().zip(&self.weights);
        rows.extend(
            members
                .map(|(name, weight)| cells!["member", format!("{name}, with weight {weight:.2}")]),
        );
        for Tried { rule, accuracy, log_loss } in self.tried {
            let accuracy = percent(accuracy.map_or(0.0, |share| share.value));
            rows.push(cells!["tried", format!("{rule}: {accuracy} right, log loss {log_loss:.3}")]);
        }
        [rows, provenance(self.card)].concat()
    }
}

fn class_row(Class { label, photos, taxon }: &Class) -> Vec<String> {
    let Taxon { scientific_name, family, order, role, .. } = taxon.clone().unwrap_or_default();
    let [name, family, order, role] =
        [scientific_name, family, order, role.map(|role| role.to_string())]
            .map(Option::unwrap_or_default);
    cells![label, name, family, order, role, photos]
}

fn provenance(card: &Card) -> Rows {
    let mut rows = vec![
        cells!["licence", card.licence],
        cells!["made by", format!("{}, on {}", card.made_by, card.engine)],
    ];
    for source in &card.sources {
        rows.push(cells![
            "taught from",
            format!("{} ({}, {})", source.name, source.layout, photos(source.photos))
        ]);
    }
    let epochs = card.training.as_ref().map(|training| training.history.len());
    rows.extend(epochs.map(|epochs| {
        cells!["trained", format!("for {epochs} epochs; --format json has the recipe")]
    }));
    rows.extend(validation(card).map(|scores| cells!["validation", scores]));
    rows.extend(card.note.iter().map(|note| cells!["note", note]));
    rows
}
