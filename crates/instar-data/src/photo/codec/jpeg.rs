//! JPEG, through zune-jpeg.

use zune_jpeg::{
    JpegDecoder,
    errors::DecodeErrors,
    zune_core::{
        bytestream::ZCursor,
        colorspace::ColorSpace,
        options::{DecoderOptions, JpegScale},
    },
};

use super::{ColourSpace, Decoded, Exif, Fault, Header, Pixels};

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

/// The sizes that the inverse DCT can produce for less work than the full one, smallest first.
const REDUCTIONS: [(f32, JpegScale); 3] =
    [(0.125, JpegScale::Eighth), (0.25, JpegScale::Quarter), (0.5, JpegScale::Half)];

pub(super) fn read_header(bytes: &[u8]) -> Result<Header, Fault> {
    let decoder = open(bytes)?;
    let (width, height) = size(&decoder);
    let exif = decoder.exif().map(|block| Exif::parse(block)).unwrap_or_default();
    Ok(Header::new(width, height, &exif, ColourSpace::from_icc(decoder.icc_profile())))
}

pub(super) fn decode(bytes: &[u8], least_scale: f32) -> Result<Decoded, Fault> {
    let (scale, reduction) =
        REDUCTIONS.into_iter().find(|&(scale, _)| scale >= least_scale).unzip();
    let mut decoder = open(bytes)?;
    let has_inks = matches!(decoder.input_colorspace(), Some(ColorSpace::CMYK | ColorSpace::YCCK));
    let channels = if has_inks { ColorSpace::CMYK } else { ColorSpace::RGB };
    // Only now strict: stray bytes between headers are harmless, but a lenient scan paints what is
    // missing grey.
    let options = decoder
        .options()
        .set_strict_mode(true)
        .jpeg_set_scale(reduction)
        .jpeg_set_out_colorspace(channels);
    decoder.set_options(options);

    let mut samples = decoder.decode()?;
    if has_inks {
        // JPEG stores inks inverted, as Photoshop first did.
        samples.iter_mut().for_each(|ink| *ink = !*ink);
        samples = ColourSpace::from_icc(decoder.icc_profile()).inks_to_rgb(&samples);
    }
    let (width, height) = size(&decoder);
    Ok(Decoded { pixels: Pixels { width, height, rgb: samples }, scale: scale.unwrap_or(1.0) })
}

fn open(bytes: &[u8]) -> Result<Decoder<'_>, Fault> {
    // The default limit on a side would refuse panoramas; the number of pixels is limited
    // elsewhere.
    let options = DecoderOptions::new_fast()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    Ok(decoder)
}

fn size(decoder: &Decoder) -> (u32, u32) {
    let (width, height) = decoder.output_dimensions().expect("`open` has read the headers");
    (width as u32, height as u32)
}

impl From<DecodeErrors> for Fault {
    fn from(error: DecodeErrors) -> Self {
        match error {
            _ if error.is_recoverable_eof() => Self::EndsEarly,
            DecodeErrors::Unsupported(_) => Self::unsupported(error),
            _ => Self::damaged(error),
        }
    }
}
