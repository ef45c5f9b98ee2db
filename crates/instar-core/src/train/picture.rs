//! Where a trainer gets its pixels from.

use std::path::PathBuf;

use anyhow::{Context, Result};
use instar_data::{Photo, Rect, Viewer};

const QUALITY: u8 = 95;

/// A photo, or a small part of a large one.
#[derive(Debug)]
pub enum Picture {
    /// A photo that is read whenever it is needed.
    File(PathBuf),
    /// A part that is kept as a JPEG, so that its photo is not decoded again for each of its parts.
    Part(Photo),
}

impl Picture {
    /// A region of a photo, scaled.
    pub(super) fn cut(viewer: &mut Viewer, region: Rect, scale: f32) -> Result<(Self, Rect)> {
        let [width, height] =
            [region.width(), region.height()].map(|side| (side * scale).ceil().max(1.0) as u32);
        let part = Photo::from_bytes(viewer.view(region, width, height)?.to_jpeg(QUALITY)?)?;
        Ok((Self::Part(part), Rect::whole(width, height)))
    }

    /// What `read` makes of it. It was sound when the run began.
    pub fn read<T>(&self, read: impl FnOnce(&Photo) -> Result<T>) -> Result<T> {
        match self {
            Self::Part(photo) => read(photo),
            Self::File(path) => Photo::open(path)
                .and_then(|photo| read(&photo))
                .with_context(|| format!("{} can no longer be read", path.display())),
        }
    }
}
