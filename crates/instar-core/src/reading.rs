//! Going through many photos, of which some cannot be read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use instar_data::{LabelledPhoto, LabelledSet, Photo};
use serde::Serialize;

use crate::{Runtime, Unit, parallel::map_in_order};

/// Identifies a photo by the bytes of its file, wherever it is and whatever it is called.
pub type Fingerprint = u64;

/// A photo that could not be used.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// The photo.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// Why.
    pub error: String,
}

impl Failure {
    /// The photos that were found to be damaged while a set's labels were read.
    pub(crate) fn in_set(set: &LabelledSet) -> Vec<Self> {
        let damaged = set.problems.iter().filter(|problem| problem.is_damaged_photo);
        damaged
            .map(|problem| Self { file: problem.file.clone(), error: problem.message.clone() })
            .collect()
    }
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// A photo that was opened.
pub struct Opened<'a> {
    pub path: &'a Path,
    pub photo: Photo,
    pub fingerprint: Fingerprint,
}

/// What was made of a photo.
pub struct Reading<T> {
    pub fingerprint: Fingerprint,
    pub value: T,
}

/// One reading for each photo, or why there is none.
pub type Readings<T> = Vec<Result<Reading<T>, Failure>>;

/// The first 64 bits of the BLAKE3 hash of the file.
pub fn fingerprint(photo: &Photo) -> Fingerprint {
    short_hash(photo.bytes())
}

pub fn short_hash(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*blake3::hash(bytes).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// Reads on every thread, and warns of each photo that fails.
pub fn read_all<T: Send>(
    stage: &str,
    photos: &[&LabelledPhoto],
    runtime: &Runtime,
    read: impl Fn(&LabelledPhoto, &Opened) -> Result<T> + Sync,
) -> Result<Readings<T>> {
    let attempt = |labelled: &LabelledPhoto, photo: Photo| {
        let opened = Opened { path: &labelled.path, fingerprint: fingerprint(&photo), photo };
        Ok(Reading { fingerprint: opened.fingerprint, value: read(labelled, &opened)? })
    };
    let mut readings = Vec::with_capacity(photos.len());
    runtime.progress.begin(stage, Unit::Photos, 0, photos.len() as u64);
    map_in_order(
        runtime.threads,
        photos.iter().map(|labelled| (labelled, Photo::open(&labelled.path))),
        |(labelled, photo)| {
            let reading = photo.and_then(|photo| attempt(labelled, photo));
            reading.map_err(|error| Failure {
                file: labelled.path.clone(),
                error: format!("{error:#}"),
            })
        },
        |reading| {
            if let Err(failure) = &reading {
                runtime.progress.warn(&format!("{}: {}", failure.file.display(), failure.error));
            }
            readings.push(reading);
            runtime.progress.advance(1);
            Ok(())
        },
    )?;
    runtime.progress.end();
    Ok(readings)
}

/// Pairs each item with its reading, and moves those that have none to `failures`.
pub fn readable<Item, T>(
    items: Vec<Item>,
    readings: Readings<T>,
    failures: &mut Vec<Failure>,
) -> Vec<(Item, Reading<T>)> {
    let pairs = items.into_iter().zip(readings);
    let mut pairs: Vec<_> = pairs
        .filter_map(|(item, reading)| Some((item, reading.map_err(|f| failures.push(f)).ok()?)))
        .collect();
    // A fixed but random order, whatever the files are called.
    pairs.sort_by_key(|(_, reading)| reading.fingerprint);
    pairs
}
