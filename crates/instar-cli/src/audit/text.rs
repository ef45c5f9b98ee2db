//! An audit for the terminal.

use instar_core::audit::{Audit, BadBox, Copies, Doubt};

use super::tables::{self, label, rows};
use crate::{
    report::percent,
    table::{Rows, cells, table},
};

/// Of each kind of finding, and of the photos in a group of copies.
const LISTED: usize = 10;

/// The summary is last, so that it is what stays on the screen.
pub fn report(audit: &Audit) -> String {
    let mut parts = vec![table(&tables::classes(audit, &audit.classes), 2)];
    for (heading, groups) in tables::kinds_of_copies(audit) {
        parts.extend(first_few(heading, &groups, copies));
    }
    parts.extend(first_few("Doubtful labels", &audit.doubtful_labels, doubts));
    parts.extend(first_few("Bad boxes", &audit.bad_boxes, boxes));
    parts.extend(first_few("Problems in the labels", &audit.problems, tables::problems));
    parts.extend(first_few("Unreadable photos", &audit.failures, tables::failures));
    parts.push(table(&tables::summary(audit)[1..], 2));
    parts.join("\n")
}

fn first_few<T>(heading: &str, items: &[T], rows: fn(&[T]) -> Rows) -> Option<String> {
    let note = match items.len() {
        0 => return None,
        1..=LISTED => String::new(),
        all => format!(" (the first {LISTED} of {all}; --format json has all)"),
    };
    Some(format!(
        "{heading}{note}\n{}",
        table(&rows(&items[..LISTED.min(items.len())]), usize::MAX)
    ))
}

fn copies(groups: &[&Copies]) -> Rows {
    let mut rows = vec![cells!["group", "photo", "split", "label"]];
    for (number, group) in (1..).zip(groups) {
        rows.extend(group.photos.iter().take(LISTED).map(|photo| {
            cells![number, photo.file, photo.split.as_deref().unwrap_or("-"), label(photo)]
        }));
        if group.photos.len() > LISTED {
            rows.push(cells![number, format!("and {} more", group.photos.len() - LISTED)]);
        }
    }
    rows
}

fn doubts(doubts: &[Doubt]) -> Rows {
    rows(cells!["photo", "label", "looks like", "votes"], doubts, |doubt| {
        cells![doubt.photo.file, label(&doubt.photo), doubt.likelier, percent(doubt.votes.into())]
    })
}

fn boxes(boxes: &[BadBox]) -> Rows {
    rows(cells!["photo", "label", "fault", "box"], boxes, |bad| {
        let edges = format!("{:.0?}", <[f32; 4]>::from(bad.rect));
        cells![bad.photo.file, label(&bad.photo), bad.fault, edges]
    })
}
