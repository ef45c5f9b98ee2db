//! `instar info`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use instar_core::{Card, Class, FORMAT_VERSION, Head, WeightSource};
use instar_nets::{Classifier, Network, checkpoint::HubFile};
use serde::Serialize;

use crate::{
    paths::model_or_starter,
    report::{Finish, ReportFormat, photos, with_interval},
    table::{cells, table},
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
    backbone: &'m str,
    network: &'m Network,
    checkpoint: Option<&'m HubFile>,
    int8: bool,
    head: String,
    #[serde(flatten)]
    card: &'m Card,
    classes: &'m [Class],
}

impl Info {
    pub fn run(self) -> Result<Finish> {
        let model = model_or_starter(self.model.as_deref())?;
        let report = Report {
            format_version: FORMAT_VERSION,
            backbone: &model.encoder.name,
            network: &model.encoder.network,
            checkpoint: match &model.encoder.weights {
                WeightSource::Hub(file) => Some(file),
                WeightSource::Embedded(_) => None,
            },
            int8: !model.encoder.int8.is_empty(),
            head: match (&model.head, model.encoder.network.classifier) {
                (Head::Kernel(head), _) => {
                    let (examples, settings) =
                        (head.parts().examples.shape()[0], head.parts().settings);
                    format!(
                        "kernel ridge on {examples} examples (gamma {}, ridge {})",
                        settings.gamma, settings.ridge
                    )
                }
                (_, Some(Classifier { centres: centres @ 2.., .. })) => {
                    format!("{centres} centres a class")
                }
                _ => "linear".into(),
            },
            card: &model.card,
            classes: &model.classes,
        };
        self.format.print(&report, describe)?;
        Ok(Finish::AllDone)
    }
}

fn describe(report: &Report) -> String {
    let Report { backbone, card, head, .. } = report;
    let weights = report.checkpoint.map_or("in this file", |file| &file.repository);
    let int8 = if report.int8 { ", int8 where the processor allows" } else { "" };
    let mut facts = vec![
        cells!["backbone", format!("{backbone} at {} pixels{int8}", report.network.size)],
        cells!["weights", format!("{weights} (licence: {})", card.backbone_licence)],
        cells!["head", head],
        cells!["made by", format!("{}, on {}", card.made_by, card.engine)],
    ];
    for source in &card.sources {
        facts.push(cells![
            "taught from",
            format!("{} ({}, {})", source.name, source.layout, photos(source.photos))
        ]);
    }
    if let Some(share) = &card.validation {
        facts.push(cells![
            "validation",
            format!("{} on {}", with_interval(share), photos(share.photos))
        ]);
    }
    if let Some(training) = &card.training {
        facts.push(cells![
            "trained",
            format!("for {} epochs; --format json has the recipe", training.history.len())
        ]);
        let used = training.centre_wins.iter().flatten().filter(|&&wins| wins > 0).count();
        if training.recipe.centres > 1 {
            let all = training.recipe.centres * report.classes.len();
            facts.push(cells!["centres", format!("{used} of {all} won a validation photo")]);
        }
    }
    facts.extend(card.note.iter().map(|note| cells!["note", note]));

    let mut classes = vec![cells![format!("{} classes", report.classes.len()), "training photos"]];
    classes.extend(report.classes.iter().map(|class| cells![class.label, class.photos]));
    table(&facts, 2) + "\n" + &table(&classes, 1)
}
