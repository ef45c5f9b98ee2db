//! From a file's bytes to upright sRGB pixels.

mod capture;
mod codec;
mod colour;
mod exif;
pub(crate) mod file;
pub(crate) mod format;
mod orientation;
mod pixels;
mod turned;
mod viewer;

use std::{fmt, path::Path};

use anyhow::{Result, bail, ensure};

pub use capture::Capture;
pub use file::MAX_FILE_BYTES;
pub use pixels::Pixels;
pub use viewer::Viewer;

use self::exif::Exif;
use crate::Rect;
use codec::Header;
use colour::ColourSpace;
use format::Format;

/// Larger photos are refused from their header, before memory is taken for their pixels.
pub const MAX_MEGAPIXELS: u32 = 256;

const MAX_PIXELS: u64 = MAX_MEGAPIXELS as u64 * 1_000_000;

/// A photo whose header has been read. Damage further in shows only when it is decoded.
///
/// Errors give the cause alone, such as "the JPEG ends early"; the caller names the file.
pub struct Photo {
    bytes: Vec<u8>,
    format: Format,
    header: Header,
}

impl Photo {
    /// Reads a photo from a file. What is not a photo is refused after its first few bytes.
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_bytes(file::read(path)?)
    }

    /// Takes the contents of a photo file, in any format that is read.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let format = Format::of(&bytes)?;
        let header = codec::read_header(format, &bytes)?;
        Self::new(bytes, format, header)
    }

    /// Takes what another program has decoded: rows of grey, RGB or RGBA bytes, with the EXIF block
    /// and ICC profile of their file if it had any.
    pub fn from_samples(
        [height, width, channels]: [u32; 3],
        samples: &[u8],
        exif: &[u8],
        profile: Option<Vec<u8>>,
    ) -> Result<Self> {
        let length = u128::from(height) * u128::from(width) * u128::from(channels);
        ensure!(length == samples.len() as u128, "the bytes do not fill the picture");
        let header = Header::new(width, height, &Exif::parse(exif), ColourSpace::from_icc(profile));
        let empty = Self::new(Vec::new(), Format::Bare, header)?;
        let bytes = match channels {
            1 => samples.iter().flat_map(|&level| [level; 3]).collect(),
            3 => samples.into(),
            4 => Pixels::from_rgba(width, height, samples).rgb,
            _ => {
                bail!("a picture has 1, 3 or 4 channels, on its last axis, and this has {channels}")
            }
        };
        Ok(Self { bytes, ..empty })
    }

    fn new(bytes: Vec<u8>, format: Format, header: Header) -> Result<Self> {
        let pixels = u64::from(header.width) * u64::from(header.height);
        ensure!(pixels > 0, "the {format} has no pixels");
        ensure!(
            pixels <= MAX_PIXELS,
            "the photo has {} megapixels, and the limit is {MAX_MEGAPIXELS}",
            pixels.div_ceil(1_000_000)
        );
        Ok(Self { bytes, format, header })
    }

    /// The width of the upright photo, in pixels.
    pub fn width(&self) -> u32 {
        self.header.orientation.turn_size(self.header.width, self.header.height).0
    }

    /// The height of the upright photo, in pixels.
    pub fn height(&self) -> u32 {
        self.header.orientation.turn_size(self.header.width, self.header.height).1
    }

    /// The file's contents, unchanged.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The turn that sets the stored pixels upright, numbered 1 to 8 as in EXIF.
    pub fn orientation(&self) -> u8 {
        self.header.orientation.to_exif()
    }

    /// When and where the photo was taken, as far as the camera recorded it.
    pub fn capture(&self) -> Capture {
        self.header.capture.clone()
    }

    /// The whole photo, with at least `scale` (0 to 1) of its full width and height.
    ///
    /// A JPEG comes at the cheapest size that is enough; other formats always come at full size.
    pub fn decode(&self, scale: f32) -> Result<Pixels> {
        Ok(self.finish(codec::decode(self, scale)?.pixels))
    }

    /// For taking views of it, each resampled as [`Pixels::resample`] does it.
    pub fn viewer(&self) -> Viewer<'_> {
        Viewer::new(self)
    }

    /// The box that covers the upright photo.
    pub fn whole(&self) -> Rect {
        Rect::whole(self.width(), self.height())
    }

    /// Makes stored pixels sRGB and upright. It costs by the pixel, so it comes after shrinking.
    fn finish(&self, stored: Pixels) -> Pixels {
        self.header.orientation.apply(self.header.colour.to_srgb(stored))
    }
}

impl fmt::Debug for Photo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Photo({}, {} x {})", self.format, self.width(), self.height())
    }
}
