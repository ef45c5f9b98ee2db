//! YOLO: one text file a photo, with a box, a polygon or an oriented box on each line.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::yolo_yaml::DataYaml;
use crate::labels::boxes::{Frame, WrittenBox, envelope, from_centre};
use crate::labels::draft::{Draft, Entry, NO_NAMES, Written};
use crate::labels::names::NameList;
use crate::labels::problem::{Place, Problem};
use crate::labels::text::{TextFile, number, whole_number};
use crate::labels::{Split, paths};
use crate::photo::format::has_photo_extension;

type Photos = Vec<(PathBuf, Option<Split>)>;

/// Whether a YAML file has the key `names`.
pub fn recognises(file: &TextFile) -> bool {
    file.text
        .split([',', '{', '\n'])
        .filter_map(|piece| piece.split_once(':'))
        .any(|(key, _)| key.trim().trim_matches(['"', '\'']) == "names")
}

/// Reads the set that a `data.yaml` describes.
pub fn read(path: &Path, draft: &mut Draft) -> Result<()> {
    let DataYaml { names, parts, has_key_points, problems } = DataYaml::read(path)?;
    draft.problems.extend(problems);
    let mut photos = Photos::new();
    for (split, part) in &parts {
        let found = if part.is_dir() { draft.photos_in(part) } else { listed(part, draft)? };
        photos.extend(found.into_iter().map(|photo| (photo, Some(*split))));
    }
    if parts.is_empty() {
        photos = without_splits(draft.photos_in(&paths::parent(path)));
    }
    let label_folders = read_labels(photos, has_key_points, draft);
    use_names(names, &label_folders, draft)
}

/// Reads a folder that has YOLO labels but no `data.yaml`. Returns false if it has none.
pub fn read_without_yaml(root: &Path, files: &[PathBuf], draft: &mut Draft) -> Result<bool> {
    let folders: BTreeSet<_> = files.iter().map(|file| paths::parent(file)).collect();
    let texts = folders.iter().flat_map(|folder| text_files(&label_folder(folder)));
    if !texts.take(200).any(|text| holds_boxes(&text)) {
        return Ok(false);
    }
    let photos = without_splits(draft.photos_in(root));
    ensure!(!photos.is_empty(), "it holds YOLO labels but no photos; give the whole set's folder");

    // The folder may be one split of a set whose names are further up.
    let above = paths::parent(root);
    let yamls = [above.join("data.yaml"), paths::parent(&above).join("data.yaml")];
    let yaml = yamls.iter().filter_map(|yaml| DataYaml::read(yaml).ok()).find(|yaml| {
        let shares = |part: &Path| paths::absolute(part).starts_with(paths::absolute(root));
        yaml.parts.iter().any(|(_, part)| shares(part))
    });
    let label_folders =
        read_labels(photos, yaml.as_ref().is_some_and(|it| it.has_key_points), draft);
    let near = [&[root.into()], &label_folders[..], &[above]].concat();
    match yaml.map_or_else(|| NameList::find(&near), |yaml| Ok(Some(yaml.names)))? {
        Some(names) => use_names(names, &label_folders, draft)?,
        None => draft.problems.push(Problem::new(root, NO_NAMES)),
    }
    Ok(true)
}

fn without_splits(photos: Vec<PathBuf>) -> Photos {
    photos.into_iter().map(|photo| (photo, None)).collect()
}

/// The photos that a text file lists, one a line.
fn listed(list: &Path, draft: &mut Draft) -> Result<Vec<PathBuf>> {
    let file = TextFile::read(list)?;
    let finder = draft.finders.for_folder(&paths::parent(list));
    let photos = file.lines().filter_map(|(line, written)| {
        let photo = finder.find(written, Split::of_file(list));
        photo.map_err(|error| draft.add(Err(file.place.line(line).problem(error)))).ok()
    });
    Ok(photos.collect())
}

/// LabelImg leaves its own `classes.txt` among the labels, and may have numbered them otherwise.
fn use_names(names: NameList, label_folders: &[PathBuf], draft: &mut Draft) -> Result<()> {
    let lists = label_folders.iter().map(|folder| NameList::read(&folder.join("classes.txt")));
    for list in lists.flatten() {
        let disagreement = list.names.iter().find_map(|(number, (name, place))| {
            let (used, _) = names.names.get(number).filter(|(used, _)| used != name)?;
            let source = names.file.display();
            Some(place.problem(format!("class {number} is read as {used:?}, from {source}")))
        });
        draft.problems.extend(disagreement);
    }
    draft.number_classes(names, 0);
    Ok(())
}

