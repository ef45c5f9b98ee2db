//! One file of features an encoder, which only grows.
//!
//! Each entry is a key, the features and a checksum of both, so an entry torn by a crash is
//! simply not found. Programs that share the file take a lock to add to it.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Once},
};

use anyhow::{Context, Result};

use crate::{Progress, reading::short_hash};

const WORD: usize = size_of::<u64>();

pub struct FeatureCache {
    path: PathBuf,
    file: Mutex<File>,
    entry_length: usize,
    offsets: HashMap<u64, u64>,
    progress: Arc<dyn Progress>,
    warned: Once,
}

impl FeatureCache {
    pub fn open(path: &Path, width: usize, progress: Arc<dyn Progress>) -> Result<Self> {
        let file = fs::create_dir_all(path.parent().expect("the cache is in a folder"))
            .and_then(|()| {
                File::options().read(true).write(true).create(true).truncate(false).open(path)
            })
            .with_context(|| format!("cannot write {}", path.display()))?;
        let entry_length = 2 * WORD + width * size_of::<f32>();
        let mut offsets = HashMap::new();
        let mut reader = BufReader::new(&file);
        for offset in (0..).step_by(entry_length) {
            let mut key = [0; WORD];
            if reader.read_exact(&mut key).is_err() {
                break;
            }
            offsets.insert(u64::from_le_bytes(key), offset);
            reader.seek_relative((entry_length - WORD) as i64)?;
        }
        let (path, file) = (path.to_owned(), Mutex::new(file));
        Ok(Self { path, file, entry_length, offsets, progress, warned: Once::new() })
    }

    pub fn get(&self, key: u64) -> Option<Vec<f32>> {
        let mut entry = vec![0; self.entry_length];
        let mut file = self.file.lock().ok()?;
        file.seek(SeekFrom::Start(*self.offsets.get(&key)?)).ok()?;
        file.read_exact(&mut entry).ok()?;
        let (body, checksum) = entry.split_last_chunk()?;
        let is_sound =
            body.starts_with(&key.to_le_bytes()) && short_hash(body).to_le_bytes() == *checksum;
        is_sound
            .then(|| body[WORD..].as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect())
    }

    /// A failure costs only time, so it earns one warning.
    pub fn put(&self, key: u64, features: &[f32]) {
        let mut entry = key.to_le_bytes().to_vec();
        entry.extend(features.iter().flat_map(|value| value.to_le_bytes()));
        entry.extend(short_hash(&entry).to_le_bytes());
        if let Err(error) = self.append(&entry) {
            let path = self.path.display();
            self.warned.call_once(|| {
                self.progress.warn(&format!("not cached: cannot write {path}: {error}"))
            });
        }
    }

    fn append(&self, entry: &[u8]) -> io::Result<()> {
        let mut file = self.file.lock().expect("nothing panics while holding the lock");
        file.lock()?;
        let written = file.metadata().and_then(|metadata| {
            let torn_tail = metadata.len() % entry.len() as u64;
            file.seek(SeekFrom::Start(metadata.len() - torn_tail))?;
            file.write_all(entry)
        });
        file.unlock().and(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_or_damaged_entry_is_lost_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("features");
        let open = || FeatureCache::open(&path, 2, Arc::new(crate::Silent)).unwrap();
        let cache = open();
        (1..=3).for_each(|key| cache.put(key, &[key as f32, 0.5]));
        let mut bytes = fs::read(&path).unwrap();
        bytes[WORD] ^= 1;
        fs::write(&path, &bytes[..bytes.len() - 5]).unwrap();

        open().put(4, &[4.0, 0.5]);
        let cache = open();
        let found: Vec<_> = (1..=4).map(|key| cache.get(key)).collect();
        assert_eq!(found, [None, Some(vec![2.0, 0.5]), None, Some(vec![4.0, 0.5])]);
    }
}
