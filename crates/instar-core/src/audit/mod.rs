//! Finds what is wrong with a labelled set: copies, leaks, doubtful labels and bad boxes.

mod boxes;
mod census;
mod copies;
mod findings;
pub(crate) mod looks;
pub(crate) mod neighbours;
mod overlay;
mod votes;

use anyhow::{Result, ensure};
use census::Census;
pub use copies::{drop_copies, leaked};
pub use findings::{Audit, BadBox, ClassCount, Copies, Doubt, Entry, LabelProblem, SplitCount};
use instar_data::LabelledSet;
use looks::{AllRound, Upright};

use crate::{
    Runtime, Unit,
    detect::crop_of,
    lessons::joined,
    reading::{read_all, readable},
};

/// Audits named sets as one. It is an error only if no photo can be read.
pub fn audit(sets: Vec<(String, LabelledSet)>, runtime: &Runtime) -> Result<Audit> {
    let mut problems: Vec<_> = sets.iter().flat_map(|(_, set)| set.problems.clone()).collect();
    let (mut set, mut failures) = joined(sets, runtime);
    problems.append(&mut set.problems);
    problems.retain(|problem| !problem.is_damaged_photo);

    let (all_round, upright) = (AllRound::load(runtime)?, Upright::load(runtime)?);
    let photos = std::mem::take(&mut set.photos);
    let readings =
        read_all("reading photos", &Vec::from_iter(&photos), runtime, |photo, opened| {
            let subject = votes::subject(&photo.label).map_or(opened.photo.whole(), crop_of);
            // Boxed, since readings are moved and sorted.
            Ok(Box::new((all_round.look(opened)?, upright.look(opened, subject)?)))
        })?;
    let (mut fingerprints, mut looks) = (Vec::new(), (Vec::new(), Vec::new()));
    for (photo, reading) in readable(photos, readings, &mut failures) {
        set.photos.push(photo);
        fingerprints.push(reading.fingerprint);
        looks.extend([*reading.value]);
    }
    ensure!(!set.photos.is_empty(), "none of the photos can be read");

    let (wholes, subjects) = looks;
    let files: Vec<_> = set.photos.iter().map(|photo| &*photo.path).zip(fingerprints).collect();
    let group_of = copies::groups(&files, &wholes, runtime)?;
    let census = Census::new(&set, &group_of);
    Ok(Audit {
        photos: set.photos.len(),
        distinct_photos: census.distinct_photos(),
        empty_photos: set.photos.iter().filter(|photo| photo.label.main_class().is_none()).count(),
        splits: census.splits(),
        classes: census.classes(),
        copies: census.copies(),
        doubtful_labels: votes::doubtful_labels(&set, &subjects, &group_of, runtime),
        bad_boxes: boxes::bad_boxes(&set),
        problems: problems.into_iter().map(Into::into).collect(),
        failures,
    })
}

/// Collects a result for each of some photos, as a stage that the user can watch.
fn with_progress<T>(
    stage: &str,
    photos: usize,
    runtime: &Runtime,
    results: impl Iterator<Item = T>,
) -> Vec<T> {
    runtime.progress.begin(stage, Unit::Photos, 0, photos as u64);
    let results = results.inspect(|_| runtime.progress.advance(1)).collect();
    runtime.progress.end();
    results
}
