//! HEIC and AVIF: one container, holding pictures coded in HEVC or in AV1. heic-rs reads the container and HEVC.

use heic_rs::{
    Brand, Error, MatrixCoefficients, Mirror, Nclx, PixelLayout, Range, Transform, color,
    context::Context,
    ftyp::FileType,
    grid,
    hevc::{self, Frame},
    meta, transform,
};

use super::{ColourSpace, Exif, Fault, Header, Orientation, Pixels, av1};
use crate::photo::MAX_PIXELS;

/// What encoders mean when they say nothing: full-range BT.601, as in JPEG.
const USUAL_CODING: Nclx = Nclx {
    primaries: 1,
    transfer: 13,
    matrix: MatrixCoefficients::Bt601,
    matrix_code: 6,
    range: Range::Full,
};

/// Samples in YCbCr, with what the bitstream itself says about their colours.
pub(super) struct Picture {
    pub frame: Frame,
    pub coding: Option<Nclx>,
}

pub(super) fn read_header(bytes: &[u8]) -> Result<Header, Fault> {
    let file = open(bytes)?;
    let item = file.meta.primary;
    let properties = file.props(item)?;
    let (width, height) = file.coded_size(item, &properties)?;
    let (width, height) =
        transform::transformed_size(width, height, &crops(&properties.transforms))?;
    let colour = match (properties.icc, properties.nclx) {
        (Some(profile), _) => ColourSpace::Icc(profile.to_vec()),
        (None, Some(Nclx { primaries, transfer, .. })) => {
            ColourSpace::Coded { primaries, transfer }
        }
        (None, None) => ColourSpace::Srgb,
    };
    let exif = file.exif(item).ok().flatten().map(Exif::parse).unwrap_or_default();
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
    let Picture { frame, coding } = decode_item(&file, item)?;
    if (frame.width, frame.height) != file.coded_size(item, &properties)? {
        return Err(Fault::damaged("its picture is not the size that its header gives"));
    }
    let alpha = file
        .alpha_item(item)?
        .map(|alpha| decode_item(&file, alpha))
        .transpose()?
        .map(|alpha| alpha.frame);

    let layout = if alpha.is_some() { PixelLayout::Rgba8 } else { PixelLayout::Rgb8 };
    let mut coding = properties.nclx.or(coding).unwrap_or(USUAL_CODING);
    if coding.matrix == MatrixCoefficients::Unspecified {
        coding.matrix = USUAL_CODING.matrix;
    }
    let image = color::convert(&frame, alpha.as_ref(), coding, layout, MAX_PIXELS, None)?;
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

/// Decodes a single picture, or a grid of them as phones write it.
fn decode_item(file: &Context, item: u32) -> Result<Picture, Fault> {
    let Some((layout, tiles)) = file.grid(item)? else { return decode_picture(file, item) };
    let tiles: Vec<Picture> =
        tiles.iter().map(|&tile| decode_picture(file, tile)).collect::<Result<_, _>>()?;
    let coding = tiles.first().and_then(|tile| tile.coding);
    let frames: Vec<Frame> = tiles.into_iter().map(|tile| tile.frame).collect();
    Ok(Picture { frame: grid::compose(&layout, &frames, MAX_PIXELS)?, coding })
}

fn decode_picture(file: &Context, item: u32) -> Result<Picture, Fault> {
    let properties = file.props(item)?;
    let data = file.item_data(item)?;
    let picture = match &properties.hvcc {
        Some(hvcc) => Picture {
            frame: hevc::decode_still(&hvcc.parameter_sets(), &hvcc.split_nals(&data)?)?,
            coding: None,
        },
        None if file.meta.item(item).is_some_and(|info| &info.item_type == b"av01") => {
            av1::decode(data.into_owned())?
        }
        None => return Err(Fault::unsupported("it is coded in neither HEVC nor AV1")),
    };
    Ok(Picture { coding: properties.nclx.or(picture.coding), ..picture })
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
        // heic-rs names the two axes the other way round from libheif, libavif and the standard's 2022 edition.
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
