//! The decoders, behind two calls: read the header, and decode the pixels as they are stored.

mod av1;
mod heif;
mod hevc;
mod jpeg;
mod raster;
mod tiff;

use std::{
    fmt::Display,
    panic::{self, AssertUnwindSafe},
};

use anyhow::{Result, anyhow};
use image::ImageFormat;

use super::{
    Capture, Photo, Pixels,
    colour::ColourSpace,
    exif::Exif,
    format::{Format, RAW_IS_NOT_READ},
    orientation::Orientation,
};

/// What a file says about its pixels. The size is as stored, before any turn.
pub(super) struct Header {
    pub width: u32,
    pub height: u32,
    pub orientation: Orientation,
    pub colour: ColourSpace,
    pub capture: Capture,
}

impl Header {
    pub fn new(width: u32, height: u32, exif: &Exif, colour: ColourSpace) -> Self {
        Self {
            width,
            height,
            orientation: exif.orientation(),
            colour,
            capture: Capture::from_exif(exif),
        }
    }
}

/// Pixels as stored: not yet turned, and in the photo's own colours.
pub(super) struct Decoded {
    pub pixels: Pixels,
    /// The exact ratio to full size. The sides are rounded up to whole pixels, so they do not give
    /// it.
    pub scale: f32,
}

pub(super) fn read_header(format: Format, bytes: &[u8]) -> Result<Header> {
    run_decoder(format, || match format {
        Format::Jpeg => jpeg::read_header(bytes),
        Format::Heic | Format::Avif => heif::read_header(bytes),
        Format::Tiff => tiff::read_header(bytes),
        Format::Bmp => raster::read_header(bytes, ImageFormat::Bmp),
        Format::Gif => raster::read_header(bytes, ImageFormat::Gif),
        Format::Png => raster::read_header(bytes, ImageFormat::Png),
        Format::WebP => raster::read_header(bytes, ImageFormat::WebP),
        Format::Bare => unreachable!("no file is of this format"),
    })
}

/// Decodes at `least_scale` of the full size, or larger.
pub(super) fn decode(photo: &Photo, least_scale: f32) -> Result<Decoded> {
    let (format, bytes, Header { width, height, .. }) =
        (photo.format, photo.bytes(), &photo.header);
    run_decoder(format, || {
        let pixels = match format {
            Format::Jpeg => return jpeg::decode(bytes, least_scale),
            Format::Heic | Format::Avif => heif::decode(bytes),
            Format::Tiff => tiff::decode(bytes),
            Format::Bmp => raster::decode(bytes, ImageFormat::Bmp),
            Format::Gif => raster::decode(bytes, ImageFormat::Gif),
            Format::Png => raster::decode(bytes, ImageFormat::Png),
            Format::WebP => raster::decode(bytes, ImageFormat::WebP),
            Format::Bare => Ok(Pixels { width: *width, height: *height, rgb: bytes.into() }),
        }?;
        Ok(Decoded { pixels, scale: 1.0 })
    })
}

/// Why a decoder gave up. Each decoder sorts its library's errors into these, so that all formats
/// are worded alike.
enum Fault {
    EndsEarly,
    Damaged(String),
    Unsupported(String),
    CameraRaw,
}

impl Fault {
    fn damaged(detail: impl Display) -> Self {
        Self::Damaged(detail.to_string())
    }

    fn unsupported(detail: impl Display) -> Self {
        Self::Unsupported(detail.to_string())
    }
}

fn run_decoder<T>(format: Format, decoder: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
    let outcome =
        catch_panic(decoder).unwrap_or_else(|| Err(Fault::damaged("its decoder broke down")));
    outcome.map_err(|fault| match fault {
        Fault::EndsEarly => anyhow!("the {format} ends early"),
        Fault::Damaged(detail) => anyhow!("the {format} is damaged ({})", detail.trim()),
        Fault::Unsupported(detail) => {
            anyhow!("this kind of {format} is not read ({})", detail.trim())
        }
        Fault::CameraRaw => anyhow!(RAW_IS_NOT_READ),
    })
}

/// `None` if `work` panics: one bad file must not end a run over thousands.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoder_that_panics_gives_an_error() {
        let error = run_decoder::<()>(Format::Gif, || panic!("index out of bounds")).unwrap_err();
        assert_eq!(error.to_string(), "the GIF is damaged (its decoder broke down)");
    }
}
