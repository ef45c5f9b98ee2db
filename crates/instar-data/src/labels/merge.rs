//! Joining several sets into one.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::problem::{Place, Problem};
use super::{LabelledSet, Layout, names, paths, repeats};

impl LabelledSet {
    /// Joins sets, with their classes in order of first appearance.
    ///
    /// Classes of the same name become one. So do classes of different sets whose names differ
    /// only by case or spacing: they take the first spelling, and a problem says so. A file that
    /// is in several sets counts once, with the label that it has in the first.
    pub fn merge(sets: Vec<Self>) -> Self {
        let layout = match &sets[..] {
            [first, rest @ ..] if rest.iter().all(|set| set.layout == first.layout) => first.layout,
            _ => Layout::Mixed,
        };
        let several = sets.len() > 1;
        let mut merged = Self { layout, classes: vec![], photos: vec![], problems: vec![] };
        for mut set in sets {
            merged.problems.append(&mut set.problems);
            let new_index = merged.adopt_classes(&set);
            set.photos.iter_mut().for_each(|photo| photo.label.renumber(&new_index));
            merged.photos.append(&mut set.photos);
        }
        if several {
            merged.drop_repeated_files();
        }
        let mut seen = HashSet::new();
        merged.problems.retain(|problem| seen.insert(problem.to_string()));
        merged
    }

    /// Gives the index here of each of the other set's classes, adding those that are new.
    fn adopt_classes(&mut self, other: &Self) -> Vec<usize> {
        let incoming: Vec<_> = other.classes.iter().map(|name| names::tidy(name)).collect();
        let mut exact: HashMap<_, _> = self.classes.iter().cloned().zip(0..).collect();
        // A set that uses both spellings keeps them apart, and reported that when it was read.
        let spelled_there: HashSet<_> = incoming.iter().collect();
        let others =
            self.classes.iter().enumerate().filter(|(_, name)| !spelled_there.contains(name));
        let loose: HashMap<_, _> =
            others.rev().map(|(at, name)| (names::loose(name), at)).collect();

        let examples = repeats::examples(incoming.len(), &other.photos);
        let indices = incoming.iter().zip(examples).map(|(name, example)| {
            *exact.entry(name.clone()).or_insert_with(|| match loose.get(&names::loose(name)) {
                Some(&index) => {
                    let known = &self.classes[index];
                    let message = format!("{name:?} is read as {known:?}, an earlier set's class");
                    self.problems.extend(example.map(|photo| Problem::new(photo, message)));
                    index
                }
                None => {
                    self.classes.push(name.clone());
                    self.classes.len() - 1
                }
            })
        });
        indices.collect()
    }

    fn drop_repeated_files(&mut self) {
        let mentions = self.photos.drain(..).map(|photo| {
            let place = Place::file(&photo.path);
            (photo, place)
        });
        let real_path = |path: &Path| path.canonicalize().unwrap_or_else(|_| paths::absolute(path));
        self.photos = repeats::drop_repeats(mentions.collect(), real_path, &mut self.problems);
    }
}
