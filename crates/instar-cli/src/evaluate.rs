//! `instar evaluate`

use std::{cmp::Reverse, path::PathBuf};

use anyhow::Result;
use clap::Args;
use instar_core::evaluate::{Evaluation, Part, Scores, Share, evaluate};

use crate::{
    machine::Machine,
    paths::{Data, DetectorChoice},
    report::{Finish, ReportFormat, percent, photos, with_interval},
    table::{cells, table},
};

/// With more classes than this, the matrix would not fit a terminal.
const LARGEST_MATRIX: usize = 20;
const CONFUSIONS_LISTED: usize = 15;

/// Score a model on labelled photos
#[derive(Args)]
pub struct Evaluate {
    #[command(flatten)]
    data: Data,
    /// A model file [default: the starter model]
    #[arg(long, short, value_name = "FILE")]
    model: Option<PathBuf>,
    #[command(flatten)]
    detector: DetectorChoice,
    /// train, val, test or all [default: test; in a set with no split, the photos the model never met]
    #[arg(long, value_name = "NAME")]
    split: Option<Part>,
    /// How to print the scores
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

impl Evaluate {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let model = self.detector.in_model(self.model.as_deref())?;
        let evaluation = evaluate(&model, self.data.read()?, self.split, &machine.start()?)?;
        self.format.print(&evaluation, |evaluation| {
            let details = evaluation
                .scores
                .iter()
                .flat_map(|scores| [by_class(scores), confusion(scores), by_group(scores)]);
            details.chain([summary(evaluation)]).collect::<Vec<_>>().join("\n")
        })?;
        Ok(Finish::with_failures(evaluation.failures.len()))
    }
}

/// Printed last, so that it is what stays on the screen.
fn summary(evaluation: &Evaluation) -> String {
    let mut rows = Vec::new();
    if let Some(scores) = &evaluation.scores {
        let accuracy = Share {
            value: scores.accuracy,
            interval: scores.accuracy_interval,
            photos: scores.photos,
        };
        rows.extend([
            cells!["named", format!("{} ({})", photos(scores.photos), evaluation.split)],
            cells!["accuracy", with_interval(&accuracy)],
            cells!["top 5", percent(scores.top5)],
            cells!["macro precision", percent(scores.macro_precision)],
            cells!["macro recall", percent(scores.macro_recall)],
            cells!["macro F1", percent(scores.macro_f1)],
            cells!["ROC-AUC", area(scores.roc_auc)],
        ]);
    }
    if let Some(boxes) = &evaluation.boxes {
        rows.push(cells!["searched", format!("{} ({})", photos(boxes.photos), evaluation.split)]);
        rows.push(cells![
            "insects",
            format!("{}; {} were reported", boxes.insects, boxes.reported)
        ]);
        let end_to_end = evaluation.end_to_end.as_ref();
        let figures = [
            ("mAP50", boxes.map50.map(|own| area(Some(own)))),
            ("mAP50-95", boxes.map50_95.map(|own| area(Some(own)))),
            ("recall", boxes.recall.map(percent)),
            ("precision", boxes.precision.map(percent)),
            ("count error", boxes.count_error.map(percent)),
            (
                "false alarms",
                boxes.false_alarms.map(|own| {
                    format!("{} of {} with no insect", percent(own.value), photos(own.photos))
                }),
            ),
            ("found and named", end_to_end.map(|own| percent(own.accuracy))),
            ("mAP50 by class", end_to_end.map(|own| area(Some(own.map50)))),
        ];
        rows.extend(figures.into_iter().filter_map(|(name, figure)| Some(cells![name, figure?])));
    }
    let unknown = &evaluation.unknown_classes;
    let names = unknown.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let caveats = [
        ("not named", unknown.values().sum(), format!("of classes that the model lacks: {names}")),
        ("not named", evaluation.empty_photos, "with no insect".into()),
        ("left out", evaluation.failures.len(), "that cannot be read".into()),
        ("flattered by", evaluation.seen_photos, "that the model was taught or tuned on".into()),
    ];
    for (kind, count, why) in caveats.into_iter().filter(|&(_, count, _)| count > 0) {
        rows.push(cells![kind, format!("{} {why}", photos(count))]);
    }
    table(&rows, 2)
}

fn by_class(scores: &Scores) -> String {
    let mut rows =
        vec![cells!["class", "photos", "taught from", "precision", "recall", "F1", "ROC-AUC"]];
    for class in &scores.classes {
        let [precision, recall, f1] = [class.precision, class.recall, class.f1].map(percent);
        rows.push(cells![
            class.label,
            class.photos,
            class.training_photos,
            precision,
            recall,
            f1,
            area(class.roc_auc)
        ]);
    }
    table(&rows, 1)
}

fn by_group(scores: &Scores) -> String {
    let mut rows = vec![cells!["group", "classes", "photos", "accuracy"]];
    for group in &scores.groups {
        rows.extend(
            group
                .accuracy
                .map(|share| cells![group.name, group.classes, share.photos, percent(share.value)]),
        );
    }
    table(&rows, 1)
}

fn confusion(scores: &Scores) -> String {
    if scores.classes.len() <= LARGEST_MATRIX {
        matrix(scores)
    } else {
        commonest_confusions(scores)
    }
}

fn matrix(scores: &Scores) -> String {
    let numbers = (1..=scores.classes.len()).map(|number| number.to_string());
    let mut rows = vec![cells!["true class \\ answer"].into_iter().chain(numbers).collect()];
    for ((number, class), counts) in (1..).zip(&scores.classes).zip(&scores.confusion) {
        let counts =
            counts.iter().map(|&count| if count == 0 { ".".into() } else { count.to_string() });
        rows.push([format!("{number:>2} {}", class.label)].into_iter().chain(counts).collect());
    }
    table(&rows, 1)
}

fn commonest_confusions(scores: &Scores) -> String {
    let mut mistakes = Vec::new();
    for (truth, counts) in scores.confusion.iter().enumerate() {
        let wrong =
            counts.iter().enumerate().filter(|&(answer, &count)| answer != truth && count > 0);
        mistakes.extend(wrong.map(|(answer, &count)| (Reverse(count), truth, answer)));
    }
    mistakes.sort();
    let mut rows = vec![cells!["true class", "most often mistaken for", "photos"]];
    for (Reverse(count), truth, answer) in mistakes.into_iter().take(CONFUSIONS_LISTED) {
        rows.push(cells![scores.classes[truth].label, scores.classes[answer].label, count]);
    }
    table(&rows, 2) + "(--format json has the whole confusion matrix)\n"
}

fn area(roc_auc: Option<f64>) -> String {
    roc_auc.map_or("-".into(), |area| format!("{area:.3}"))
}