/// Adds each photo with its label file. Returns the folders that those files are in.
fn read_labels(photos: Photos, has_key_points: bool, draft: &mut Draft) -> Vec<PathBuf> {
    let mut by_folder: BTreeMap<_, Photos> = BTreeMap::new();
    for (photo, split) in photos {
        by_folder.entry(paths::parent(&photo)).or_default().push((photo, split));
    }
    let mut label_folders = Vec::new();
    for (folder, photos) in by_folder {
        let labels = label_folder(&folder);
        let texts = text_files(&labels);
        draft.problems.extend(orphans(&texts, &folder));
        let by_stem: HashMap<_, _> =
            texts.iter().map(|text| (paths::stem_key(text), text)).collect();
        let label_file = |photo: &Path| by_stem.get(&paths::stem_key(photo));
        label_folders.push(labels);

        // A photo with no file is background in YOLO, but a folder full of them was never labelled.
        if photos.len() > 1 && photos.iter().all(|(photo, _)| label_file(photo).is_none()) {
            let photos: Vec<_> = photos.into_iter().map(|(photo, _)| photo).collect();
            draft.leave_out(&photos, "no label file");
            continue;
        }
        let unlabelled = photos.iter().filter(|(photo, _)| label_file(photo).is_none());
        draft.problems.extend(unlabelled.map(|(photo, _)| Problem::new(photo, BACKGROUND)));
        draft.entries.par_extend(photos.into_par_iter().map(|(photo, split)| {
            let file = label_file(&photo);
            let boxes = file.map_or(Ok(vec![]), |file| read_boxes(file, has_key_points));
            let label = boxes.map(|boxes| Written::Boxes(Frame::Fractions, boxes));
            Entry { place: Place::file(file.map_or(&photo, |file| file)), photo, split, label }
        }));
    }
    label_folders
}

const BACKGROUND: &str = "it has no label file, which in YOLO means that it holds no insect; \
    label it, or give it an empty file to confirm that";

/// The `labels` folder that mirrors an `images` folder, or else the photos' own folder.
fn label_folder(photo_folder: &Path) -> PathBuf {
    let mirror_of = |folder: &Path| {
        let is_images =
            |it: &&Path| ["images", "jpegimages"].contains(&paths::name_key(it).as_str());
        let images = folder.ancestors().find(is_images)?;
        let below = folder.strip_prefix(images).ok()?;
        let mirrors = ["labels", "Labels"].map(|name| images.with_file_name(name).join(below));
        Some(mirrors.iter().find(|mirror| mirror.is_dir())?.components().collect())
    };
    let mirror = mirror_of(photo_folder).or_else(|| mirror_of(&paths::absolute(photo_folder)));
    mirror.unwrap_or_else(|| photo_folder.into())
}

fn text_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = paths::files_in(folder);
    files.retain(|file| paths::extension_key(file) == "txt");
    files
}

/// Reports label files whose photo is not in `photo_folder`.
fn orphans(texts: &[PathBuf], photo_folder: &Path) -> Vec<Problem> {
    let photos = paths::files_in(photo_folder).into_iter().filter(|file| has_photo_extension(file));
    let stems: HashSet<_> = photos.map(|photo| paths::stem_key(&photo)).collect();
    let message = format!("there is no photo of this name in {}", photo_folder.display());
    let orphans = texts.iter().filter(|text| !stems.contains(&paths::stem_key(text)));
    orphans.filter(|text| holds_boxes(text)).map(|text| Problem::new(text, &message)).collect()
}

/// Tells label files from captions, notes and lists, which are text files too.
fn holds_boxes(path: &Path) -> bool {
    let is_row =
        |line: &str| fields(line).count() >= 5 && fields(line).all(|it| number(it).is_ok());
    TextFile::read(path).is_ok_and(|file| file.lines().any(|(_, line)| is_row(line)))
}

fn read_boxes(
    path: &Path,
    has_key_points: bool,
) -> Result<Vec<Result<WrittenBox, Problem>>, Problem> {
    let file = TextFile::read(path)?;
    let rows = file.lines().filter(|(_, line)| !line.starts_with('#')).map(|(number, line)| {
        let place = file.place.line(number);
        insect(line, has_key_points, &place).map_err(|error| place.problem(error))
    });
    Ok(rows.collect())
}

fn fields(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().map(|field| field.trim_end_matches(','))
}

fn insect(line: &str, has_key_points: bool, place: &Place) -> Result<WrittenBox> {
    let mut fields = fields(line);
    let class = fields.next().unwrap_or_default();
    let class = whole_number(class).with_context(|| format!("{class:?} is not a class number"))?;
    let wanted = if has_key_points { 4 } else { usize::MAX };
    let values: Vec<_> = fields.take(wanted).map(number).collect::<Result<_>>()?;
    let rect = match (&values[..], values.as_chunks()) {
        (&[x, y, width, height], _) => from_centre([x, y, width, height]),
        (_, (points @ [_, _, _, ..], [])) => envelope(points.iter().copied()),
        _ => bail!(
            "expected 4 numbers after the class, or the x and y of 3 or more corners, but found {}",
            values.len()
        ),
    };
    // The corners of an oriented box may lie a little off the photo.
    let in_fractions = values.iter().all(|value| value.abs() < 2.0);
    ensure!(in_fractions, "the numbers must be fractions of the photo's width and height");
    Ok(WrittenBox::new(&class.to_string(), rect, place))
}
