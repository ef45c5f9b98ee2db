//! Finding the photos in a folder.

use std::{
    ffi::OsStr,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use walkdir::WalkDir;

use crate::photo::{
    file::describe,
    format::{self, Format},
};

/// What Windows, macOS, Linux and network drives leave behind without hiding it under a leading
/// dot.
const LITTER: &[&str] = &[
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "@eaDir",
    "@Recycle",
    "__MACOSX",
    "desktop.ini",
    "ehthumbs.db",
    "Icon\r",
    "lost+found",
    "System Volume Information",
    "Thumbs.db",
];

/// Whether a file or folder of this name is hidden, or is the system's rather than the user's.
pub fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
        || LITTER.iter().any(|litter| name.eq_ignore_ascii_case(litter))
}

/// Every photo in and under `folder`, depth first and sorted by name, following links and skipping
/// litter.
///
/// A file counts if its extension or its first bytes are a photo's. So damaged photos and camera
/// RAW files are among them, to be reported when they fail to open. What cannot be looked into
/// comes as an error, and the walk goes on.
pub fn find_photos(
    folder: &Path,
) -> impl Iterator<Item = Result<PathBuf, (PathBuf, anyhow::Error)>> + use<> {
    let folder = folder.to_owned();
    WalkDir::new(&folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        // The folder itself was asked for, whatever its name.
        .filter_entry(|entry| entry.depth() == 0 || !is_litter(entry.file_name()))
        .filter_map(move |entry| match entry {
            // Only regular files: opening a named pipe would wait for ever.
            Ok(entry) if entry.file_type().is_file() => keep_photo(entry.into_path()),
            Ok(_) => None,
            Err(error) => report(error, &folder).map(Err),
        })
}

fn keep_photo(path: PathBuf) -> Option<Result<PathBuf, (PathBuf, anyhow::Error)>> {
    if format::has_photo_extension(&path) {
        return Some(Ok(path));
    }
    match File::open(&path).and_then(format::read_start) {
        Ok(start) => Format::of(&start).is_ok().then_some(Ok(path)),
        Err(error) => Some(Err((path, describe(error)))),
    }
}

/// `None` for litter, which can fail (as a broken link does) before the walk's filter sees it.
fn report(error: walkdir::Error, folder: &Path) -> Option<(PathBuf, anyhow::Error)> {
    let path = error.path().unwrap_or(folder).to_owned();
    if path != folder && path.file_name().is_some_and(is_litter) {
        return None;
    }
    let cause = error
        .into_io_error()
        .map_or_else(|| anyhow!("this link leads back to a folder above it"), describe);
    Some((path, cause))
}
