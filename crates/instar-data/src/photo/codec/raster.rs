//! PNG, WebP, BMP, GIF and most TIFFs, through the `image` crate.

use std::{
    error::Error,
    io::{Cursor, ErrorKind},
};

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::{ColourSpace, Exif, Fault, Header, Pixels};
use crate::photo::MAX_PIXELS;

pub(super) fn read_header(bytes: &[u8], format: ImageFormat) -> Result<Header, Fault> {
    let mut decoder = open(bytes, format)?;
    let (width, height) = decoder.dimensions();
    // Metadata that cannot be read is no reason to refuse the pixels.
    let exif =
        decoder.exif_metadata().ok().flatten().map(|block| Exif::parse(&block)).unwrap_or_default();
    Ok(Header::new(
        width,
        height,
        &exif,
        ColourSpace::from_icc(decoder.icc_profile().ok().flatten()),
    ))
}

pub(super) fn decode(bytes: &[u8], format: ImageFormat) -> Result<Pixels, Fault> {
    let image = DynamicImage::from_decoder(open(bytes, format)?)?;
    Ok(if image.color().has_alpha() {
        Pixels::from_rgba(image.width(), image.height(), &image.into_rgba8())
    } else {
        Pixels::from_image(image.into_rgb8())
    })
}

fn open(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder, Fault> {
    let mut limits = Limits::default();
    // The default would refuse a large scan. This holds 16-bit RGBA at the pixel limit.
    limits.max_alloc = Some(MAX_PIXELS * 8);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    Ok(reader.into_decoder()?)
}

impl From<ImageError> for Fault {
    fn from(error: ImageError) -> Self {
        match &error {
            ImageError::IoError(io) if io.kind() == ErrorKind::UnexpectedEof => Self::EndsEarly,
            ImageError::Unsupported(_) | ImageError::Limits(_) => Self::unsupported(error),
            _ => Self::damaged(error.source().unwrap_or(&error)),
        }
    }
}
