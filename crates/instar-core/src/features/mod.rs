//! The features of many photos, computed once and kept between runs.

mod cache;

use std::path::{Path, PathBuf};

use anyhow::Result;
use cache::FeatureCache;
use instar_data::{Photo, Rect};
use serde::Serialize;

use crate::{Runtime, Unit, encoder::LoadedEncoder, parallel::map_in_order};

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

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// The parts of one photo to encode; `None` is the whole of it.
pub struct Request<'a> {
    pub path: &'a Path,
    pub regions: Vec<Option<Rect>>,
}

/// The features of each region that was asked for.
pub struct Encoded {
    pub fingerprint: Fingerprint,
    pub features: Vec<Vec<f32>>,
}

/// The first 64 bits of the BLAKE3 hash of the file.
pub fn fingerprint(photo: &Photo) -> Fingerprint {
    short_hash(photo.bytes())
}

fn short_hash(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*blake3::hash(bytes).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// One answer for each request: `None` where the photo is named in `failures` instead.
pub fn encode_all(
    stage: &str,
    requests: &[Request],
    encoder: &LoadedEncoder,
    runtime: &Runtime,
    failures: &mut Vec<Failure>,
) -> Result<Vec<Option<Encoded>>> {
    let path = runtime.cache.join("features").join(&encoder.key);
    let cache = runtime.unless_cache_fails(FeatureCache::open(&path, encoder.width));
    let mut answers = Vec::with_capacity(requests.len());
    runtime.progress.begin(stage, Unit::Photos, 0, requests.len() as u64);
    map_in_order(
        runtime.threads,
        requests.iter().map(|request| (request, Photo::open(request.path))),
        |(request, photo)| {
            let encoded =
                photo.and_then(|photo| encode(&photo, &request.regions, encoder, cache.as_ref()));
            encoded
                .map_err(|error| Failure { file: request.path.into(), error: format!("{error:#}") })
        },
        |encoded| {
            if let Err(failure) = &encoded {
                runtime.progress.warn(&format!("{}: {}", failure.file.display(), failure.error));
                failures.push(failure.clone());
            }
            answers.push(encoded.ok());
            runtime.progress.advance(1);
            Ok(())
        },
    )?;
    runtime.progress.end();
    runtime.unless_cache_fails(cache.map_or(Ok(()), FeatureCache::close));
    Ok(answers)
}

fn encode(
    photo: &Photo,
    regions: &[Option<Rect>],
    encoder: &LoadedEncoder,
    cache: Option<&FeatureCache>,
) -> Result<Encoded> {
    let fingerprint = fingerprint(photo);
    let whole = Rect::whole(photo.width(), photo.height());
    let regions: Vec<Rect> = regions.iter().map(|region| region.unwrap_or(whole)).collect();
    // The regions together decide the scale of decoding, so all are part of each one's key.
    let request = blake3::hash(format!("{fingerprint} {regions:?}").as_bytes());
    let keys = (0..regions.len()).map(|index| short_hash(format!("{request} {index}").as_bytes()));
    if let Some(features) = keys.clone().map(|key| cache?.get(key)).collect() {
        return Ok(Encoded { fingerprint, features });
    }
    let views = encoder.views(photo, &regions)?;
    let features: Vec<_> = views.iter().map(|view| encoder.encode(view)).collect::<Result<_>>()?;
    if let Some(cache) = cache {
        keys.zip(&features).for_each(|(key, features)| cache.put(key, features));
    }
    Ok(Encoded { fingerprint, features })
}
