//! Telling what a file is. Content decides; names are only a hint, because browsers and chat apps
//! get them wrong.

use std::{
    fmt,
    io::{self, Read},
    path::Path,
};

use anyhow::{Result, bail, ensure};
use infer::MatcherType;

pub(super) const RAW_IS_NOT_READ: &str =
    "camera RAW files are not read; export the photo as a JPEG";

const PHOTO_EXTENSIONS: &[&str] = &[
    "avif", "bmp", "gif", "heic", "heif", "hif", "jfif", "jpe", "jpeg", "jpg", "mpo", "png", "tif",
    "tiff", "webp",
];

const RAW_EXTENSIONS: &[&str] = &[
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "gpr", "iiq", "kdc", "mef", "mos",
    "mrw", "nef", "nrw", "orf", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
];

/// Offsets and signatures of Canon's two RAW formats, then Fujifilm's, Olympus's and Panasonic's.
const RAW_SIGNATURES: &[(usize, &[u8])] = &[
    (8, b"CR\x02\0"),
    (4, b"ftypcrx "),
    (0, b"FUJIFILMCCD-RAW"),
    (0, b"IIRO\x08\0"),
    (0, b"IIU\0"),
];

/// How much of a file it takes to tell its format.
const START_BYTES: usize = 512;

/// The formats that are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Avif,
    Bmp,
    Gif,
    Heic,
    Jpeg,
    Png,
    Tiff,
    WebP,
    /// No file: RGB bytes that another program has decoded.
    Bare,
}

impl Format {
    /// The format of the file that starts with these bytes, or an error that says what it is
    /// instead.
    pub(crate) fn of(bytes: &[u8]) -> Result<Self> {
        let start = &bytes[..bytes.len().min(START_BYTES)];
        let holds = |offset: usize, text: &[u8]| {
            start.get(offset..).is_some_and(|rest| rest.starts_with(text))
        };
        ensure!(!start.is_empty(), "the file is empty");
        ensure!(
            !RAW_SIGNATURES.iter().any(|&(offset, signature)| holds(offset, signature)),
            RAW_IS_NOT_READ
        );

        Ok(match infer::get(start).map(|kind| (kind.matcher_type(), kind.extension())) {
            Some((_, "avif")) => Self::Avif,
            // "BM" is all the signature there is, and notes on BMSB start with it too. No text has
            // these zeros.
            Some((_, "bmp")) if holds(15, &[0; 3]) => Self::Bmp,
            Some((_, "gif")) => Self::Gif,
            Some((_, "heif")) => Self::Heic,
            Some((_, "jpg")) => Self::Jpeg,
            Some((_, "png")) => Self::Png,
            Some((_, "tif")) => Self::Tiff,
            // BigTIFF, which `infer` does not know.
            None if holds(0, b"II+\0") || holds(0, b"MM\0+") => Self::Tiff,
            Some((_, "webp")) => Self::WebP,
            Some((_, "html")) => bail!("this is a web page, not a photo"),
            Some((MatcherType::Video, _)) => bail!("this is a video, not a photo"),
            Some((_, kind @ ("jp2" | "jxl" | "pdf" | "psd"))) => {
                bail!("{} files are not read; export the photo as a JPEG", kind.to_uppercase())
            }
            _ => bail!("this is not a JPEG, HEIC, PNG, WebP, TIFF, BMP, GIF or AVIF photo"),
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avif => "AVIF",
            Self::Bmp => "BMP",
            Self::Gif => "GIF",
            Self::Heic => "HEIC",
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Tiff => "TIFF",
            Self::WebP => "WebP",
            Self::Bare => "picture",
        })
    }
}

/// Reads as much as [`Format::of`] looks at.
pub(crate) fn read_start(file: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(START_BYTES);
    file.take(START_BYTES as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// Whether the name is a photo's, camera RAW included.
pub fn has_photo_extension(path: &Path) -> bool {
    has_extension(path, PHOTO_EXTENSIONS) || has_raw_extension(path)
}

pub(super) fn has_raw_extension(path: &Path) -> bool {
    has_extension(path, RAW_EXTENSIONS)
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension()
        .is_some_and(|extension| known.iter().any(|name| extension.eq_ignore_ascii_case(name)))
}
