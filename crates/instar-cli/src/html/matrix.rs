//! A confusion matrix as a shaded table.

use instar_core::evaluate::Scores;
use maud::{Html, html};

use super::section;
use crate::terminal::printable;

/// A larger one would be megabytes of empty cells.
const MOST_CLASSES: usize = 300;
const ADVICE: &str = "Rows are true classes, and columns the likeliest. A cell is the darker, \
    the more of its row it holds.";

/// A whole section, or nothing if there are too many classes.
pub fn confusion(scores: &Scores) -> Html {
    html! { @if scores.classes.len() <= MOST_CLASSES { (section("Confusion matrix", ADVICE, matrix(scores))) } }
}

fn matrix(scores: &Scores) -> Html {
    let labels = Vec::from_iter(scores.classes.iter().map(|class| printable(&class.label)));
    let cell = |truth: usize, answer: usize| {
        let count = scores.confusion[truth][answer];
        let colour = if truth == answer { "0 114 178" } else { "213 94 0" };
        let depth = 0.15 + 0.6 * count as f32 / scores.classes[truth].photos.max(1) as f32;
        let (style, title) = (
            format!("background:rgb({colour}/{depth:.2})"),
            format!("{} as {}", labels[truth], labels[answer]),
        );
        html! { @if count == 0 { td {} } @else { td style=(style) title=(title) { (count) } } }
    };
    html! {
        div.matrix { table {
            tr { th {} @for label in &labels { th { span { (label) } } } }
            @for (truth, label) in labels.iter().enumerate() {
                tr { th { (label) } @for answer in 0..labels.len() { (cell(truth, answer)) } }
            }
        } }
    }
}
