//! Listing folders, and comparing names that have travelled between Windows, macOS and Linux.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, FileType, WalkDir};

use crate::is_litter;
use crate::photo::format::has_photo_extension;

/// What two spellings of one file name share: macOS stores accents apart, and Windows ignores case.
pub fn key(name: impl AsRef<OsStr>) -> String {
    let name = name.as_ref().to_string_lossy().to_lowercase();
    if name.is_ascii() { name } else { name.nfc().collect() }
}

pub fn name_key(path: &Path) -> String {
    key(path.file_name().unwrap_or_default())
}

pub fn stem_key(path: &Path) -> String {
    key(path.file_stem().unwrap_or_default())
}

pub fn extension_key(path: &Path) -> String {
    key(path.extension().unwrap_or_default())
}

/// The folders and the name in a path that any system wrote.
pub fn parts(written: &str) -> Vec<&str> {
    written.trim().split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect()
}

/// The path from the root of the disk, with `..` worked out but links left alone.
pub fn absolute(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    clean
}

/// The folder that holds `path`. Unlike [`Path::parent`], it can go above a relative path.
pub fn parent(path: &Path) -> PathBuf {
    match (path.file_name(), path.parent()) {
        (Some(_), Some(parent)) if parent.is_empty() => ".".into(),
        (Some(_), Some(parent)) => parent.into(),
        _ => path.join(".."),
    }
}

/// The folder whose photos the label files in `folder` describe: itself, unless it is kept for
/// labels alone, as `Annotations` and `labels/train` are.
pub fn set_root(folder: &Path) -> PathBuf {
    const LABEL_FOLDERS: [&str; 9] =
        ["annotations", "annotation", "labels", "label", "xml", "xmls", "lists", "splits", "meta"];
    [folder.to_path_buf(), parent(folder)]
        .into_iter()
        .filter(|folder| LABEL_FOLDERS.contains(&name_key(&absolute(folder)).as_str()))
        .find(|labels| !starts_with_photos(folder) && !starts_with_photos(labels))
        .map_or_else(|| folder.into(), |labels| parent(&labels))
}

/// A look at the first entries is enough to tell a folder of labels from one with photos too.
fn starts_with_photos(folder: &Path) -> bool {
    walk(folder, usize::MAX).take(1000).any(|entry| has_photo_extension(entry.path()))
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    list(folder, 1, FileType::is_file)
}

pub fn folders_in(folder: &Path) -> Vec<PathBuf> {
    list(folder, 1, FileType::is_dir)
}

/// Every file at any depth.
pub fn files_below(root: &Path) -> Vec<PathBuf> {
    list(root, usize::MAX, FileType::is_file)
}

fn list(folder: &Path, depth: usize, wanted: fn(&FileType) -> bool) -> Vec<PathBuf> {
    let entries = walk(folder, depth).filter(|entry| wanted(&entry.file_type()));
    let mut paths: Vec<_> = entries.map(DirEntry::into_path).collect();
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

/// Skips litter. What cannot be listed is left for the search for photos to report.
fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = DirEntry> {
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(depth);
    walk.into_iter().filter_entry(|entry| !is_litter(entry.file_name())).flatten()
}
