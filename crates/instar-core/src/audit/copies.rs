//! Finds copies: features name a few candidates for each photo, and an overlay checks each one.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::Result;
use instar_data::{LabelledPhoto, Photo};

use super::{
    looks::{AllRound, Look, matrix},
    neighbours::{self, Link, Nearest},
    overlay::{Sketch, are_copies},
    with_progress,
};
use crate::{Fingerprint, Runtime, Unit, parallel::map_all, reading::read_all};

const CANDIDATES: Nearest = Nearest { count: 6, least_cosine: 0.6 };
/// A leak needs only one copy, which is nearly always the nearest photo. A group needs them all.
const LEAK_CANDIDATES: Nearest = Nearest { count: 3, ..CANDIDATES };
/// Links are checked this many at a time, which bounds the sketches in memory.
const BATCH: usize = 8192;

/// A photo's file, and the fingerprint of its bytes.
pub type File<'p> = (&'p Path, Fingerprint);

/// The group of each photo, named by one of its members. A photo with no copies is its own group.
pub fn groups(files: &[File], looks: &[Look], runtime: &Runtime) -> Result<Vec<usize>> {
    let candidates = CANDIDATES.earlier(matrix(looks));
    let candidates = with_progress("searching for copies", files.len(), runtime, candidates);
    let links = confirmed(&candidates.concat(), files, files, runtime)?;
    Ok(neighbours::groups(files.len(), links, |_, _| true))
}

/// Takes out the photos that are copies of any of the `others`, and counts them.
pub fn drop_copies(
    photos: &mut Vec<LabelledPhoto>,
    others: &[&LabelledPhoto],
    runtime: &Runtime,
) -> Result<usize> {
    let mut is_copy = leaked(&Vec::from_iter(&*photos), others, runtime)?.into_iter();
    Ok(photos.extract_if(.., |_| is_copy.next() == Some(true)).count())
}

/// Whether each of the `scored` photos is a copy of one of the `others`, even if flipped, cropped,
/// rotated or saved again. A photo that cannot be read earns a warning, and is nobody's copy.
pub fn leaked(
    scored: &[&LabelledPhoto],
    others: &[&LabelledPhoto],
    runtime: &Runtime,
) -> Result<Vec<bool>> {
    let mut is_leaked = vec![false; scored.len()];
    if scored.is_empty() || others.is_empty() {
        return Ok(is_leaked);
    }
    let (all_round, photos) = (AllRound::load(runtime)?, [scored, others].concat());
    let readings =
        read_all("looking for leaks", &photos, runtime, |_, opened| all_round.look(opened))?;
    let (mut places, mut files, mut looks) = (Vec::new(), Vec::new(), Vec::new());
    for (place, reading) in readings.into_iter().enumerate() {
        let Ok(reading) = reading else { continue };
        places.push(place);
        files.push((photos[place].path.as_path(), reading.fingerprint));
        looks.push(reading.value);
    }
    let readable = places.partition_point(|&place| place < scored.len());
    let (scored, others) = matrix(&looks).split_at_row(readable);
    let candidates = LEAK_CANDIDATES.among(scored, others, |_, _| true);
    let candidates = with_progress("searching for leaks", readable, runtime, candidates);
    let (scored, others) = files.split_at(readable);
    for link in confirmed(&candidates.concat(), scored, others, runtime)? {
        is_leaked[places[link.photo]] = true;
    }
    Ok(is_leaked)
}

/// The links that join copies. Only their photos are decoded.
fn confirmed(
    links: &[Link],
    photos: &[File],
    others: &[File],
    runtime: &Runtime,
) -> Result<Vec<Link>> {
    let ends = |link: &Link| [photos[link.photo], others[link.other]];
    let (mut confirmed, doubtful): (Vec<Link>, Vec<Link>) =
        links.iter().partition(|link| matches!(ends(link), [(_, a), (_, b)] if a == b));
    runtime.progress.begin("checking look-alikes", Unit::Steps, 0, doubtful.len() as u64);
    for batch in doubtful.chunks(BATCH) {
        let paths: BTreeSet<&Path> = batch.iter().flat_map(ends).map(|(path, _)| path).collect();
        let sketches = map_all(runtime.threads, paths.into_iter(), |path| {
            Ok((path, Photo::open(path).and_then(|photo| Sketch::of(&photo)).ok()))
        })?;
        let sketches: HashMap<_, _> = sketches.into_iter().collect();
        let checked = map_all(runtime.threads, batch.iter(), |link| {
            runtime.progress.advance(1);
            let [photo, other] = ends(link).map(|(path, _)| sketches[path].as_ref());
            Ok(photo.zip(other).is_some_and(|(a, b)| are_copies(a, b)).then_some(*link))
        })?;
        confirmed.extend(checked.into_iter().flatten());
    }
    runtime.progress.end();
    Ok(confirmed)
}
