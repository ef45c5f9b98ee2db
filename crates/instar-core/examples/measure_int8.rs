//! Measures the int8 ranges in `models/int8` again: `measure_int8 DATA...`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use instar_core::{Encoder, Runtime, RuntimeOptions, Silent, int8};
use instar_data::{LabelledSet, Split};
use instar_nets::checkpoint::Backbone;

const PHOTOS: usize = 128;

fn main() -> Result<()> {
    let mut photos: Vec<PathBuf> = Vec::new();
    for path in std::env::args_os().skip(1) {
        let set = LabelledSet::read(path.as_ref())?.photos.into_iter();
        photos
            .extend(set.filter(|photo| photo.split == Some(Split::Train)).map(|photo| photo.path));
    }
    ensure!(photos.len() >= PHOTOS, "name labelled sets with at least {PHOTOS} training photos");
    let photos: Vec<_> = photos.iter().step_by(photos.len() / PHOTOS).cloned().collect();

    let runtime = Runtime::start(RuntimeOptions::default(), Box::new(Silent))?;
    for (name, size, _) in int8::BUILT_IN {
        let encoder = Encoder::new(Backbone::named(name)?, size, None, &runtime)?;
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("../../models/int8/{name}.safetensors"));
        let mut ranges = int8::measure_ranges(&encoder, &photos, &runtime)?;
        // With these in int8 too, the small backbone loses more than half a point of accuracy.
        ranges.retain(|layer, _| !(name == "dinov2-small" && layer.ends_with("mlp.fc2")));
        int8::save_ranges(&ranges, &path)?;
        println!("measured {name} on {} photos", photos.len());
    }
    Ok(())
}
