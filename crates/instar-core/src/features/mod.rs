//! What networks make of many photos, computed once and kept between runs.

mod cache;

use anyhow::Result;
use cache::FeatureCache;
use instar_data::Rect;

use crate::{
    Runtime, Views,
    detect::Finder,
    encoder::LoadedEncoder,
    reading::{Opened, short_hash},
};

/// An encoder that remembers its features.
pub struct Features {
    encoder: LoadedEncoder,
    cache: Option<FeatureCache>,
}

/// A detector that remembers the main subject of each photo.
pub struct Subjects {
    finder: Finder,
    cache: Option<FeatureCache>,
}

impl Features {
    pub fn new(encoder: LoadedEncoder, runtime: &Runtime) -> Self {
        Self { cache: open(&encoder.key, encoder.width, runtime), encoder }
    }

    /// The features of each region of a photo.
    pub fn of(&self, opened: &Opened, regions: &[Rect]) -> Result<Vec<Vec<f32>>> {
        // The regions together decide the scale of decoding, so all are part of each one's key.
        let request = blake3::hash(format!("{} {regions:?}", opened.fingerprint).as_bytes());
        let keys =
            (0..regions.len()).map(|index| short_hash(format!("{request} {index}").as_bytes()));
        remembered(self.cache.as_ref(), keys.collect(), || {
            self.encoder
                .views(&mut opened.photo.viewer(), regions)?
                .map(|view| self.encoder.encode(&view))
                .collect()
        })
    }
}

impl Subjects {
    pub fn new(finder: Finder, runtime: &Runtime) -> Result<Self> {
        let detector = &finder.detector;
        let identity = format!("{} {:?}", finder.identity, detector.thresholds);
        let key = runtime.key(
            &detector.yolo.graph(detector.size, detector.size)?,
            &identity,
            &detector.int8,
        );
        Ok(Self { cache: open(&key, 8, runtime), finder })
    }

    /// The crop and the whole photo, as far as naming its main subject would use them.
    pub fn of(&self, opened: &Opened) -> Result<Views<Rect>> {
        let sides = remembered(self.cache.as_ref(), vec![opened.fingerprint], || {
            let found = self.finder.find(&mut opened.photo.viewer())?;
            let insects = self.finder.detector.insects_among(&found).iter();
            let insects: Vec<_> = insects.map(|found| found.rect).collect();
            let views = Views::of_subject(&insects, opened.photo.whole());
            // A view that is not there is kept as a box with no area.
            Ok(vec![
                [views.crop, views.whole].map(|view| view.map_or([0.0; 4], Into::into)).concat(),
            ])
        })?;
        let view = |place: usize| {
            Some(Rect::from(sides[0].as_chunks().0[place])).filter(|view| view.area() > 0.0)
        };
        Ok(Views { crop: view(0), whole: view(1) })
    }
}

fn open(key: &str, width: usize, runtime: &Runtime) -> Option<FeatureCache> {
    let path = runtime.cache.join("features").join(key);
    runtime.unless_cache_fails(FeatureCache::open(&path, width, runtime.progress.clone()))
}

fn remembered(
    cache: Option<&FeatureCache>,
    keys: Vec<u64>,
    compute: impl FnOnce() -> Result<Vec<Vec<f32>>>,
) -> Result<Vec<Vec<f32>>> {
    if let Some(kept) = keys.iter().map(|&key| cache?.get(key)).collect() {
        return Ok(kept);
    }
    let computed = compute()?;
    if let Some(cache) = cache {
        keys.into_iter().zip(&computed).for_each(|(key, values)| cache.put(key, values));
    }
    Ok(computed)
}
