//! Telling the user what is wrong with a label, and where it is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Something in a labelled set that was left out, repaired or assumed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The label file, photo or folder at fault.
    pub file: PathBuf,
    /// The line in that file, counted from 1.
    pub line: Option<usize>,
    /// What is wrong, and what was or can be done about it.
    pub message: String,
    /// Whether `file` is a photo that cannot be read.
    pub is_damaged_photo: bool,
}

impl Problem {
    pub(super) fn new(file: &Path, message: impl fmt::Display) -> Self {
        Place::file(file).problem(message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl std::error::Error for Problem {}

/// Where a label was written.
#[derive(Clone)]
pub struct Place {
    file: Arc<Path>,
    line: Option<usize>,
    /// Such as "annotation 17". JSON is often all on one line, so the line alone would not help.
    entry: Option<String>,
}

impl Place {
    pub fn file(file: &Path) -> Self {
        Self { file: file.into(), line: None, entry: None }
    }

    pub fn line(&self, line: usize) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    pub fn entry(self, entry: String) -> Self {
        Self { entry: Some(entry), ..self }
    }

    pub fn problem(&self, message: impl fmt::Display) -> Problem {
        let message = match &self.entry {
            Some(entry) => format!("{entry}: {message:#}"),
            None => format!("{message:#}"),
        };
        Problem { file: self.file.to_path_buf(), line: self.line, message, is_damaged_photo: false }
    }
}

/// The first few items on indented lines, then a count of the rest.
pub fn first_few(items: &[impl fmt::Display]) -> String {
    const SHOWN: usize = 5;
    let mut lines: String = items.iter().take(SHOWN).map(|item| format!("\n  {item}")).collect();
    if items.len() > SHOWN {
        lines += &format!("\n  and {} more", items.len() - SHOWN);
    }
    lines
}
