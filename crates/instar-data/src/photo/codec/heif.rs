//! HEIC and AVIF: one container, HEIF, holding pictures coded in HEVC or in AV1.

use heic_rs::{
    Brand, Error, Mirror, Nclx, PixelLayout, Transform, color,
    context::Context,
    decode::pick_nclx,
    ftyp::FileType,
    grid,
    hevc::{Frame, VideoSignal},
    meta, transform,
};

use super::{ColourSpace, Exif, Fault, Header, Orientation, Pixels, av1, hevc};
use crate::photo::MAX_PIXELS;

/// Decoded samples in YCbCr.
pub(super) struct Picture {
    pub frame: Frame,
    /// How the bitstream says that they were made from RGB.
    pub signal: VideoSignal,
}

pub(super) fn read_header(bytes: &[u8]) -> Result<Header, Fault> {
    let file = open(bytes)?;
    let item = file.meta.primary;
    let properties = file.props(item)?;
    let (width, height) = file.coded_size(item, &properties)?;
    let (width, height) =
        transform::transformed_size(width, height, &crops(&properties.transforms))?;
    let colour = match (file.declared_icc(item)?, file.declared_nclx(item)?) {
        (Some(profile), _) => ColourSpace::Icc(profile.to_vec()),
        (None, Some(Nclx { primaries, transfer, .. })) => {
            ColourSpace::Coded { primaries, transfer }
        }
        (None, None) => ColourSpace::Srgb,
    };
    let exif = exif(&file, item).unwrap_or_default();
    // Phones repeat the container's turn in EXIF. Only the container's counts.
    Ok(Header {
        orientation: orientation(&properties.transforms),
        ..Header::new(width, height, &exif, colour)
    })
}

pub(super) fn decode(bytes: &[u8]) -> Result<Pixels, Fault> {
    let file = open(bytes)?;
    let item = file.meta.primary;
    let properties = file.props(item)?;
    let Picture { frame, signal } = decode_item(&file, item)?;
    if (frame.width, frame.height) != file.coded_size(item, &properties)? {
        return Err(Fault::damaged("its picture is not the size that its header gives"));
    }
    let alpha = file
        .alpha_item(item)?
        .map(|alpha| decode_item(&file, alpha))
        .transpose()?
        .map(|alpha| alpha.frame);

    let layout = if alpha.is_some() { PixelLayout::Rgba8 } else { PixelLayout::Rgb8 };
    let nclx = pick_nclx(file.declared_nclx(item)?, Some(signal));
    let image = color::convert(&frame, alpha.as_ref(), nclx, layout, MAX_PIXELS, None)?;
    let image = transform::apply_all(image, &crops(&properties.transforms))?;
    Ok(match alpha {
        Some(_) => Pixels::from_rgba(image.width, image.height, &image.data),
        None => Pixels { width: image.width, height: image.height, rgb: image.data },
    })
}

/// As `Context::open`, less its refusal of AVIF. Nothing that is used here looks at the brand.
fn open(bytes: &[u8]) -> Result<Context<'_>, Fault> {
    let ftyp = FileType {
        major: Brand::Mif1,
        effective: Brand::Mif1,
        minor_version: 0,
        compatible_count: 0,
    };
    Ok(Context { file: bytes, ftyp, meta: meta::parse(bytes)? })
}

/// `Context::exif` refuses the item of Android phones, whose offset leaves out the block's prefix.
fn exif(file: &Context, item: u32) -> Option<Exif> {
    let data = file.item_data(file.exif_item(item)?).ok()?;
    let (offset, rest) = data.split_first_chunk()?;
    Some(Exif::parse(rest.get(u32::from_be_bytes(*offset) as usize..)?))
}

/// Decodes a single picture, or a grid of them as phones write it.
fn decode_item(file: &Context, item: u32) -> Result<Picture, Fault> {
    let Some((layout, tiles)) = file.grid(item)? else { return decode_picture(file, item) };
    // Tiles overhang the photo's edge, but never by this much; the limit on the photo misses them.
    let mut pixels_left = 2 * MAX_PIXELS;
    let (mut frames, mut signals) = (Vec::new(), Vec::new());
    for tile in tiles {
        let Picture { frame, signal } = decode_picture(file, tile)?;
        pixels_left = pixels_left
            .checked_sub(frame.y.len() as u64)
            .ok_or_else(|| Fault::damaged("its tiles are too large"))?;
        frames.push(frame);
        signals.push(signal);
    }
    let frame = grid::compose(&layout, &frames, MAX_PIXELS)?;
    Ok(Picture { frame, signal: signals[0] })
}

fn decode_picture(file: &Context, item: u32) -> Result<Picture, Fault> {
    let properties = file.props(item)?;
    let data = file.item_data(item)?;
    let is_av1 = file.meta.item(item).is_some_and(|info| &info.item_type == b"av01");
    match &properties.hvcc {
        Some(config) => hevc::decode(config, &data),
        None if is_av1 => av1::decode(data.into_owned()),
        None => Err(Fault::unsupported("it is coded in neither HEVC nor AV1")),
    }
}

/// The standard puts crops before turns and mirrors, so they apply to the stored pixels.
fn crops(transforms: &[Transform]) -> Vec<Transform> {
    transforms.iter().copied().filter(|transform| matches!(transform, Transform::Crop(_))).collect()
}

fn orientation(transforms: &[Transform]) -> Orientation {
    transforms.iter().fold(Orientation::default(), |so_far, transform| match transform {
        Transform::Crop(_) => so_far,
        Transform::Rotate(anticlockwise) => {
            so_far.then_turn(4 - (anticlockwise.degrees() / 90) as u8)
        }
        // heic-rs names the two axes the other way round from libheif, libavif and the standard's
        // 2022 edition.
        Transform::Mirror(Mirror::TopBottom) => so_far.then_mirror(),
        Transform::Mirror(Mirror::LeftRight) => so_far.then_mirror().then_turn(2),
    })
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Truncated(_) | Error::BoxTooLarge { .. } => Self::EndsEarly,
            Error::Unsupported(detail) => Self::unsupported(detail),
            Error::Malformed(detail) => Self::damaged(detail),
            _ => Self::damaged(error),
        }
    }
}
