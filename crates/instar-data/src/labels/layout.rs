//! Working out which layout a folder or a file is in.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::draft::Draft;
use super::formats::{coco, folders, label_studio, lists, table, voc, yolo};
use super::names::NameList;
use super::problem::{Problem, first_few};
use super::text::TextFile;
use super::{LabelledSet, Split, paths};

/// The ways in which a set can store its labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One folder a class.
    ClassFolders,
    /// IP102's lists of a file name and a class number.
    Lists,
    /// CSV or TSV, with one row a photo or a box.
    Table,
    /// Pascal VOC: one XML file a photo.
    Voc,
    /// YOLO: one text file a photo.
    Yolo,
    /// COCO JSON.
    Coco,
    /// Label Studio's JSON export.
    LabelStudio,
    /// Photos with no insect, and so no labels.
    InsectFree,
    /// Photos that a model named.
    ModelLabelled,
    /// A survey's corrections.
    Corrections,
    /// Sets of different layouts, merged.
    Mixed,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::ClassFolders => "class folders",
            Self::Lists => "IP102 lists",
            Self::Table => "CSV",
            Self::Voc => "Pascal VOC",
            Self::Yolo => "YOLO",
            Self::Coco => "COCO",
            Self::LabelStudio => "Label Studio",
            Self::InsectFree => "photos with no insect",
            Self::ModelLabelled => "model-labelled",
            Self::Corrections => "corrections",
            Self::Mixed => "mixed layouts",
        })
    }
}

const UNKNOWN_KIND: &str = "it is not a label file of a known kind \
    (CSV, IP102 list, VOC XML, YOLO data.yaml, COCO or Label Studio JSON)";

type Reader = fn(&Path, &mut Draft) -> Result<()>;

/// A label file, or a folder of VOC files, with its layout and its reader.
struct Source {
    path: PathBuf,
    layout: Layout,
    read: Reader,
}

pub fn read(path: &Path) -> Result<LabelledSet> {
    if path.metadata()?.is_dir() {
        read_folder(path)
    } else if NameList::is_named_like(path) {
        read_folder(&paths::parent(path))
    } else {
        let Some(source) = recognise(path)? else {
            bail!("{UNKNOWN_KIND}; give one of those, or the folder of the whole set")
        };
        read_sources(&[source], &paths::set_root(&paths::parent(path)), Draft::default(), false)
    }
}

fn read_folder(root: &Path) -> Result<LabelledSet> {
    let files = paths::files_below(root);
    let mut draft = Draft::default();
    let sources = find_sources(root, &files, &mut draft.problems);
    if !sources.is_empty() {
        ensure_one_set(root, &sources)?;
        return read_sources(&sources, root, draft, true);
    }
    // If the labels are in a file that cannot be read, the folders may be sites or dates.
    let may_hold_the_labels = |unread: &&Problem| {
        unread.message != UNKNOWN_KIND && is_named_like_labels(root, &unread.file)
    };
    if let Some(unread) = draft.problems.iter().find(may_hold_the_labels) {
        bail!("{unread}\n  if the labels are not in this file, move it out of the folder");
    }
    if yolo::read_without_yaml(root, &files, &mut draft)? {
        draft.split_by_folder(root);
        return draft.finish(Layout::Yolo);
    }
    if let Err(error) = folders::read(root, &mut draft) {
        ensure!(draft.problems.is_empty(), "{error}{}", first_few(&draft.problems));
        return Err(error);
    }
    draft.finish(Layout::ClassFolders)
}

fn read_sources(
    sources: &[Source],
    root: &Path,
    mut draft: Draft,
    whole_folder: bool,
) -> Result<LabelledSet> {
    for source in sources {
        (source.read)(&source.path, &mut draft)?;
    }
    let Source { path, layout, .. } = &sources[0];
    if matches!(layout, Layout::Lists | Layout::Table | Layout::Voc) {
        let folder = if path.is_dir() { path.clone() } else { paths::parent(path) };
        draft.name_numbered_classes(&paths::set_root(&folder))?;
    }
    if whole_folder {
        draft.report_unlabelled(root);
    }
    draft.split_by_folder(root);
    draft.finish(*layout)
}

