//! An evaluation's figures, as rows for a terminal or a page.

use std::cmp::Reverse;

use instar_core::evaluate::{Evaluation, Scores, Share};

use crate::{
    report::{percent, photos, with_interval},
    table::{Rows, cells},
};

const CONFUSIONS_LISTED: usize = 15;

pub fn summary(evaluation: &Evaluation) -> Rows {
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
            cells!["calibration error", area(Some(scores.calibration_error))],
        ]);
    }
    rows.extend(assertions(evaluation));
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
    rows
}

/// What the model would really have said, and what leaks do to its accuracy.
fn assertions(evaluation: &Evaluation) -> Rows {
    let given = |share: f64, right: Option<Share>| {
        let right = right.map(|right| format!(", of which {} are right", percent(right.value)));
        format!("{} of the photos{}", percent(share), right.unwrap_or_default())
    };
    let of_photos = |share: Share| format!("{} of {}", percent(share.value), photos(share.photos));
    let mut rows = Vec::new();
    if let Some(leaks) = &evaluation.leaks {
        let without = leaks.accuracy_without.filter(|_| leaks.photos > 0);
        let without =
            without.map(|share| format!("; without them, accuracy is {}", with_interval(&share)));
        rows.push(cells!["leaked", photos(leaks.photos) + &without.unwrap_or_default()]);
    }
    if let Some(answers) = &evaluation.answers {
        rows.push(cells!["answered", given(answers.given.value, answers.right)]);
        let ranks = answers.ranks.iter().filter(|own| own.given > 0.0);
        rows.extend(
            ranks.map(|own| cells![format!("  by {}", own.rank), given(own.given, own.right)]),
        );
    }
    rows.extend(evaluation.strangers_named.map(|share| {
        cells!["strangers named", of_photos(share) + " of classes that the model lacks"]
    }));
    if let Some(stages) = &evaluation.stages {
        rows.push(cells!["given a stage", given(stages.given.value, stages.right)]);
        rows.extend(
            stages
                .recall
                .iter()
                .map(|(stage, &share)| cells![format!("  called {stage}"), of_photos(share)]),
        );
    }
    let centres = evaluation
        .centres
        .as_ref()
        .and_then(|own| own.stage_agreement.zip(own.stage_agreement_by_class));
    rows.extend(centres.map(|(own, plain)| {
        cells![
            "centres tell the stage",
            format!("{}; the class alone, {}", of_photos(own), percent(plain.value))
        ]
    }));
    rows
}

pub fn by_class(scores: &Scores) -> Rows {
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
    rows
}

pub fn by_group(scores: &Scores) -> Rows {
    let mut rows = vec![cells!["group", "classes", "photos", "accuracy"]];
    for group in &scores.groups {
        rows.extend(
            group
                .accuracy
                .map(|share| cells![group.name, group.classes, share.photos, percent(share.value)]),
        );
    }
    rows
}

pub fn matrix(scores: &Scores) -> Rows {
    let numbers = (1..=scores.classes.len()).map(|number| number.to_string());
    let mut rows = vec![cells!["true class \\ answer"].into_iter().chain(numbers).collect()];
    for ((number, class), counts) in (1..).zip(&scores.classes).zip(&scores.confusion) {
        let counts =
            counts.iter().map(|&count| if count == 0 { ".".into() } else { count.to_string() });
        rows.push([format!("{number:>2} {}", class.label)].into_iter().chain(counts).collect());
    }
    rows
}

pub fn commonest_confusions(scores: &Scores) -> Rows {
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
    rows
}

fn area(roc_auc: Option<f64>) -> String {
    roc_auc.map_or("-".into(), |area| format!("{area:.3}"))
}
