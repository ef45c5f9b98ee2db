//! A set as its files describe it, and the checks that turn it into a [`LabelledSet`].

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::boxes::{self, Frame, WrittenBox};
use super::finder::Finders;
use super::names::{self, NameList};
use super::problem::{Place, Problem, first_few};
use super::text::whole_number;
use super::{Label, LabelledBox, LabelledPhoto, LabelledSet, Layout, Split, paths, repeats};
use crate::find_photos;

/// What a format's reader fills in.
#[derive(Default)]
pub struct Draft {
    pub entries: Vec<Entry>,
    /// Classes that the set lists, in its order, whether or not a photo shows them.
    pub declared: Vec<String>,
    pub problems: Vec<Problem>,
    pub finders: Finders,
    /// Photos that have been reported as left out.
    left_out: Vec<PathBuf>,
    /// Where labels are numbers: their names, and the number of the first.
    numbering: Option<(NameList, usize)>,
}

/// What a label file says about a photo that exists.
pub struct Entry {
    pub photo: PathBuf,
    pub split: Option<Split>,
    pub place: Place,
    pub label: Result<Written, Problem>,
}

/// A label before it is checked.
pub enum Written {
    Class(String),
    /// Unreadable boxes are kept, so that a photo with no others does not pass for an empty one.
    Boxes(Frame, Vec<Result<WrittenBox, Problem>>),
}

/// A label after it is checked.
enum Checked {
    Class(String),
    Boxes(Vec<WrittenBox>),
}

impl Draft {
    /// Adds an entry, or the reason why there is none.
    pub fn add(&mut self, entry: Result<Entry, Problem>) {
        match entry {
            Ok(entry) => self.entries.push(entry),
            Err(problem) => self.problems.push(problem),
        }
    }

    /// Reads every label as a number in `list`, where `first` means its first name.
    pub fn number_classes(&mut self, list: NameList, first: usize) {
        self.problems.extend(list.repeats());
        self.declared.extend(list.names.values().map(|(name, _)| name.clone()));
        self.numbering = Some((list, first));
    }

    /// If every label is a number, takes the names from a `classes.txt` near `root`.
    pub fn name_numbered_classes(&mut self, root: &Path) -> Result<(), Problem> {
        let labels = self.entries.iter().flat_map(|entry| &entry.label).flat_map(Written::classes);
        let numbers: Option<BTreeSet<_>> = labels.map(whole_number).collect();
        let Some(numbers) = numbers.filter(|numbers| !numbers.is_empty()) else { return Ok(()) };

        // IP102 keeps one list for both of its sets, outside either.
        let above = paths::parent(root);
        let ip102 = paths::parent(&above).join("Classification");
        let Some(list) = NameList::find(&[root.into(), above, ip102])? else {
            self.problems.push(Problem::new(root, NO_NAMES));
            return Ok(());
        };
        let uses_zero = numbers.contains(&0);
        let first = usize::from(!uses_zero && numbers.last() == Some(&(list.last() + 1)));
        if !uses_zero && (first == 1 || list.numbered_from_one) {
            let remark = format!(
                "no label is 0, so labels may count from 0 or 1; the first name is read as {first}"
            );
            self.problems.push(Problem::new(&list.file, remark));
        }
        self.number_classes(list, first);
        Ok(())
    }

    /// Gives photos that have no split the one that their folder is named for.
    pub fn split_by_folder(&mut self, root: &Path) {
        let of_root = Split::of_root(root);
        for entry in &mut self.entries {
            entry.split = entry.split.or_else(|| Split::below(root, &entry.photo)).or(of_root);
        }
    }

    /// Reports the photos in `root` that no label mentions, once a folder.
    pub fn report_unlabelled(&mut self, root: &Path) {
        let identity = |photo: &Path| paths::key(paths::absolute(photo));
        let known = self.entries.iter().map(|entry| &entry.photo).chain(&self.left_out);
        let known: HashSet<_> = known.map(|photo| identity(photo)).collect();
        let mut by_folder: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for photo in self.photos_in(root) {
            if !known.contains(&identity(&photo)) {
                by_folder.entry(paths::parent(&photo)).or_default().push(photo);
            }
        }
        by_folder.values().for_each(|photos| self.leave_out(photos, "no label"));
    }

    /// Reports photos of one folder that are left out because they have `what`.
    pub fn leave_out(&mut self, photos: &[PathBuf], what: &str) {
        self.left_out.extend_from_slice(photos);
        self.problems.extend(photos.first().map(|first| match photos.len() {
            1 => Problem::new(first, format!("it has {what}, so it is left out")),
            count => {
                let message = format!("{count} photos in this folder have {what}, so are left out");
                Problem::new(first, message)
            }
        }));
    }

