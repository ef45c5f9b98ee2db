//! Views of a photo, from as little decoding as they need.

use anyhow::Result;

use super::{
    Photo, Pixels,
    codec::{self, Decoded, Header},
};
use crate::Rect;

/// A view is resampled from at least this many decoded pixels for each of its own, along each side.
/// Nearer to one, the blocks and aliasing of a JPEG's reduced decode show through.
const OVERSAMPLING: f32 = 1.5;

/// Keeps a photo's pixels, and decodes it again only for a view that needs more of them.
pub struct Viewer<'p> {
    /// The photo.
    pub photo: &'p Photo,
    decoded: Option<Decoded>,
}

impl<'p> Viewer<'p> {
    pub(super) fn new(photo: &'p Photo) -> Self {
        Self { photo, decoded: None }
    }

    /// Each region of the upright photo, stretched to `width` by `height` as it is asked for.
    pub fn views(
        &mut self,
        regions: &[Rect],
        width: u32,
        height: u32,
    ) -> Result<impl Iterator<Item = Pixels> + Send + use<'_>> {
        let photo = self.photo;
        let Header { orientation, width: stored_width, height: stored_height, .. } = photo.header;
        let (width, height) = orientation.turn_size(width, height);
        let stored_regions: Vec<Rect> = regions
            .iter()
            .map(|&region| orientation.to_stored(region, stored_width, stored_height))
            .map(|region| region.clamped(stored_width, stored_height))
            .collect();
        let scale = stored_regions
            .iter()
            .flat_map(|region| [width as f32 / region.width(), height as f32 / region.height()])
            .fold(0.0, f32::max);

        // Oversampling is worth a larger decode, but not a second one.
        let decoded = match self.decoded.take().filter(|kept| kept.scale >= scale.min(1.0)) {
            Some(kept) => kept,
            None => codec::decode(photo, scale * OVERSAMPLING)?,
        };
        let decoded = &*self.decoded.insert(decoded);
        Ok(stored_regions.into_iter().map(move |region| {
            let region = <[f32; 4]>::from(region).map(|edge| edge * decoded.scale).into();
            photo.finish(decoded.pixels.resample(region, width, height))
        }))
    }

    /// One region.
    pub fn view(&mut self, region: Rect, width: u32, height: u32) -> Result<Pixels> {
        Ok(self.views(&[region], width, height)?.next().expect("there is a view for each region"))
    }
}
