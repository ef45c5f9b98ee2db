//! The ranges that int8 needs.
//!
//! They are measured once for a backbone and built in, rather than on each user's photos. So a
//! backbone is quantised for everyone as it was when its accuracy was measured, and cached features
//! outlive a change to the user's set.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use instar_data::{LabelledSet, Photo, Pixels, Split};
use instar_nets::{
    Graph, Storage, checkpoint,
    passes::int8::{Ranges, has_massive_channel, range_probe, widened},
};

use crate::{
    Encoder, Runtime, Unit,
    files::{Existing, write_atomically},
    model::TensorFile,
    parallel::map_in_order,
};

/// The backbones, with their input sizes, on which int8 was measured to keep its accuracy.
pub const BUILT_IN: [(&str, usize, &[u8]); 2] = [
    ("dinov2-small", 224, include_bytes!("../../../models/int8/dinov2-small.safetensors")),
    ("dinov2-base", 224, include_bytes!("../../../models/int8/dinov2-base.safetensors")),
];

/// The ranges for a backbone's published weights; empty if it is to stay in floating point.
pub(crate) fn built_in_ranges(backbone: &str, size: usize) -> Result<Ranges> {
    let entry =
        BUILT_IN.iter().find(|(name, measured_at, _)| (*name, *measured_at) == (backbone, size));
    entry.map_or_else(|| Ok(Ranges::new()), |(.., bytes)| checkpoint::safetensors(bytes))
}

/// Ranges are measured on about this many photos.
pub(crate) const ENOUGH: usize = 128;

/// Those that a model's ranges may be measured on.
pub(crate) fn training_photos(sets: &[(String, LabelledSet)]) -> Vec<PathBuf> {
    let photos = sets.iter().flat_map(|(_, set)| &set.photos);
    let photos = photos.filter(|photo| !matches!(photo.split, Some(Split::Val | Split::Test)));
    photos.map(|photo| photo.path.clone()).collect()
}

/// Enough of these photos to measure ranges on, from among those that can be read.
pub(crate) fn sample_of(photos: &[PathBuf]) -> Vec<PathBuf> {
    let is_sound = |path: &&PathBuf| Photo::open(path).and_then(|it| it.decode(0.0)).is_ok();
    photos.iter().step_by(photos.len().div_ceil(ENOUGH).max(1)).filter(is_sound).cloned().collect()
}

/// The range of the input of each of a backbone's layers over these photos.
pub fn measure_ranges(encoder: &Encoder, photos: &[PathBuf], runtime: &Runtime) -> Result<Ranges> {
    let size = encoder.network.size as u32;
    ranges_in(&encoder.graph(runtime)?, photos, runtime, |path| {
        let photo = Photo::open(path).with_context(|| path.display().to_string())?;
        photo.viewer().view(photo.whole(), size, size)
    })
}

/// The same for any graph, whose input `view` makes of each photo.
pub(crate) fn ranges_in<T: Sync>(
    graph: &Graph,
    photos: &[T],
    runtime: &Runtime,
    view: impl Fn(&T) -> Result<Pixels> + Sync,
) -> Result<Ranges> {
    let (probe, layers) = range_probe(graph);
    let probe = runtime.engine.compile(probe)?;
    let measure = |photo| probe.run(&view(photo)?.rgb);
    let mut ranges = Ranges::new();
    runtime.progress.begin("measuring ranges", Unit::Photos, 0, photos.len() as u64);
    map_in_order(runtime.threads, photos.iter(), measure, |seen| {
        for (layer, seen) in layers.iter().zip(seen?) {
            let range = ranges.entry(layer.clone()).or_insert_with(|| seen.clone());
            *range = widened(range, &seen);
        }
        runtime.progress.advance(1);
        Ok(())
    })?;
    runtime.progress.end();
    ranges.retain(|_, range| !has_massive_channel(range));
    Ok(ranges)
}

/// Writes ranges in the form that [`BUILT_IN`] holds.
pub fn save_ranges(ranges: &Ranges, path: &Path) -> Result<()> {
    let mut file = TensorFile::default();
    file.add_all("", ranges, Storage::Half);
    write_atomically(path, Existing::Replace, |out| file.write(None, out))
}
