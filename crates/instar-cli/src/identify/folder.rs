//! A folder that a run fills with files.
//!
//! A hidden list names each file that instar wrote there, so that `--overwrite` removes those and
//! no others. Until the run ends another hidden file names its job, so that it can be gone on with.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufRead, BufReader, ErrorKind, Write},
    path::{self, Component, Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Context, Result, bail, ensure};
use instar_core::files::draft_beside;
use instar_data::is_litter;

const LIST: &str = ".instar-files";
const JOB: &str = ".instar-unfinished";

pub fn is_output_folder(path: &Path) -> bool {
    path.join(LIST).is_file()
}

/// The full path, with links and `..` worked out as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = |above: &Path| {
        let below = path.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(below.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or(path)
}

pub struct OutputFolder {
    path: PathBuf,
    list: Mutex<File>,
    /// Whether the files that are there already are this job's.
    pub is_resumed: bool,
}

impl OutputFolder {
    /// Fails if the folder may not be written. It changes nothing.
    pub fn check(path: &Path, job: &str, overwrite: bool) -> Result<()> {
        let name = path.display();
        ensure!(path != Path::new("-"), "a folder cannot be written to standard output");
        if is_output_folder(path) {
            ensure!(
                overwrite || is_unfinished(path, job),
                "{name} holds an earlier run's files; choose another name, or add --overwrite"
            );
        } else if path.exists() {
            ensure!(path.is_dir(), "{name} is not a folder; choose another name");
            let entries = path.read_dir().with_context(|| format!("cannot read {name}"))?;
            ensure!(
                entries.flatten().all(|entry| is_litter(&entry.file_name())),
                "{name} holds files that instar did not write; choose a new or empty folder"
            );
        }
        Ok(())
    }

    /// Makes the folder, or removes what another job left there. [`check`](Self::check) it first.
    pub fn open(path: &Path, job: &str) -> Result<Self> {
        let attempt = || {
            fs::create_dir_all(path)?;
            let list =
                File::options().read(true).append(true).create(true).open(path.join(LIST))?;
            // Some network disks have no locks, and that should not stop the run.
            if let Err(TryLockError::WouldBlock) = list.try_lock() {
                bail!("another run is writing there");
            }
            let is_resumed = is_unfinished(path, job);
            if !is_resumed {
                for name in BufReader::new(&list).split(b'\n') {
                    remove(path, String::from_utf8_lossy(&name?).as_ref().as_ref())?;
                }
                File::create(path.join(LIST))?;
                fs::write(path.join(JOB), job)?;
            }
            Ok(Self { path: path.into(), list: Mutex::new(list), is_resumed })
        };
        attempt().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Has the next `--overwrite` remove this file.
    pub fn list(&self, name: &str) -> io::Result<()> {
        let mut list = self.list.lock().expect("nothing panics while holding the lock");
        list.write_all(format!("{name}\n").as_bytes())
    }

    /// Adds a file, which gets its name only when it is whole. It never replaces one.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.path(name);
        // Waiting for the disk after each of a card's thousand crops would take most of the run.
        let attempt = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
            let mut draft = draft_beside(&path)?;
            draft.write_all(contents)?;
            self.list(name)?;
            draft.persist_noclobber(&path).map(drop).map_err(|failure| failure.error)
        };
        attempt().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn finish(self) -> Result<()> {
        let job = self.path(JOB);
        fs::remove_file(&job).with_context(|| format!("cannot remove {}", job.display()))
    }
}

fn is_unfinished(path: &Path, job: &str) -> bool {
    fs::read_to_string(path.join(JOB)).is_ok_and(|earlier| earlier == job)
}

/// Removes a listed file, and its folder if that leaves it empty.
fn remove(root: &Path, name: &Path) -> io::Result<()> {
    let file = root.join(name);
    let inner = file.parent().filter(|&folder| folder != root);
    // The folder may have come from someone else, so its list must not lead out of it.
    let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)))
        && inner.is_none_or(|folder| resolve(folder).starts_with(resolve(root)));
    if !is_inside || file.is_dir() {
        return Ok(());
    }
    match fs::remove_file(&file) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => drop(inner.map(fs::remove_dir)),
    }
    Ok(())
}
