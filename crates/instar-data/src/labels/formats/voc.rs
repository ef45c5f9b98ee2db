//! Pascal VOC: one XML file a photo, as LabelImg and IP102's detection set have them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use roxmltree::{Document, Node, ParsingOptions};

use crate::labels::boxes::{Frame, WrittenBox};
use crate::labels::draft::{Draft, Entry, Written};
use crate::labels::finder::PhotoFinder;
use crate::labels::problem::{Place, Problem};
use crate::labels::text::{TextFile, is_true, number};
use crate::labels::{Split, paths};
use crate::photo::format::has_photo_extension;

const ROOT_END: &str = "</annotation>";

pub fn recognises(file: &TextFile) -> bool {
    // Not `<annotations>`, which is CVAT's own format.
    let mut after = file.text.split("<annotation").skip(1);
    after.any(|rest| !rest.starts_with(char::is_alphabetic)) && !file.text.contains("<annotations")
}

/// Reads one XML file, or all those in a folder.
pub fn read(path: &Path, draft: &mut Draft) -> Result<()> {
    let (folder, mut files) = match path.is_dir() {
        true => (path.into(), paths::files_in(path)),
        false => (paths::parent(path), vec![path.into()]),
    };
    files.retain(|file| paths::extension_key(file) == "xml");
    let mut image_sets = read_image_sets(&paths::set_root(&folder))?;
    let has_image_sets = !image_sets.is_empty();

    let finder = draft.finders.for_folder(&folder);
    let parsed: Vec<_> = files.par_iter().map(|file| Annotation::read(file)).collect();
    for (file, annotation) in files.iter().zip(parsed) {
        let split = image_sets.remove(&paths::stem_key(file)).map(|(split, _)| split);
        let place = Place::file(file);
        let photo = find_photo(&finder, file, annotation.as_ref().ok());
        if let Ok(annotation) = &annotation {
            if annotation.roots > 1 {
                draft.add(Err(place.problem("it has more than one <annotation>; all are read")));
            }
            if has_image_sets && split.is_none() {
                draft.add(Err(place.problem("no list in ImageSets/Main gives it a split")));
            }
        }
        let label = annotation.map(|it| Written::Boxes(Frame::Stated(it.size), it.boxes));
        draft.add(match photo {
            Ok(photo) => Ok(Entry { photo, split, place, label }),
            Err(error) => Err(label.err().unwrap_or_else(|| place.problem(error))),
        });
    }
    if path.is_dir() && paths::parent(path) == paths::set_root(path) {
        let absent = image_sets.iter().map(|(name, (_, place))| {
            place.problem(format!("there is no {name}.xml in {}", path.display()))
        });

        draft.problems.extend(absent);
    }
    Ok(())
}

/// Photos are often renamed together with their XML, so its own name counts before `<filename>`.
fn find_photo(finder: &PhotoFinder, file: &Path, xml: Option<&Annotation>) -> Result<PathBuf> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let stated = xml.and_then(|xml| paths::parts(&xml.filename).pop()).unwrap_or_default();
    let (first, second) = match paths::stem_key(stated.as_ref()) == paths::key(&*stem) {
        true => (stated, &*stem),
        false => (&*stem, stated),
    };
    finder.find(first, None).or_else(|error| finder.find(second, None).or(Err(error)))
}

/// The split of each XML file's stem, from the lists in `ImageSets/Main`.
fn read_image_sets(root: &Path) -> Result<HashMap<String, (Split, Place)>, Problem> {
    let lists = ["ImageSets/Main", "ImageSets"].map(|folder| paths::files_in(&root.join(folder)));
    let lists = lists.iter().flatten();
    let mut lists: Vec<(Split, _)> =
        lists.filter_map(|list| Some((paths::stem_key(list).parse().ok()?, list))).collect();
    // This puts trainval last, so that train and val, which divide it, come first.
    lists.sort();
    let mut splits = HashMap::new();
    for (split, list) in lists {
        let list = TextFile::read(list)?;
        for (line, name) in list.lines() {
            let name = Path::new(paths::parts(name).pop().unwrap_or_default());
            let stem = match has_photo_extension(name) {
                true => paths::stem_key(name),
                false => paths::name_key(name),
            };
            splits.entry(stem).or_insert((split, list.place.line(line)));
        }
    }
    Ok(splits)
}

/// What one XML file says.
#[derive(Default)]
struct Annotation {
    filename: String,
    size: [f32; 2],
    boxes: Vec<Result<WrittenBox, Problem>>,
    roots: usize,
}

impl Annotation {
    fn read(path: &Path) -> Result<Self, Problem> {
        let file = TextFile::read(path)?;
        if !recognises(&file) {
            return Err(file.place.problem("it has no <annotation>, so it is not a VOC file"));
        }
        let mut annotation = Self::default();
        // One of IP102's files holds its document twice, which no XML parser accepts whole.
        let documents = file.text.split_inclusive(ROOT_END).map(str::trim_start);
        for xml in documents.filter(|xml| xml.contains("<annotation")) {
            let options = ParsingOptions { allow_dtd: true, ..Default::default() };
            let document = Document::parse_with_options(xml, options).map_err(|error| {
                let line = file.line_of(xml) + error.pos().row as usize - 1;
                file.place.line(line).problem(format!("it is not valid XML: {error}"))
            })?;
            let root = document.root_element();
            let side = |name| number(&text(child(root, "size")?, name)).ok();
            annotation.size = ["width", "height"].map(|name| side(name).unwrap_or(0.0));
            annotation.filename = text(root, "filename");
            annotation.roots += 1;
            for object in root.descendants().filter(|node| is_named(node, "object")) {
                let place = file.place.line(file.line_of(&xml[object.range()]));
                annotation.boxes.push(insect(object, &place).map_err(|error| place.problem(error)));
            }
        }
        Ok(annotation)
    }
}

fn insect(object: Node, place: &Place) -> Result<WrittenBox> {
    let edges = child(object, "bndbox").context("the object has no <bndbox>")?;
    let edge = |name| number(&text(edges, name)).with_context(|| format!("<{name}>"));
    let rect = [edge("xmin")?, edge("ymin")?, edge("xmax")?, edge("ymax")?].into();
    let difficult = is_true(&text(object, "difficult"));
    Ok(WrittenBox { difficult, ..WrittenBox::new(&text(object, "name"), rect, place) })
}

fn is_named(node: &Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

fn child<'a, 'xml>(node: Node<'a, 'xml>, name: &str) -> Option<Node<'a, 'xml>> {
    node.children().find(|child| is_named(child, name))
}

/// The text of a child element, which is empty if there is no such child.
fn text(node: Node, name: &str) -> String {
    let pieces = child(node, name).into_iter().flat_map(|child| child.children());
    pieces.filter(Node::is_text).filter_map(|piece| piece.text()).collect()
}
