//! TIFF, and the camera RAW files that look like one.

use std::{
    io::{Cursor, ErrorKind},
    iter,
};

use exif::Context;
use image::ImageFormat;
use tiff::{
    ColorType, TiffError,
    decoder::{ChunkType, Decoder, DecodingResult, Limits},
    tags::Tag,
};

use super::{ColourSpace, Exif, Fault, Header, Orientation, Pixels, raster};
use crate::photo::MAX_PIXELS;

pub(super) fn read_header(bytes: &[u8]) -> Result<Header, Fault> {
    let exif = Exif::parse(bytes);
    if is_camera_raw(&exif) {
        return Err(Fault::CameraRaw);
    }
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    let (width, height) = decoder.dimensions()?;
    // The EXIF reader does not know BigTIFF.
    let orientation =
        decoder.get_tag_u32(Tag::Orientation).map(Orientation::from_exif).unwrap_or_default();
    Ok(Header { orientation, ..Header::new(width, height, &exif, colour_space(&mut decoder)) })
}

pub(super) fn decode(bytes: &[u8]) -> Result<Pixels, Fault> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    let (width, height) = decoder.dimensions()?;
    if end_of_pixels(&mut decoder)? > bytes.len() as u64 {
        return Err(Fault::EndsEarly);
    }
    // The `image` crate refuses YCbCr, which JPEG-compressed TIFFs use, and ignores the profile of
    // CMYK.
    let rgb = match decoder.colortype()? {
        ColorType::YCbCr(8) => {
            read_samples(decoder)?.as_chunks().0.iter().flat_map(ycbcr_to_rgb).collect()
        }
        ColorType::CMYK(8) => colour_space(&mut decoder).inks_to_rgb(&read_samples(decoder)?),
        _ => return raster::decode(bytes, ImageFormat::Tiff),
    };
    Ok(Pixels { width, height, rgb })
}

/// A RAW file's first image is either the sensor's mosaic or a small preview, which must not pass
/// for the photo.
fn is_camera_raw(tags: &Exif) -> bool {
    const NEW_SUBFILE_TYPE: exif::Tag = exif::Tag(Context::Tiff, 254);
    const DNG_VERSION: exif::Tag = exif::Tag(Context::Tiff, 50706);
    const COLOUR_FILTER_ARRAY: u32 = 32803;
    let is_preview =
        tags.number(NEW_SUBFILE_TYPE) == Some(1) && tags.value(exif::Tag::Make).is_some();
    let is_mosaic = tags.number(exif::Tag::PhotometricInterpretation) == Some(COLOUR_FILTER_ARRAY);
    is_preview || is_mosaic || tags.value(DNG_VERSION).is_some()
}

/// Where the last strip or tile ends. The library paints a cut-off JPEG tile grey without a word.
fn end_of_pixels(decoder: &mut Decoder<Cursor<&[u8]>>) -> Result<u64, Fault> {
    let (offsets, lengths) = match decoder.get_chunk_type() {
        ChunkType::Strip => (Tag::StripOffsets, Tag::StripByteCounts),
        ChunkType::Tile => (Tag::TileOffsets, Tag::TileByteCounts),
    };
    let chunks = iter::zip(decoder.get_tag_u64_vec(offsets)?, decoder.get_tag_u64_vec(lengths)?);
    Ok(chunks.map(|(offset, length)| offset.saturating_add(length)).max().unwrap_or(0))
}

fn colour_space(decoder: &mut Decoder<Cursor<&[u8]>>) -> ColourSpace {
    ColourSpace::from_icc(decoder.get_tag_u8_vec(Tag::IccProfile).ok())
}

fn read_samples(decoder: Decoder<Cursor<&[u8]>>) -> Result<Vec<u8>, Fault> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_PIXELS as usize * 4;
    limits.intermediate_buffer_size = limits.decoding_buffer_size;
    let mut samples = DecodingResult::U8(Vec::new());
    let layout = decoder.with_limits(limits).read_image_to_buffer(&mut samples)?;
    match samples {
        DecodingResult::U8(samples) if layout.planes == 1 => Ok(samples),
        _ => Err(Fault::unsupported("its samples are signed or in separate planes")),
    }
}

/// Full-range BT.601, as in JPEG.
fn ycbcr_to_rgb(&[y, cb, cr]: &[u8; 3]) -> [u8; 3] {
    let (y, cb, cr) = (f32::from(y), f32::from(cb) - 128.0, f32::from(cr) - 128.0);
    [y + 1.402 * cr, y - 0.344_136 * cb - 0.714_136 * cr, y + 1.772 * cb]
        .map(|level| (level + 0.5) as u8)
}

impl From<TiffError> for Fault {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Self::EndsEarly
            }
            TiffError::UnsupportedError(detail) => Self::unsupported(detail),
            _ => Self::damaged(error),
        }
    }
}
