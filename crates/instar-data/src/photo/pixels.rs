//! Decoded pixels, and resampling them.

use fast_image_resize::{
    FilterType, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::U8x3,
};
use image::{ImageBuffer, Rgb, RgbImage, imageops};

use crate::Rect;

const WRONG_LENGTH: &str = "`rgb` holds three bytes for each pixel";

/// An image in 8-bit RGB. Its methods panic if `rgb` is too short for its size.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Shaped `[height, width, 3]`, top row first.
    pub rgb: Vec<u8>,
}

impl Pixels {
    /// A region stretched to `width` by `height`, like Pillow's antialiased `resize(size, BICUBIC,
    /// box=region)`.
    ///
    /// What sticks out of the image is cut off first. A region with no area left gives the nearest
    /// pixels.
    pub fn resample(&self, region: Rect, width: u32, height: u32) -> Self {
        let (left, region_width) = span(region.left, region.right, self.width);
        let (top, region_height) = span(region.top, region.bottom, self.height);
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom))
            .crop(left, top, region_width, region_height);

        let mut rgb = vec![0; width as usize * height as usize * 3];
        let source = TypedImageRef::<U8x3>::from_buffer(self.width, self.height, &self.rgb)
            .expect(WRONG_LENGTH);
        let mut target = TypedImage::from_buffer(width, height, &mut rgb).expect(WRONG_LENGTH);
        Resizer::new()
            .resize_typed(&source, &mut target, &options)
            .expect("the region lies inside the image");
        Self { width, height, rgb }
    }

    /// The image with left and right exchanged.
    pub fn mirrored(&self) -> Self {
        Self::from_image(imageops::flip_horizontal(&self.as_image()))
    }

    /// The image with rows and columns exchanged.
    pub fn transposed(&self) -> Self {
        Self::from_image(imageops::rotate90(&self.as_image())).mirrored()
    }

    /// The grey that surrounds a photo on a detector's input, as YOLO's checkpoints expect it.
    pub fn blank(width: u32, height: u32) -> Self {
        Self { width, height, rgb: vec![114; width as usize * height as usize * 3] }
    }

    /// The box that covers the image.
    pub fn whole(&self) -> Rect {
        Rect::whole(self.width, self.height)
    }

    /// Copies another image onto this one, which it must fit.
    pub fn paste(&mut self, other: &Self, left: u32, top: u32) {
        let rows = self.rgb.chunks_mut(3 * self.width as usize).skip(top as usize);
        for (row, theirs) in rows.zip(other.rgb.chunks(3 * other.width as usize)) {
            row[3 * left as usize..][..theirs.len()].copy_from_slice(theirs);
        }
    }

    /// Lays pixels with straight (not premultiplied) alpha on white.
    pub(super) fn from_rgba(width: u32, height: u32, rgba: &[u8]) -> Self {
        let on_white = |&[red, green, blue, alpha]: &[u8; 4]| {
            [red, green, blue]
                .map(|level| 255 - ((u16::from(255 - level) * u16::from(alpha) + 127) / 255) as u8)
        };
        Self { width, height, rgb: rgba.as_chunks().0.iter().flat_map(on_white).collect() }
    }

    pub(super) fn from_image(image: RgbImage) -> Self {
        Self { width: image.width(), height: image.height(), rgb: image.into_raw() }
    }

    pub(super) fn as_image(&self) -> ImageBuffer<Rgb<u8>, &[u8]> {
        ImageBuffer::from_raw(self.width, self.height, self.rgb.as_slice()).expect(WRONG_LENGTH)
    }
}

/// The start and length of `start..end` within `0..size`, never empty.
fn span(start: f32, end: f32, size: u32) -> (f64, f64) {
    const SLIVER: f64 = 1.0 / 256.0;
    let size = f64::from(size);
    let start = f64::from(start).max(0.0).min(size - SLIVER);
    let end = f64::from(end).max(start + SLIVER).min(size);
    (start, end - start)
}
