//! Cutting pixels out, and turning them into a file.

use anyhow::{Context, Result};
use image::{ExtendedColorType, codecs::jpeg::JpegEncoder};

use crate::{Pixels, Rect};

impl Pixels {
    /// The pixels that `region` touches, unchanged. A region off the image gives the nearest ones.
    pub fn cut_out(&self, region: Rect) -> Self {
        let span = |start: f32, end: f32, size: u32| {
            let start = (start as u32).min(size - 1);
            (start, (end.ceil() as u32).clamp(start + 1, size) - start)
        };
        let (left, width) = span(region.left, region.right, self.width);
        let (top, height) = span(region.top, region.bottom, self.height);
        let rows = self.rgb.chunks(self.width as usize * 3).skip(top as usize);
        let rows =
            rows.take(height as usize).map(|row| &row[left as usize * 3..][..width as usize * 3]);
        Self { width, height, rgb: Vec::from_iter(rows).concat() }
    }

    /// A JPEG file's contents, at a `quality` from 1 to 100.
    pub fn to_jpeg(&self, quality: u8) -> Result<Vec<u8>> {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, quality)
            .encode(&self.rgb, self.width, self.height, ExtendedColorType::Rgb8)
            .with_context(|| format!("no JPEG holds {} x {} pixels", self.width, self.height))?;
        Ok(jpeg)
    }
}