/// The label files among `files`. Those that might be, but cannot be read, go to `unread`.
fn find_sources(root: &Path, files: &[PathBuf], unread: &mut Vec<Problem>) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut voc_folders = BTreeSet::new();
    let has_class_folders = LazyCell::new(|| folders::has_classes(root, files));
    for file in files {
        let (folder, extension) = (paths::parent(file), paths::extension_key(file));
        let worth_a_look = match extension.as_str() {
            "txt" => lists::is_named_like(file),
            "xml" => !voc_folders.contains(&folder),
            other => ["csv", "tsv", "json", "yaml", "yml", "xlsx", "xls", "ods"].contains(&other),
        };
        match worth_a_look.then(|| recognise(file)) {
            Some(Ok(Some(source))) if source.layout == Layout::Voc => {
                voc_folders.insert(folder.clone());
                sources.push(Source { path: folder, ..source });
            }
            Some(Ok(Some(source))) if source.layout == Layout::Table => {
                // A table of lengths or dates may lie beside class folders.
                if table::names_its_labels(file) || !*has_class_folders {
                    sources.push(source);
                } else {
                    unread.push(Problem::new(file, table::NO_LABEL_COLUMN));
                }
            }
            Some(Ok(None)) if extension != "txt" && is_named_like_labels(root, file) => {
                unread.push(Problem::new(file, UNKNOWN_KIND));
            }
            Some(Ok(source)) => sources.extend(source),
            Some(Err(problem)) => unread.push(problem),
            None => {}
        }
    }
    // The VOC reader reports the files of its own folders.
    unread.retain(|problem| {
        paths::extension_key(&problem.file) != "xml"
            || !voc_folders.contains(&paths::parent(&problem.file))
    });
    // trainval.txt only repeats train.txt and val.txt.
    if sources.iter().any(|source| Split::of_file(&source.path) == Some(Split::Val)) {
        sources.retain(|source| Split::of_file(&source.path) != Some(Split::TrainVal));
    }
    sources.sort_by_key(|source| source.split(root));
    sources
}

/// What a file holds, by its extension and its content.
fn recognise(path: &Path) -> Result<Option<Source>, Problem> {
    let source = |layout, read: Reader| Some(Source { path: path.into(), layout, read });
    let extension = paths::extension_key(path);
    if ["xlsx", "xls", "ods"].contains(&extension.as_str()) {
        return Err(Problem::new(path, "workbooks are not read; save labels as \"CSV UTF-8\""));
    }
    if !["csv", "tsv", "txt", "json", "xml", "yaml", "yml"].contains(&extension.as_str()) {
        return Ok(None);
    }
    let file = TextFile::read(path)?;
    if extension != "txt" && file.lines().next().is_none() {
        return Err(file.place.problem("it is empty"));
    }
    Ok(match extension.as_str() {
        "xml" if voc::recognises(&file) => source(Layout::Voc, voc::read),
        "yaml" | "yml" if yolo::recognises(&file) => source(Layout::Yolo, yolo::read),
        "json" if label_studio::recognises(&file) => {
            source(Layout::LabelStudio, label_studio::read)
        }
        "json" if coco::recognises(&file) => source(Layout::Coco, coco::read),
        "txt" if table::names_its_labels(path) => source(Layout::Table, table::read),
        "txt" if lists::recognises(&file) => source(Layout::Lists, lists::read),
        "csv" | "tsv" => table::check(&file).map(|()| source(Layout::Table, table::read))?,
        _ => None,
    })
}

/// Several sources are one set only if they are its splits.
fn ensure_one_set(root: &Path, sources: &[Source]) -> Result<()> {
    let splits: HashSet<_> = sources.iter().filter_map(|source| source.split(root)).collect();
    let one_layout = sources.iter().all(|source| source.layout == sources[0].layout);
    // VOC files are often sorted into a folder for each class or site.
    let one_set = splits.len() == sources.len() || sources[0].layout == Layout::Voc;
    if sources.len() == 1 || one_layout && one_set {
        return Ok(());
    }
    // Where each set has a folder, as in IP102's download, one of its files would be one split.
    let holder = |source: &Source| {
        let folder = root.join(source.path.strip_prefix(root).ok()?.iter().next()?);
        (folder.is_dir() && Split::below(root, &source.path).is_none()).then_some(folder)
    };
    let choices = match Option::<BTreeSet<_>>::from_iter(sources.iter().map(holder)) {
        Some(folders) if folders.len() > 1 => {
            first_few(&Vec::from_iter(folders.iter().map(|own| own.display())))
        }
        _ => first_few(sources),
    };
    bail!("it holds more than one set of labels; give the one that you mean:{choices}")
}

fn is_named_like_labels(root: &Path, file: &Path) -> bool {
    let name = paths::key(file.strip_prefix(root).unwrap_or(file));
    let words = ["label", "annotation", "data.yaml"];
    Split::of_file(file).is_some() || words.iter().any(|word| name.contains(word))
}

impl Source {
    fn split(&self, root: &Path) -> Option<Split> {
        Split::of_file(&self.path).or_else(|| Split::below(root, &self.path))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.path.display(), self.layout)
    }
}
