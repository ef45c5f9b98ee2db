//! The cache of compiled networks: `MACHINE/KEY/HASH`, of which the least lately used go first.

use std::{
    cmp::Reverse,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::files::draft_beside;

/// Each trained model adds its network. This holds the papers' largest ensemble in floats, twice.
const MOST_BYTES: u64 = 4_000_000_000;

#[derive(Clone)]
pub struct Shelf {
    root: PathBuf,
    /// Compiled networks suit one processor, version and precision, so each has a folder.
    own: PathBuf,
    most_bytes: u64,
}

impl Shelf {
    pub fn new(root: PathBuf, machine: &str) -> Self {
        Self { own: root.join(machine), root, most_bytes: MOST_BYTES }
    }

    /// What `open` makes of the bytes kept under this key. A file that is of no use is deleted.
    pub fn take<T>(&self, key: &str, open: impl FnOnce(Vec<u8>) -> Option<T>) -> Option<T> {
        let path = self.own.join(key).read_dir().ok()?.next()?.ok()?.path();
        let bytes = fs::read(&path).ok()?;
        // OpenVINO would run damaged weights without a word, so a file is named by its hash.
        let is_sound = path.file_name()? == blake3::hash(&bytes).to_hex().as_str();
        let opened = is_sound.then(|| open(bytes)).flatten();
        // A cache that may only be read is still of use.
        let _ = match opened {
            Some(_) => mark_as_used(&path),
            None => fs::remove_file(path),
        };
        opened
    }

    /// Keeps the file that `write` makes.
    pub fn put(&self, key: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let folder = self.own.join(key);
        let attempt = || {
            fs::create_dir_all(&folder)?;
            let draft = draft_beside(&folder)?.into_temp_path();
            write(&draft)?;
            let hash = blake3::Hasher::new().update_reader(File::open(&draft)?)?.finalize();
            anyhow::Ok(draft.persist(folder.join(hash.to_hex().as_str()))?)
        };
        attempt().with_context(|| format!("cannot write in {}", self.own.display()))?;
        self.prune();
        Ok(())
    }

    /// Another program may be pruning too, so a file that has gone is no error.
    fn prune(&self) {
        let entries = WalkDir::new(&self.root).min_depth(3).max_depth(3).into_iter().flatten();
        let mut files = Vec::from_iter(entries.filter_map(|entry| {
            // `--cache` may name a folder that holds other things.
            blake3::Hash::from_hex(entry.file_name().as_encoded_bytes()).ok()?;
            let about = entry.metadata().ok()?;
            Some((Reverse(about.modified().ok()?), about.len(), entry.into_path()))
        }));
        files.sort();
        let mut total = 0;
        for (_, bytes, path) in files {
            total += bytes;
            if total > self.most_bytes {
                let _ =
                    fs::remove_file(&path).and_then(|()| fs::remove_dir(path.with_file_name("")));
            }
        }
    }
}

fn mark_as_used(path: &Path) -> std::io::Result<()> {
    File::options().write(true).open(path)?.set_modified(SystemTime::now())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_least_lately_used_go_when_the_cache_is_full() {
        let root = tempfile::tempdir().unwrap();
        let shelf = |machine| Shelf { most_bytes: 30, ..Shelf::new(root.path().into(), machine) };
        let put = |machine, key, days_ago: u64| {
            let made = SystemTime::now() - Duration::from_secs(days_ago * 86_400);
            let write = |path: &Path| {
                fs::write(path, [7; 10])?;
                Ok(File::options().write(true).open(path)?.set_modified(made)?)
            };
            shelf(machine).put(key, write).unwrap();
        };
        put("new", "used", 4);
        put("old", "stale", 3);
        put("new", "spare", 2);
        let stranger = root.path().join("my/own/notes.txt");
        fs::create_dir_all(stranger.with_file_name("")).unwrap();
        fs::write(&stranger, [0; 100]).unwrap();
        assert_eq!(shelf("new").take("used", Some), Some(vec![7; 10]));
        put("new", "latest", 1);

        assert!(!root.path().join("old/stale").exists());
        assert!(stranger.exists());
        for key in ["used", "spare", "latest"] {
            assert!(shelf("new").take(key, Some).is_some(), "{key}");
        }
    }
}
