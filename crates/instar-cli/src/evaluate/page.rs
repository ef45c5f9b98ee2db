//! An evaluation as a web page.

use anyhow::Result;
use instar_core::{
    Model,
    evaluate::{Centre, Evaluation, Marked, likeliest},
    record::Rank,
};
use maud::{Html, html};

use super::tables;
use crate::{
    html::{Picture, at_most, card, confusion, gallery, section, table},
    plots,
    report::percent,
    table::cells,
};

/// Together these keep the page under 10 MB, whatever the set.
const MISTAKES: usize = 48;
const CENTRES: usize = 240;
const PHOTOS_OF_A_CENTRE: usize = 3;

const ON_RELIABILITY: &str = "Photos are grouped by the score of their likeliest class. Where \
    scores can be taken at their word, the groups lie on the diagonal. Bars are 95% intervals.";
const ON_MISTAKES: &str =
    "Those that the model was surest of come first. Some may be wrong labels.";
const ON_CENTRES: &str = "Each class has several centres, of which the nearest speaks for it. \
    These are the surest of the photos that each centre named right.";

pub fn body(evaluation: &Evaluation, model: &Model) -> Result<Html> {
    let history =
        model.card().training.as_ref().map(|own| plots::history(&own.history)).transpose()?;
    let scores = evaluation.scores.as_ref();
    let reliability = scores.map(|scores| plots::reliability(&scores.reliability)).transpose()?;
    let summary = [vec![cells!["figure", "value"]], tables::summary(evaluation)].concat();
    Ok(html! {
        (table(&summary, 2))
        @if let Some((scores, reliability)) = scores.zip(reliability) {
            (section("Reliability", ON_RELIABILITY, Html::from_already_escaped(reliability)))
            (section("Worst mistakes", ON_MISTAKES, mistakes(evaluation, model)))
            (section("Commonest confusions", "", table(&tables::commonest_confusions(scores), 2)))
            (confusion(scores))
            (section("Classes", "", table(&tables::by_class(scores), 1)))
            (section("Classes by their training photos", "", table(&tables::by_group(scores), 1)))
        }
        @if let Some(centres) = &evaluation.centres {
            (section("Centres", ON_CENTRES, at_most(CENTRES, &centres.winners, |centres| {
                gallery(centres.iter().map(|own| centre(own, &evaluation.marked)))
            })))
        }
        @if let Some(history) = history { (section("Training", "", Html::from_already_escaped(history))) }
    })
}

fn mistakes(evaluation: &Evaluation, model: &Model) -> Html {
    let guess = |photo: &Marked| {
        let class = likeliest(&photo.prediction.probabilities)[0];
        (class, photo.prediction.probabilities[class])
    };
    let mut wrong = Vec::from_iter(
        evaluation.marked.iter().filter(|photo| guess(photo).0 != photo.prediction.truth),
    );
    wrong.sort_by(|a, b| guess(b).1.total_cmp(&guess(a).1));
    let picture = |photo: &&Marked| {
        let (label, (class, score)) = (|class: usize| &model.classes[class].label, guess(photo));
        let said = match photo.said.rank {
            Rank::Unknown => "no answer was given".into(),
            rank => format!("answered by {rank}"),
        };
        let taken_for = format!("taken for {} ({})", label(class), percent(score.into()));
        let caption = cells![label(photo.prediction.truth), taken_for, said, photo.path.display()];
        html! { (Picture { path: &photo.path, region: None, caption }) }
    };
    html! { @if wrong.is_empty() { p { "There are none." } } (gallery(wrong.iter().take(MISTAKES).map(picture))) }
}

fn centre(Centre { label, number, photos, stages, typical }: &Centre, marked: &[Marked]) -> Html {
    let stages = stages.iter().map(|(stage, count)| format!("{count} {stage}"));
    let summary =
        Vec::from_iter([crate::report::photos(*photos)].into_iter().chain(stages)).join(", ");
    let mut caption = cells![format!("{label}, centre {number}"), summary];
    card(html! {
        @for photo in typical.iter().take(PHOTOS_OF_A_CENTRE).map(|&place| &marked[place]) {
            (Picture { path: &photo.path, region: None, caption: std::mem::take(&mut caption) })
        }
    })
}
