//! The tables that the terminal and the page share. Each begins with its header.

use instar_core::{
    Failure,
    audit::{Audit, ClassCount, Copies, Entry, LabelProblem},
};

use crate::{
    report::photos,
    table::{Rows, cells},
};

/// A header, and a row for each item.
pub fn rows<T>(header: Vec<String>, items: &[T], row: impl Fn(&T) -> Vec<String>) -> Rows {
    [header].into_iter().chain(items.iter().map(row)).collect()
}

/// The groups of copies under headings, gravest first. Each is under one heading only.
pub fn kinds_of_copies(audit: &Audit) -> [(&'static str, Vec<&Copies>); 3] {
    let those = |is: fn(&&Copies) -> bool| audit.copies.iter().filter(is).collect();
    [
        ("Conflicting labels", those(|group| group.conflict)),
        ("Leaks across splits", those(|group| group.leak && !group.conflict)),
        ("Other copies", those(|group| !group.leak && !group.conflict)),
    ]
}

pub fn label(photo: &Entry) -> &str {
    photo.label.as_deref().unwrap_or("no insect")
}

pub fn summary(audit: &Audit) -> Rows {
    let count = |count: usize| if count == 0 { "none".into() } else { count.to_string() };
    let or_none = |words: String| if words.is_empty() { count(0) } else { words };
    let spare = audit.photos - audit.distinct_photos;
    let copies = (spare > 0).then(|| format!("{}, of {}", spare, photos(audit.copies.len())));
    let leaks =
        audit.splits.iter().filter(|split| split.leaked > 0).map(|split| {
            format!("{} of {} in {}", split.leaked, photos(split.photos), split.split)
        });
    let conflicts = audit.copies.iter().filter(|group| group.conflict).count();
    let thin = audit.classes.iter().filter(|class| class.thin.is_some()).count();
    vec![
        cells!["check", "found"],
        cells!["photos", audit.photos],
        cells!["with no insect", count(audit.empty_photos)],
        cells!["classes", count(audit.classes.len())],
        cells!["thin classes", count(thin)],
        cells!["copies", or_none(copies.unwrap_or_default())],
        cells!["leaked", or_none(leaks.collect::<Vec<_>>().join("; "))],
        cells!["conflicting labels", count(conflicts)],
        cells!["doubtful labels", count(audit.doubtful_labels.len())],
        cells!["bad boxes", count(audit.bad_boxes.len())],
        cells!["problems in the labels", count(audit.problems.len())],
        cells!["unreadable photos", count(audit.failures.len())],
    ]
}

/// Its first two columns are text.
pub fn classes(audit: &Audit, classes: &[ClassCount]) -> Rows {
    let splits = || audit.splits.iter().map(|split| &split.split);
    let has_boxes = classes.iter().any(|class| class.boxes > 0);
    let mut header = cells!["class", "thin", "photos", "distinct"];
    header.extend(splits().cloned().chain(has_boxes.then(|| "boxes".into())));
    rows(header, classes, |class| {
        let thin = class.thin.as_deref().unwrap_or_default();
        let counts = splits().map(|split| class.splits[split]);
        let mut row = cells![class.label, thin, class.photos, class.distinct_photos];
        row.extend(counts.chain(has_boxes.then_some(class.boxes)).map(|count| count.to_string()));
        row
    })
}

pub fn problems(problems: &[LabelProblem]) -> Rows {
    rows(cells!["file", "problem"], problems, |LabelProblem { file, line, message }| {
        cells![line.map_or(file.clone(), |line| format!("{file}, line {line}")), message]
    })
}

pub fn failures(failures: &[Failure]) -> Rows {
    rows(cells!["photo", "why"], failures, |failure| cells![failure.file.display(), failure.error])
}
