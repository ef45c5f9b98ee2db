//! Finding the photos in a folder.

use std::{fs, path::Path};

use instar_data::find_photos;
use tempfile::TempDir;

const JPEG: &[u8] = include_bytes!("fixtures/photos/card.jpg");

/// The folder's own name starts with a dot, which must not hide what was asked for.
fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::with_prefix(".photos").unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

/// Each path below `folder`, followed by its error if it has one.
fn found(folder: &Path) -> Vec<String> {
    let name =
        |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
    find_photos(folder)
        .map(|entry| match entry {
            Ok(path) => name(&path),
            Err((path, error)) => format!("{}: {error}", name(&path)),
        })
        .collect()
}

#[test]
fn photos_come_depth_first_and_sorted() {
    let names = ["A.JPG", "b/1.jpeg", "b/c.jpg/2.heic", "b/d.png", "c.webp", "马蜂 (1).jpg"];
    let files: Vec<_> = names.iter().rev().map(|&name| (name, JPEG)).collect();
    assert_eq!(found(folder_with(&files).path()), names);
}

#[test]
fn a_photo_is_known_by_its_extension_or_its_start() {
    let folder = folder_with(&[
        ("DSC_0001.NEF", b"sensor data"),
        ("download", JPEG),
        ("empty.jpg", b""),
        ("empty.txt", b""),
        ("notes.txt", b"BMSB seen in the north orchard"),
        ("photo.php", JPEG),
    ]);
    assert_eq!(found(folder.path()), ["DSC_0001.NEF", "download", "empty.jpg", "photo.php"]);
}

#[test]
fn litter_is_skipped_even_when_it_holds_photos() {
    let names = ["._a.jpg", ".cache/a.jpg", "__MACOSX/a.jpg", "@eaDir/a.jpg", "thumbs.db", "a.jpg"];
    assert_eq!(found(folder_with(&names.map(|name| (name, JPEG))).path()), ["a.jpg"]);
}

#[test]
fn a_missing_folder_is_reported() {
    assert_eq!(found(&folder_with(&[]).path().join("gone")), [": there is no such file or folder"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_bad_ones_reported() {
    let folder = folder_with(&[("z/a.jpg", JPEG)]);
    for (link, target) in [(".#lock", "gone"), ("broken.jpg", "gone"), ("link", "z"), ("loop", ".")]
    {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let expected = [
        "broken.jpg: there is no such file or folder",
        "link/a.jpg",
        "loop: this link leads back to a folder above it",
        "z/a.jpg",
    ];
    assert_eq!(found(folder.path()), expected);
}
