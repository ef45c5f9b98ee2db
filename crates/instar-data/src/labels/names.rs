//! Class names, and the lists that give names to class numbers.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use unicode_normalization::UnicodeNormalization;

use super::paths;
use super::problem::{Place, Problem};
use super::text::{TextFile, whole_number};

/// The name as the user spelled it, composed and trimmed.
pub fn tidy(name: &str) -> String {
    name.trim().nfc().collect()
}

/// The tidy name, if it is fit to name a class.
pub fn checked(name: &str) -> Result<String> {
    let name = tidy(name);
    ensure!(!name.is_empty(), "the class name is empty");
    // These are what programs put in place of letters that they could not encode.
    let garbled = name.contains(['\u{fffd}', '\0']) || name.chars().all(|c| c == '?' || c == ' ');
    ensure!(!garbled, "the class name {name:?} is garbled; type it again and save it as UTF-8");
    ensure!(!name.contains('\n'), "the class name {name:?} runs over more than one line");
    Ok(name)
}

/// What names share if they differ only by case or spacing.
pub fn loose(name: &str) -> String {
    paths::key(name).replace(|c: char| c.is_whitespace() || c == '_' || c == '-', "")
}

/// Names by class number, counted from 0.
pub struct NameList {
    pub file: PathBuf,
    pub names: BTreeMap<usize, (String, Place)>,
    /// Whether the file's own numbers start at 1, as those of IP102's `classes.txt` do.
    pub numbered_from_one: bool,
}

impl NameList {
    /// Whether the file is named as lists of classes are.
    pub fn is_named_like(file: &Path) -> bool {
        ["classes.txt", "_darknet.labels"].contains(&paths::name_key(file).as_str())
            || paths::extension_key(file) == "names"
    }

    /// The list in the first of these folders that has one.
    pub fn find(folders: &[PathBuf]) -> Result<Option<Self>, Problem> {
        let mut files = folders.iter().flat_map(|folder| paths::files_in(folder));
        files.find(|file| Self::is_named_like(file)).map(|file| Self::read(&file)).transpose()
    }

    /// Reads one name a line, with or without its number before it.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let file = TextFile::read(path)?;
        let lines: Vec<_> = file.lines().collect();
        let rows = match numbered(&lines) {
            Some(rows) => rows,
            None => {
                if let Some(pair) = lines.windows(2).find(|pair| pair[1].0 > pair[0].0 + 1) {
                    return Err(file.place.line(pair[0].0 + 1).problem(
                        "a blank line leaves the numbers of the classes below it in doubt; \
                         remove it, or name that class",
                    ));
                }
                lines.iter().map(|&(_, name)| name).enumerate().collect()
            }
        };
        let Some(&(first, _)) = rows.first() else {
            return Err(file.place.problem("it is empty; write one class name a line"));
        };
        let names = rows.iter().zip(&lines).map(|(&(number, name), &(line, _))| {
            (number - first, (tidy(name), file.place.line(line)))
        });
        Ok(Self { file: path.into(), names: names.collect(), numbered_from_one: first == 1 })
    }

    /// The name for a label's class number, where labels count from `first`.
    pub fn name(&self, number: &str, first: usize) -> Result<&str> {
        let index = whole_number(number).and_then(|number| number.checked_sub(first));
        let name = index.and_then(|index| self.names.get(&index));
        name.map(|(name, _)| name.as_str()).ok_or_else(|| {
            let (count, last) = (self.names.len(), self.last() + first);
            let names = if count == 1 { "name is" } else { "names are" };
            anyhow!("class {number}, but only {count} {names} listed ({first} to {last})")
        })
    }

    /// The highest class number.
    pub fn last(&self) -> usize {
        self.names.keys().next_back().copied().unwrap_or(0)
    }

    /// One problem for each name that the list has given before.
    pub fn repeats(&self) -> Vec<Problem> {
        let mut seen = HashMap::new();
        let repeats = self.names.iter().filter_map(|(number, (name, place))| {
            let first = *seen.entry(name).or_insert(number);
            let message = format!("{name:?} is listed twice; both numbers are read as one class");
            (first != number).then(|| place.problem(message))
        });
        repeats.collect()
    }
}

/// Each line's number and name, if the lines count upwards from 0 or 1. That rule leaves a name
/// such as "28 spotted ladybird" whole.
fn numbered<'a>(lines: &[(usize, &'a str)]) -> Option<Vec<(usize, &'a str)>> {
    let rows = lines.iter().map(|(_, line)| {
        let (number, name) = line.split_once(char::is_whitespace)?;
        Some((number.trim_end_matches([':', '.']).parse().ok()?, name))
    });
    let rows: Vec<(usize, &str)> = rows.collect::<Option<_>>()?;
    (rows.first()?.0 <= 1 && rows.is_sorted_by(|a, b| a.0 < b.0)).then_some(rows)
}
