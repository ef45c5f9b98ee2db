//! Reading a photo's file without paying for files that are something else.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    path::Path,
};

use anyhow::{Result, anyhow, ensure};

use super::format::{self, Format};

/// Larger files are refused unread. An uncompressed 16-bit RGB photo at the pixel limit fits.
pub const MAX_FILE_BYTES: u64 = 2_000_000_000;

/// The whole file, once its start and its length say that it can be a photo.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut file = File::open(path).map_err(describe)?;
    let mut bytes = format::read_start(&mut file).map_err(describe)?;

    // Many RAW files are TIFFs with a private layout, and only their name is sure to say so.
    let format = Format::of(&bytes);
    let may_be_raw = !bytes.is_empty() && matches!(format, Ok(Format::Tiff) | Err(_));
    ensure!(!(may_be_raw && format::has_raw_extension(path)), format::RAW_IS_NOT_READ);
    format?;

    let length = file.metadata().map_err(describe)?.len();
    check_length(length)?;
    bytes.reserve_exact((length as usize).saturating_sub(bytes.len()));
    // A pipe does not know its length beforehand.
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(describe)?;
    check_length(bytes.len() as u64)?;
    Ok(bytes)
}

fn check_length(length: u64) -> Result<()> {
    ensure!(
        length <= MAX_FILE_BYTES,
        "the file is larger than the limit of {} GB",
        MAX_FILE_BYTES / 1_000_000_000
    );
    Ok(())
}

/// The usual failures of the file system, in plain words.
pub(crate) fn describe(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::NotFound => anyhow!("there is no such file or folder"),
        ErrorKind::PermissionDenied => anyhow!("there is no permission to read it"),
        ErrorKind::IsADirectory => anyhow!("this is a folder, not a photo"),
        _ => error.into(),
    }
}
