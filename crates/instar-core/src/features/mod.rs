//! The features of many photos, computed once and kept between runs.

mod cache;

use anyhow::Result;
use cache::FeatureCache;

use crate::{
    Runtime,
    encoder::LoadedEncoder,
    reading::{Opened, Readings, Request, read_all, short_hash},
};

/// The features of every region that is asked for.
pub fn encode_all(
    stage: &str,
    requests: &[Request],
    encoder: &LoadedEncoder,
    runtime: &Runtime,
) -> Result<Readings<Vec<f32>>> {
    let path = runtime.cache.join("features").join(&encoder.key);
    let cache = runtime.unless_cache_fails(FeatureCache::open(&path, encoder.width));
    let readings =
        read_all(stage, requests, runtime, |opened| encode(opened, encoder, cache.as_ref()))?;
    runtime.unless_cache_fails(cache.map_or(Ok(()), FeatureCache::close));
    Ok(readings)
}

fn encode(
    opened: &Opened,
    encoder: &LoadedEncoder,
    cache: Option<&FeatureCache>,
) -> Result<Vec<Vec<f32>>> {
    let Opened { photo, fingerprint, regions, .. } = opened;
    // The regions together decide the scale of decoding, so all are part of each one's key.
    let request = blake3::hash(format!("{fingerprint} {regions:?}").as_bytes());
    let keys = (0..regions.len()).map(|index| short_hash(format!("{request} {index}").as_bytes()));
    if let Some(features) = keys.clone().map(|key| cache?.get(key)).collect() {
        return Ok(features);
    }
    let views = encoder.views(photo, regions)?;
    let features: Vec<_> = views.iter().map(|view| encoder.encode(view)).collect::<Result<_>>()?;
    if let Some(cache) = cache {
        keys.zip(&features).for_each(|(key, features)| cache.put(key, features));
    }
    Ok(features)
}
