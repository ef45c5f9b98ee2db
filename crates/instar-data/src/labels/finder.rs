//! Finding the photo that a label file names, though the set has moved since it was labelled.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};

use super::paths::{self, key};
use super::split::Split;
use crate::find_photos;

/// A root's photos by name and by stem. Made only on need, since the root may be a home folder.
type Listing = OnceLock<HashMap<String, Vec<PathBuf>>>;

/// Makes finders that list each root only once between them.
#[derive(Default)]
pub struct Finders(HashMap<PathBuf, Arc<Listing>>);

impl Finders {
    pub fn for_folder(&mut self, label_folder: &Path) -> PhotoFinder {
        let root = paths::set_root(label_folder);
        let by_name = self.0.entry(root.clone()).or_default().clone();
        PhotoFinder { label_folder: label_folder.into(), root, by_name }
    }
}

/// Looks for photos on behalf of the label files of one folder.
pub struct PhotoFinder {
    label_folder: PathBuf,
    root: PathBuf,
    by_name: Arc<Listing>,
}

impl PhotoFinder {
    /// The photo that `written` means. If several have that name, `split` helps to choose.
    pub fn find(&self, written: &str, split: Option<Split>) -> Result<PathBuf> {
        let written = written.trim();
        let parts = paths::parts(written);
        let Some(name) = parts.last() else { bail!("no photo is named") };
        // The folders of a full path or an address are another machine's, and need not be here.
        let from_elsewhere = written.starts_with(['/', '\\']) || parts[0].ends_with(':');

        let native = written.replace('\\', "/");
        let tails = (1..parts.len() - 1).filter(|_| from_elsewhere).map(|at| parts[at..].join("/"));
        let guesses = [native.clone(), format!("images/{native}")].into_iter().chain(tails);
        if let Some(photo) = guesses.map(|guess| self.root.join(guess)).find(|it| it.is_file()) {
            return Ok(photo.components().collect());
        }

        let folders: Vec<_> =
            parts.iter().rev().skip(1).take_while(|part| **part != "..").collect();
        let namesakes = self.by_name.get_or_init(|| self.list()).get(&key(name));
        let ranked = namesakes.into_iter().flatten().filter_map(|photo| {
            let on_disk = photo.parent()?.strip_prefix(&self.root).ok()?;
            let pairs = folders.iter().zip(on_disk.iter().rev());
            let agreeing = pairs.clone().take_while(|(a, b)| key(a) == key(b)).count();
            let rank = (
                agreeing,
                photo.parent() == Some(&self.label_folder),
                split.is_some() && Split::below(&self.root, photo) == split,
                on_disk.file_name() == self.label_folder.file_name(),
                photo.ends_with(name),
            );
            (from_elsewhere || agreeing == pairs.count()).then_some((rank, photo))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable_by_key(|(rank, _)| *rank);
        match ranked[..] {
            [] => bail!("there is no photo {written} in {}", self.root.display()),
            [.., (second, one), (best, other)] if second == best => bail!(
                "{written} could be {} or {}; write its folder and full name",
                one.display(),
                other.display()
            ),
            [.., (_, photo)] => Ok(photo.clone()),
        }
    }

    fn list(&self) -> HashMap<String, Vec<PathBuf>> {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for photo in find_photos(&self.root).flatten() {
            if photo.extension().is_some() {
                by_name.entry(paths::stem_key(&photo)).or_default().push(photo.clone());
            }
            by_name.entry(paths::name_key(&photo)).or_default().push(photo);
        }
        by_name
    }
}
