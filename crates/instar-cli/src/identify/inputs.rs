//! From the command line's paths to the photos that they mean.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use instar_data::{MAX_FILE_BYTES, Photo, find_photos};

pub enum Input {
    File(PathBuf),
    /// A folder that cannot be listed, which must show in the results as a failure.
    Unlisted(PathBuf, anyhow::Error),
    Piped(Vec<u8>),
}

impl Input {
    /// The photo and its name.
    pub fn open(self) -> (String, Result<Photo>) {
        match self {
            Self::File(path) => (path.display().to_string(), Photo::open(&path)),
            Self::Unlisted(path, error) => (path.display().to_string(), Err(error)),
            Self::Piped(bytes) => ("-".into(), Photo::from_bytes(bytes)),
        }
    }
}

/// Every photo, in the order given; a folder's photos in order of name.
pub fn gather(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            add_standard_input(&mut inputs)?;
        } else {
            add(path, &mut inputs);
        }
    }
    let places: Vec<_> = paths.iter().take(3).map(|path| path.display().to_string()).collect();
    ensure!(!inputs.is_empty(), "there are no photos in {}", places.join(" or "));
    Ok(inputs)
}

fn add(path: &Path, inputs: &mut Vec<Input>) {
    if path.is_dir() {
        let found = find_photos(path);
        inputs.extend(found.map(|found| {
            found.map_or_else(|(path, error)| Input::Unlisted(path, error), Input::File)
        }));
    } else {
        inputs.push(Input::File(path.into()));
    }
}

/// Text is a list of paths, one a line or as `find -print0` gives them. Anything else is a photo.
fn add_standard_input(inputs: &mut Vec<Input>) -> Result<()> {
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .context("cannot read standard input")?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "standard input is over {MAX_FILE_BYTES} bytes");
    match String::from_utf8(bytes) {
        Ok(list) => {
            let ends: &[char] = if list.contains('\0') { &['\0'] } else { &['\n', '\r'] };
            let lines = list.trim_start_matches('\u{feff}').split(ends);
            lines
                .filter(|line| !line.trim().is_empty())
                .for_each(|line| add(line.as_ref(), inputs));
        }
        Err(not_text) => {
            let photo = Photo::from_bytes(not_text.into_bytes())
                .context("standard input is neither a photo nor a list of paths in UTF-8")?;
            inputs.push(Input::Piped(photo.bytes().into()));
        }
    }
    Ok(())
}

/// A hash that changes if any file is added, removed, renamed or changed.
pub fn fingerprint(inputs: &[Input]) -> String {
    let mut hasher = blake3::Hasher::new();
    for input in inputs {
        match input {
            Input::File(path) | Input::Unlisted(path, _) => {
                let state = path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
                hasher.update(format!("{path:?} {state:?}").as_bytes())
            }
            Input::Piped(bytes) => hasher.update(bytes),
        };
    }
    hasher.finalize().to_string()
}
