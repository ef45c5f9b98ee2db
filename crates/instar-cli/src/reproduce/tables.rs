//! A study's figures, as rows for a page or a CSV file.

use instar_core::evaluate::Paired;

use super::{
    outcome::Outcome,
    plan::{Baseline, Row, Source, Table},
    round::Outcomes,
};
use crate::table::{Rows, cells};

impl Source {
    /// The name of its files.
    pub fn key(&self) -> String {
        match self {
            Self::Trained(network) => network.key(),
            Self::Fused(rule) => {
                format!("fused-{}", rule.map_or("auto".into(), |own| own.to_string()))
            }
        }
    }
}

/// Intervals and tests are of the first seed, since the others share its test photos.
pub fn comparison(table: &Table, seeds: &[Outcomes]) -> Rows {
    let outcome = |row: &Row| seeds[0].get(&row.source.key());
    let (repeats, has_centres) = (seeds.len() > 1, table.file == "centres");
    let mut header = cells![
        "row",
        "against",
        "accuracy",
        "95% from",
        "to",
        "difference",
        "p",
        "precision",
        "recall",
        "F1"
    ];
    header.extend(cells!["training minutes", "ms a photo"]);
    header.extend(has_centres.then(|| "% of centres that won".into()));
    header.extend(
        cells![format!("mean of {} seeds", seeds.len()), "deviation"]
            .into_iter()
            .filter(|_| repeats),
    );

    let line = |(place, row): (usize, &Row)| {
        let mut cells = cells![row.name, "", "not run"];
        if let Some(own) = outcome(row) {
            let other = baseline(table, place, &seeds[0]).filter(|other| other.name != row.name);
            cells = figures(row, own, other.and_then(|other| Some((other, outcome(other)?))));
            let wins = own.centre_wins.concat();
            let used = wins.iter().filter(|&&wins| wins > 0).count() as f64 / wins.len() as f64;
            cells.extend(has_centres.then(|| points(used)));
            cells.extend(over_seeds(row, seeds).into_iter().filter(|_| repeats));
        }
        cells.resize(header.len(), String::new());
        let claim = |place: usize| row.claims.get(place).map(f64::to_string).unwrap_or_default();
        cells.into_iter().chain((0..table.claims.len()).map(claim)).collect()
    };
    let lines = Vec::from_iter(table.rows.iter().enumerate().map(line));
    header.extend(table.claims.iter().map(|claim| format!("paper's {claim}")));
    [vec![header], lines].concat()
}

fn baseline<'t>(table: &'t Table, place: usize, outcomes: &Outcomes) -> Option<&'t Row> {
    match table.baseline {
        Baseline::Row(row) => table.rows.get(row),
        Baseline::RowAbove => table.rows.get(place.checked_sub(1)?),
        Baseline::BestMember => {
            let members = table.rows.iter().filter(|row| matches!(row.source, Source::Trained(_)));
            let right = |own: &Outcome| own.val.iter().filter(|photo| photo.is_right()).count();
            members.max_by_key(|row| outcomes.get(&row.source.key()).map(right))
        }
    }
}

fn figures(row: &Row, own: &Outcome, other: Option<(&Row, &Outcome)>) -> Vec<String> {
    let scores = own.scores();
    let [against, difference, p] = other.map_or_else(Default::default, |(row, other)| {
        let pairs = own.test.iter().zip(&other.test).map(|(a, b)| (a.is_right(), b.is_right()));
        let Paired { wins, losses, p } = Paired::new(pairs);
        let difference = 100.0 * (wins as f64 - losses as f64) / own.test.len() as f64;
        [row.name.clone(), format!("{difference:+.1}"), format!("{p:.3}")]
    });
    let [low, high] = scores.accuracy_interval.map(points);
    let mut cells = cells![row.name, against, points(scores.accuracy), low, high, difference, p];
    cells.extend([scores.macro_precision, scores.macro_recall, scores.macro_f1].map(points));
    cells.extend(
        [own.training_seconds / 60.0, own.milliseconds_a_photo].map(|own| format!("{own:.1}")),
    );
    cells
}

fn over_seeds(row: &Row, seeds: &[Outcomes]) -> [String; 2] {
    let all = seeds.iter().filter_map(|own| Some(own.get(&row.source.key())?.scores().accuracy));
    let all = Vec::from_iter(all);
    let mean = all.iter().sum::<f64>() / all.len() as f64;
    let squares: f64 = all.iter().map(|own| (own - mean).powi(2)).sum();
    [mean, (squares / (all.len() - 1).max(1) as f64).sqrt()].map(points)
}

pub fn distribution(outcome: &Outcome) -> Rows {
    let mut classes = Vec::from_iter(&outcome.classes);
    classes.sort_by_key(|class| std::cmp::Reverse(class.photos));
    let rows = classes.iter().map(|class| cells![class.label, class.photos]);
    [cells!["class", "training photos"]].into_iter().chain(rows).collect()
}

pub fn groups(baseline: &Outcome, whole: &Outcome) -> Rows {
    let mut rows =
        vec![cells!["group", "classes", "test photos", "ResNet-50", "L&I-Net", "paper's gain"]];
    let groups = baseline.scores().groups.into_iter().zip(whole.scores().groups);
    for ((plain, whole), claim) in groups.zip(["+4.5", "", "+19.4"]) {
        let photos = plain.accuracy.map_or(0, |share| share.photos);
        let [before, after] = [&plain, &whole]
            .map(|own| own.accuracy.map(|share| points(share.value)).unwrap_or_default());
        rows.push(cells![plain.name, plain.classes, photos, before, after, claim]);
    }
    rows
}

fn points(share: f64) -> String {
    format!("{:.1}", 100.0 * share)
}
