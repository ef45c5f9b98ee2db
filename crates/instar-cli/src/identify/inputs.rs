//! From the command line's paths to the photos that they mean.

use std::{
    collections::{BTreeSet, HashSet},
    io::{self, Read},
    path::{self, Path, PathBuf},
    str::FromStr,
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use instar_core::Progress;
use instar_data::{MAX_FILE_BYTES, Photo, find_photos, is_litter};

use super::folder::is_output_folder;

pub enum Input {
    File(PathBuf),
    /// A folder that cannot be listed, which must show in the results as a failure.
    Unlisted(PathBuf, anyhow::Error),
    Piped(Vec<u8>),
}

impl Input {
    pub fn open(&self) -> Result<Photo> {
        match self {
            Self::File(path) => Photo::open(path),
            Self::Unlisted(_, error) => bail!("{error:#}"),
            Self::Piped(bytes) => Photo::from_bytes(bytes.clone()),
        }
    }

    /// What its record calls it.
    pub fn name(&self) -> String {
        self.path().map_or_else(|| "-".into(), name)
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Unlisted(path, _) => Some(path),
            Self::Piped(_) => None,
        }
    }
}

/// Bytes that are not UTF-8 are spelled as `\xff`, so that no two files share a name.
pub fn name(path: &Path) -> String {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// One of several equal parts of a job.
#[derive(Clone, Copy)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let both = text
            .split_once('/')
            .and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        let (number, count) = both.context("write it as 0/8")?;
        ensure!(number < count, "shards are counted from 0, so the last of 8 is 7/8");
        Ok(Self { number, count })
    }
}

/// A shard may be empty, but the whole job may not.
pub fn gather(
    paths: &[PathBuf],
    shard: Option<Shard>,
    progress: &dyn Progress,
) -> Result<Vec<Input>> {
    let inputs = find(paths, progress)?;
    let places: Vec<_> = paths.iter().take(3).map(|path| path.display().to_string()).collect();
    ensure!(!inputs.is_empty(), "there are no photos in {}", places.join(" or "));
    let Shard { number, count } = shard.unwrap_or(Shard { number: 0, count: 1 });
    Ok(inputs.into_iter().skip(number).step_by(count).collect())
}

/// Every photo once, in the order given; a folder's photos in order of name.
pub fn find(paths: &[PathBuf], progress: &dyn Progress) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            add_standard_input(&mut inputs)?;
        } else {
            add(path, &mut inputs, progress);
        }
    }
    // A photo that is named twice, or by itself and through its folder, must not count twice.
    if paths.len() > 1 || paths[0] == Path::new("-") {
        let mut seen = HashSet::new();
        inputs.retain(
            |input| !matches!(input, Input::File(path) if !seen.insert(path::absolute(path).ok())),
        );
    }
    for folder in output_folders(&inputs) {
        progress.warn(&format!("the pictures in {} were made by instar", folder.display()));
    }
    Ok(inputs)
}

/// The photo at a path, or those in and under a folder.
pub fn add(path: &Path, inputs: &mut Vec<Input>, progress: &dyn Progress) {
    if !path.is_dir() {
        return inputs.push(Input::File(path.into()));
    }
    let input = |found: Result<_, _>| {
        found.map_or_else(|(path, error)| Input::Unlisted(path, error), Input::File)
    };
    let mut found: Vec<_> = find_photos(path).map(input).collect();
    // Drawings and crops would count each insect again, unless their own folder was asked for.
    for folder in output_folders(&found).iter().filter(|folder| !path.starts_with(folder)) {
        progress.note(&format!("passing over {}, which instar made", folder.display()));
        found.retain(|input| !input.path().is_some_and(|photo| photo.starts_with(folder)));
    }
    inputs.append(&mut found);
}

/// The folders that earlier runs made and that hold some of these photos.
fn output_folders(inputs: &[Input]) -> Vec<PathBuf> {
    // No picture is written more than one folder down.
    let near = inputs.iter().filter_map(Input::path).flat_map(|it| it.ancestors().skip(1).take(2));
    let near: BTreeSet<_> = near.collect();
    near.into_iter().filter(|folder| is_output_folder(folder)).map(Path::to_path_buf).collect()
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
            let listed = lines.filter(|line| !line.trim().is_empty()).map(Path::new);
            inputs.extend(
                listed.filter(|path| is_listed_photo(path)).map(|path| Input::File(path.into())),
            );
        }
        Err(not_text) => {
            let photo = Photo::from_bytes(not_text.into_bytes())
                .context("standard input is neither a photo nor a list of paths in UTF-8")?;
            inputs.push(Input::Piped(photo.bytes().into()));
        }
    }
    Ok(())
}

/// `find` lists folders and every kind of file as well, and those are not meant.
fn is_listed_photo(path: &Path) -> bool {
    let is_photo = || path.is_file() && find_photos(path).next().is_some();
    !path.file_name().is_some_and(is_litter) && (!path.exists() || is_photo())
}

/// What changes when a file does.
pub fn state(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    path.metadata().ok().map(|file| (file.len(), file.modified().ok()))
}

/// A hash that changes if any file is added, removed, renamed or changed.
pub fn fingerprint(inputs: &[Input]) -> String {
    let mut hasher = blake3::Hasher::new();
    for input in inputs {
        match input {
            Input::File(path) | Input::Unlisted(path, _) => {
                hasher.update(format!("{path:?} {:?}", state(path)).as_bytes())
            }
            Input::Piped(bytes) => hasher.update(bytes),
        };
    }
    hasher.finalize().to_string()
}
