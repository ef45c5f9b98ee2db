//! Writing files so that a crash never leaves half of one.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Whether a file that is already there may be replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Existing {
    Replace,
    Keep,
}

/// Writes beside `path`, and gives the file its name only once it is whole and on the disk.
pub fn write_atomically(
    path: &Path,
    existing: Existing,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        // Replacing a file keeps the links to it, and who may read it.
        let path = &path.canonicalize().unwrap_or_else(|_| path.into());
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let draft = draft_beside(path)?;
        if let Ok(old) = path.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        let mut writer = BufWriter::new(draft.as_file());
        write(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        match existing {
            Existing::Replace => draft.persist(path),
            Existing::Keep => draft.persist_noclobber(path),
        }
        .map_err(|failure| failure.error)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// A hidden file in `path`'s folder. It is deleted when dropped.
pub fn draft_beside(path: &Path) -> std::io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    // `tempfile` would make it private; a result should get the permissions of any new file.
    tempfile::Builder::new().prefix(".instar-").make_in(folder, |path| File::create_new(path))
}

/// A file or folder of this name that lies beside the program, as in the archive that it came in.
pub fn beside_the_program(name: &str) -> Option<PathBuf> {
    std::env::current_exe().ok().map(|own| own.with_file_name(name)).filter(|path| path.exists())
}