    /// The photos in a folder at any depth. What cannot be listed becomes a problem.
    pub fn photos_in(&mut self, folder: &Path) -> Vec<PathBuf> {
        let mut report =
            |(path, error): (PathBuf, _)| self.problems.push(Problem::new(&path, error));
        find_photos(folder).filter_map(|found| found.map_err(&mut report).ok()).collect()
    }

    /// Checks every label, and numbers the classes.
    pub fn finish(mut self, layout: Layout) -> Result<LabelledSet> {
        let entries = std::mem::take(&mut self.entries).into_par_iter();
        let checked = entries.map(|Entry { photo, split, place, label }| {
            let mut problems = Vec::new();
            let label = label.and_then(|label| self.check(label, &photo, &place, &mut problems));
            let label = label.map_err(|problem| problems.push(problem)).ok();
            (label.map(|label| (photo, split, place, label)), problems)
        });
        let (usable, problems): (Vec<_>, Vec<_>) = checked.unzip();
        let usable: Vec<_> = usable.into_iter().flatten().collect();
        self.problems.extend(problems.into_iter().flatten());
        ensure!(!usable.is_empty() || !self.problems.is_empty(), "it labels no photos");
        ensure!(!usable.is_empty(), "no label can be used:{}", first_few(&self.problems));

        let classes = self.classes(usable.iter().map(|(.., label)| label));
        let index: HashMap<_, _> = classes.iter().map(String::as_str).zip(0..).collect();
        let photos = usable.into_iter().map(|(path, split, place, label)| {
            (LabelledPhoto { path, split, label: label.numbered(&index) }, place)
        });
        let photos = repeats::drop_repeats(photos.collect(), paths::absolute, &mut self.problems);
        self.problems.extend(repeats::copies_across_splits(&photos));
        self.problems.extend(repeats::rival_classes(&classes, &photos));
        self.problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        Ok(LabelledSet { layout, classes, photos, problems: self.problems })
    }

    fn check(
        &self,
        label: Written,
        photo: &Path,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Checked, Problem> {
        let (frame, written) = match label {
            Written::Class(class) => return self.class_name(&class, place).map(Checked::Class),
            Written::Boxes(_, written) if written.is_empty() => return Ok(Checked::Boxes(vec![])),
            Written::Boxes(frame, written) => (frame, written),
        };
        let named = written.into_iter().map(|written| {
            let written = written?;
            Ok(WrittenBox { class: self.class_name(&written.class, &written.place)?, ..written })
        });
        let named = named.filter_map(|named| named.map_err(|problem| problems.push(problem)).ok());
        let placed = boxes::place_on_photo(named.collect(), frame, photo, place, problems)?;
        if placed.is_empty() {
            return Err(Problem::new(photo, "none of its boxes can be used, so it is left out"));
        }
        Ok(Checked::Boxes(placed))
    }

    fn class_name(&self, written: &str, place: &Place) -> Result<String, Problem> {
        let name = match &self.numbering {
            Some((list, first)) => list.name(written, *first),
            None => Ok(written),
        };
        name.and_then(names::checked).map_err(|error| place.problem(error))
    }

    /// The declared classes, then the others in sorted order.
    fn classes<'a>(&self, labels: impl Iterator<Item = &'a Checked>) -> Vec<String> {
        let mut used = BTreeSet::new();
        for label in labels {
            match label {
                Checked::Class(class) => used.extend([class]),
                Checked::Boxes(boxes) => used.extend(boxes.iter().map(|insect| &insect.class)),
            }
        }
        let declared = self.declared.iter().filter_map(|name| names::checked(name).ok());
        let mut seen = HashSet::new();
        declared.chain(used.into_iter().cloned()).filter(|name| seen.insert(name.clone())).collect()
    }
}

/// What to tell a user whose labels are numbers with no list of names.
pub const NO_NAMES: &str = "the classes are named by their numbers; \
    to name them, add a classes.txt with one name a line, starting with class 0";

impl Written {
    fn classes(&self) -> Vec<&str> {
        match self {
            Self::Class(class) => vec![class],
            Self::Boxes(_, boxes) => boxes.iter().flatten().map(|insect| &*insect.class).collect(),
        }
    }
}

impl Checked {
    fn numbered(self, index: &HashMap<&str, usize>) -> Label {
        let number = |WrittenBox { class, rect, difficult, crowd, .. }| LabelledBox {
            class: index[class.as_str()],
            rect,
            difficult,
            crowd,
        };
        match self {
            Self::Class(class) => Label::Class(index[class.as_str()]),
            Self::Boxes(boxes) => Label::Boxes(boxes.into_iter().map(number).collect()),
        }
    }
}
