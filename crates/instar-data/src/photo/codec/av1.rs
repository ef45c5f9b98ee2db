//! The AV1 pictures inside an AVIF, through rav1d.

use heic_rs::{
    ChromaFormat,
    hevc::{Frame, VideoSignal},
};
use re_rav1d::{Decoder, Error, PixelLayout, PlanarImageComponent, Settings, pixel::YUVRange};

use super::{Fault, heif::Picture};
use crate::photo::MAX_PIXELS;

pub(super) fn decode(data: Vec<u8>) -> Result<Picture, Fault> {
    let mut settings = Settings::new();
    // Photos are decoded side by side already. With one thread, the picture is also ready as soon
    // as it is asked for.
    settings.set_n_threads(1);
    // Otherwise a file whose end was never written, and is all zeros, decodes without complaint.
    settings.set_strict_std_compliance(true);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(MAX_PIXELS as u32);
    let mut decoder = Decoder::with_settings(&settings)?;
    decoder.send_data(data, None, None, None)?;
    let picture = decoder.get_picture()?;
    let signal = VideoSignal {
        description: Some([
            picture.color_primaries() as u8,
            picture.transfer_characteristic() as u8,
            picture.matrix_coefficients() as u8,
        ]),
        full_range: picture.color_range() == YUVRange::Full,
    };
    Ok(Picture { frame: frame(&picture), signal })
}

fn frame(picture: &re_rav1d::Picture) -> Frame {
    let chroma = match picture.pixel_layout() {
        PixelLayout::I400 => ChromaFormat::Monochrome,
        PixelLayout::I420 => ChromaFormat::Yuv420,
        PixelLayout::I422 => ChromaFormat::Yuv422,
        PixelLayout::I444 => ChromaFormat::Yuv444,
    };
    let chroma_plane = |component| match chroma {
        ChromaFormat::Monochrome => (Vec::new(), 0),
        _ => plane(picture, component),
    };
    let (y, y_stride) = plane(picture, PlanarImageComponent::Y);
    let (cb, c_stride) = chroma_plane(PlanarImageComponent::U);
    let (cr, _) = chroma_plane(PlanarImageComponent::V);
    let bit_depth = picture.bit_depth() as u8;
    Frame {
        width: picture.width(),
        height: picture.height(),
        bit_depth,
        chroma,
        y,
        cb,
        cr,
        y_stride,
        c_stride,
    }
}

/// A plane's samples, and how many of them there are in a row.
fn plane(picture: &re_rav1d::Picture, component: PlanarImageComponent) -> (Vec<u16>, u32) {
    let (bytes, row_bytes) = (picture.plane(component), picture.stride(component));
    match picture.bit_depth() {
        8 => (bytes.iter().copied().map(u16::from).collect(), row_bytes),
        _ => (bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect(), row_bytes / 2),
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Again => Self::EndsEarly,
            _ => Self::damaged("its AV1 data cannot be decoded"),
        }
    }
}
