//! Class folders: `aphid/1.jpg`, `train/aphid/1.jpg` or `aphid/train/1.jpg`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::labels::draft::{Draft, Entry, Written};
use crate::labels::problem::{Place, Problem};
use crate::labels::{Split, paths};

/// Folders that hold a set without being one of its classes.
const WRAPPERS: [&str; 8] =
    ["images", "image", "imgs", "jpegimages", "photos", "pictures", "data", "dataset"];

pub fn read(root: &Path, draft: &mut Draft) -> Result<()> {
    let photos = draft.photos_in(root);
    ensure!(!photos.is_empty(), "it holds no photos; if they are in archives, unpack those first");
    let root = unwrapped(root, &photos);
    let of_root = Split::of_root(&root);

    let mut class_folders = BTreeSet::new();
    let mut loose: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for photo in photos {
        let Some((folder, split)) = class_folder(&root, &photo) else {
            loose.entry(paths::parent(&photo)).or_default().push(photo);
            continue;
        };
        let class = folder.file_name().unwrap_or_default().to_string_lossy().into();
        let (place, label) = (Place::file(&photo), Ok(Written::Class(class)));
        draft.add(Ok(Entry { photo, split: split.or(of_root), place, label }));
        class_folders.insert(folder);
    }
    ensure!(
        !class_folders.is_empty(),
        "it holds photos but no classes; sort them into one folder a class, or add a label file"
    );
    loose.values().for_each(|photos| draft.leave_out(photos, "no class folder"));
    draft.problems.extend(doubtful_folders(&class_folders));
    Ok(())
}

/// Whether these files lie in more than one class folder.
pub fn has_classes(root: &Path, files: &[PathBuf]) -> bool {
    let folders = files.iter().filter_map(|file| class_folder(root, file));
    let names: BTreeSet<_> = folders.map(|(folder, _)| paths::name_key(&folder)).collect();
    names.len() > 1
}

/// The folder that names a photo's class, and the photo's split.
fn class_folder(root: &Path, photo: &Path) -> Option<(PathBuf, Option<Split>)> {
    let mut folders = photo.parent()?.strip_prefix(root).ok()?.iter();
    let first = folders.next()?;
    let Some(split) = Split::of_folder(first) else {
        return Some((root.join(first), folders.next().and_then(Split::of_folder)));
    };
    let mut folder = root.join(first);
    for name in folders {
        folder.push(name);
        if !is_wrapper(name) && Split::of_folder(name).is_none() {
            return Some((folder, Some(split)));
        }
    }
    None
}

/// Steps into the folders that only wrap the set, as the one that unpacking an archive adds.
fn unwrapped(root: &Path, photos: &[PathBuf]) -> PathBuf {
    let top = photos[0].strip_prefix(root).ok().and_then(|below| below.parent()?.iter().next());
    let Some(name) = top else { return root.into() };
    let inner = root.join(name);
    let holds_split_classes =
        |photo: &PathBuf| class_folder(&inner, photo).is_some_and(|(_, split)| split.is_some());
    let wraps = photos.iter().all(|photo| photo.starts_with(&inner))
        && (is_wrapper(name)
            || paths::absolute(root).ends_with(name) && has_classes(&inner, photos)
            || photos.iter().all(holds_split_classes));
    if wraps { unwrapped(&inner, photos) } else { root.into() }
}

fn is_wrapper(name: &OsStr) -> bool {
    WRAPPERS.contains(&paths::key(name).as_str())
}

/// Reports folders that look like classes but are not read as any.
fn doubtful_folders(class_folders: &BTreeSet<PathBuf>) -> Vec<Problem> {
    let parents: BTreeSet<_> = class_folders.iter().map(|folder| paths::parent(folder)).collect();
    let empty = parents.iter().flat_map(|parent| paths::folders_in(parent));
    let mut problems: Vec<_> = empty
        .filter(|folder| !class_folders.contains(folder) && Split::of_folder(folder).is_none())
        .map(|folder| Problem::new(&folder, "this folder holds no photos"))
        .collect();
    if let [only] = Vec::from_iter(class_folders)[..]
        && paths::folders_in(only).iter().filter(|inner| Split::of_folder(inner).is_none()).count()
            > 1
    {
        let message = "this is the only class; if the folders in it are classes, give this folder";
        problems.push(Problem::new(only, message));
    }
    problems
}
