//! What a set holds twice: a photo, a copy of one, or a class under two spellings.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::problem::{Place, Problem};
use super::{LabelledPhoto, names};

/// Keeps the first mention of each file, and reports later ones that disagree with it.
pub fn drop_repeats(
    mentions: Vec<(LabelledPhoto, Place)>,
    identity: fn(&Path) -> PathBuf,
    problems: &mut Vec<Problem>,
) -> Vec<LabelledPhoto> {
    let identities: Vec<_> = mentions.par_iter().map(|(photo, _)| identity(&photo.path)).collect();
    let mut position = HashMap::new();
    let mut kept: Vec<LabelledPhoto> = Vec::new();
    for ((photo, place), identity) in mentions.into_iter().zip(identities) {
        let index = *position.entry(identity).or_insert(kept.len());
        let Some(first) = kept.get_mut(index) else {
            kept.push(photo);
            continue;
        };
        let name = photo.path.file_name().unwrap_or_default().display();
        if first.label != photo.label {
            problems.push(place.problem(format!("{name} already has another label, which stands")));
        }
        if let Some((split, other)) = first.split.zip(photo.split).filter(|(a, b)| a != b) {
            let message = format!("{name} is in both {split} and {other}; it stays in {split}");
            problems.push(place.problem(message));
        }
        first.split = first.split.or(photo.split);
    }
    kept
}

/// Reports photos that are byte for byte the same as one in another split, which flatters scores.
pub fn copies_across_splits(photos: &[LabelledPhoto]) -> Vec<Problem> {
    // Each step is dearer than the last and sees only what that left in doubt.
    let groups = vec![photos.iter().filter(|photo| photo.split.is_some()).collect()];
    let groups = alike(groups, |path| Some(fs::metadata(path).ok()?.len()));
    let groups = alike(groups, |path| digest(path, 2048));
    let groups = alike(groups, |path| digest(path, u64::MAX));

    let mut problems = Vec::new();
    for mut copies in groups {
        copies.sort_by_key(|photo| photo.split);
        let first = copies[0];
        problems.extend(copies.iter().filter(|copy| copy.split != first.split).map(|copy| {
            let original = first.path.display();
            let message = format!("the same file is in another split as {original}; remove one");
            Problem::new(&copy.path, message)
        }));
    }

    problems
}

/// Divides groups by a property of each file, and keeps those that span splits.
fn alike(groups: Vec<Vec<&LabelledPhoto>>, property: Property) -> Vec<Vec<&LabelledPhoto>> {
    let spans_splits = |group: &Vec<&LabelledPhoto>| !group.is_sorted_by(|a, b| a.split == b.split);
    let divided = groups.into_par_iter().filter(spans_splits).flat_map_iter(|group| {
        let values: Vec<_> = group.par_iter().map(|photo| property(&photo.path)).collect();
        let mut by_value: HashMap<_, Vec<_>> = HashMap::new();
        for (photo, value) in group.into_iter().zip(values) {
            by_value.entry(value).or_default().push(photo);
        }
        by_value.remove(&None);
        by_value.into_values()
    });
    divided.filter(spans_splits).collect()
}

type Property = fn(&Path) -> Option<u64>;

fn digest(path: &Path, length: u64) -> Option<u64> {
    let mut bytes = Vec::with_capacity(2048);
    File::open(path).ok()?.take(length).read_to_end(&mut bytes).ok()?;
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    Some(hasher.finish())
}

/// Reports classes whose names differ only by case or spacing, at a photo of the later one.
pub fn rival_classes(classes: &[String], photos: &[LabelledPhoto]) -> Vec<Problem> {
    let mut seen = HashMap::new();
    let rivals =
        classes.iter().zip(examples(classes.len(), photos)).filter_map(|(name, example)| {
            let example = example?;
            let first = *seen.entry(names::loose(name)).or_insert(name);
            let message = format!(
                "{name:?} and {first:?} are read as two classes; if they are one, spell them alike"
            );
            (first != name).then(|| Problem::new(example, message))
        });
    rivals.collect()
}

/// The first photo of each class.
pub fn examples(classes: usize, photos: &[LabelledPhoto]) -> Vec<Option<&Path>> {
    let mut examples = vec![None; classes];
    for photo in photos.iter().rev() {
        photo.label.classes().for_each(|class| examples[class] = Some(photo.path.as_path()));
    }
    examples
}
