//! An audit as a web page.

use std::collections::HashSet;

use instar_core::audit::{Audit, BadBox, Copies, Doubt, Entry};
use instar_data::Rect;
use maud::{Html, html};

use super::tables::{self, label};
use crate::{
    html::{Picture, at_most, card, gallery, section, table},
    report::percent,
    table::Rows,
};

/// Together these keep the page under 10 MB, whatever the set.
const CARDS: usize = 40;
const PICTURES_ON_A_CARD: usize = 5;
const ROWS: usize = 500;

/// For each of [`tables::kinds_of_copies`].
const ON_COPIES: [&str; 3] = [
    "Each frame holds copies of one photo under different classes. At most one can be right.",
    "Each frame holds copies of one photo in different splits, so a model is scored on what it \
     was taught. Keep them in one split.",
    "Each frame holds copies of one photo. They make its class seem larger than it is.",
];
const ON_DOUBTS: &str = "The photos that look most like the one on the left are of another class; \
    the nearest is on the right. Similar species get here too, so look before you change a label.";
const ON_BOXES: &str = "These are a few pixels across, long and thin, or on top of another box.";
const ON_PROBLEMS: &str = "What was left out, repaired or assumed when the labels were read.";
const ON_FAILURES: &str = "These are in none of the counts.";
const ON_CLASSES: &str = "Distinct photos count each group of copies once.";

pub fn body(audit: &Audit) -> Html {
    let Audit { doubtful_labels, bad_boxes, problems, failures, classes, .. } = audit;
    html! {
        (table(&tables::summary(audit), 2))
        @for ((heading, groups), advice) in tables::kinds_of_copies(audit).iter().zip(ON_COPIES) {
            (cards(heading, advice, groups, |group| copies(group)))
        }
        (cards("Doubtful labels", ON_DOUBTS, doubtful_labels, doubt))
        (cards("Bad boxes", ON_BOXES, bad_boxes, bad_box))
        (rows("Problems in the labels", ON_PROBLEMS, problems, tables::problems))
        (rows("Unreadable photos", ON_FAILURES, failures, tables::failures))
        (rows("Classes", ON_CLASSES, classes, |classes| tables::classes(audit, classes)))
    }
}

fn cards<T>(heading: &str, advice: &str, items: &[T], draw: impl Fn(&T) -> Html) -> Html {
    let cards = at_most(CARDS, items, |items| gallery(items.iter().map(draw).map(card)));
    html! { @if !items.is_empty() { (section(heading, advice, cards)) } }
}

fn rows<T>(heading: &str, advice: &str, items: &[T], rows: impl Fn(&[T]) -> Rows) -> Html {
    let table = at_most(ROWS, items, |items| table(&rows(items), 2));
    html! { @if !items.is_empty() { (section(heading, advice, table)) } }
}

fn copies(group: &Copies) -> Html {
    // One photo of each split and label comes first, so that what is left out hides no clash.
    let mut seen = HashSet::new();
    let (firsts, rest): (Vec<&Entry>, Vec<&Entry>) =
        group.photos.iter().partition(|&photo| seen.insert((&photo.split, &photo.label)));
    at_most(PICTURES_ON_A_CARD, &[firsts, rest].concat(), |photos| {
        html! { @for photo in photos { (picture(photo, None, photo.split.clone())) } }
    })
}

fn doubt(doubt: &Doubt) -> Html {
    let votes = format!("{} of the vote", percent(doubt.votes.into()));
    html! {
        (picture(&doubt.photo, doubt.rect, Some("doubted".into())))
        (picture(&doubt.neighbour, None, Some(votes)))
    }
}

fn bad_box(BadBox { photo, rect, fault }: &BadBox) -> Html {
    let remark = format!("{fault}, {:.0} x {:.0} pixels", rect.width(), rect.height());
    html! { (picture(photo, Some(*rect), Some(remark))) }
}

fn picture(photo: &Entry, region: Option<Rect>, remark: Option<String>) -> Picture<'_> {
    let caption = [Some(label(photo).into()), remark, Some(photo.file.clone())];
    Picture { path: &photo.path, region, caption: caption.into_iter().flatten().collect() }
}
