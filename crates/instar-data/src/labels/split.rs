//! The parts of a set, and the names that files and folders give them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::bail;

use super::paths;

/// The part of a set that a photo belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Split {
    /// For fitting.
    Train,
    /// For choosing settings.
    Val,
    /// For reporting only.
    Test,
    /// Not for testing, and not yet divided between train and val.
    TrainVal,
}

impl Split {
    /// The split in a label file's name, such as `instances_val2017.json`.
    pub(super) fn of_file(file: &Path) -> Option<Self> {
        let stem = paths::stem_key(file);
        let named: String = words(&stem).filter(|word| word.parse::<Self>().is_ok()).collect();
        named.parse().ok()
    }

    /// The split that a folder is named for, such as `train2017` or `Test set`. A folder such as
    /// `test moths` may be a class, so other words rule it out.
    pub(super) fn of_folder(folder: impl AsRef<Path>) -> Option<Self> {
        const FILLERS: [&str; 6] = ["set", "data", "images", "photos", "split", "seg"];
        let name = paths::name_key(folder.as_ref());
        words(&name).filter(|word| !FILLERS.contains(word)).collect::<String>().parse().ok()
    }

    /// The split of the innermost folder below `root` that holds `file` and is named for one.
    pub(super) fn below(root: &Path, file: &Path) -> Option<Self> {
        file.parent()?.strip_prefix(root).ok()?.iter().rev().find_map(Self::of_folder)
    }

    /// The split of the folder that the user named. A lone folder called `test` is more likely a
    /// first try than a split, so another split must lie beside it.
    pub(super) fn of_root(root: &Path) -> Option<Self> {
        let root = paths::absolute(root);
        let split = Self::of_folder(&root)?;
        let beside = paths::folders_in(root.parent()?);
        beside.iter().filter_map(Self::of_folder).any(|other| other != split).then_some(split)
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic())
}

impl FromStr for Split {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        let letters: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
        Ok(match letters.to_lowercase().as_str() {
            "train" | "training" => Self::Train,
            "val" | "valid" | "validate" | "validation" | "dev" => Self::Val,
            "test" | "testing" => Self::Test,
            "trainval" | "trainvalid" | "trainvalidation" => Self::TrainVal,
            _ => bail!("{name:?} is not a split; use train, val, test or trainval"),
        })
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Train => "train",
            Self::Val => "val",
            Self::Test => "test",
            Self::TrainVal => "trainval",
        })
    }
}
