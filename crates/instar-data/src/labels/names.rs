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
    let garbled = name.contains('\u{fffd}') || name.chars().all(|c| c == '?' || c == ' ');
    ensure!(!garbled, "the class name {name:?} is garbled; type it again and save it as UTF-8");
    ensure!(
        !name.contains(char::is_control),
        "the class name {name:?} holds a tab, a line break or another control character"
    );
    Ok(name)
}

/// What names share if they differ only by case, spacing, letter width or a final full stop.
pub fn loose(name: &str) -> String {
    let is_spacing = |c: &char| c.is_whitespace() || ['_', '-', '\u{200b}', '\u{feff}'].contains(c);
    let letters = name.trim_end_matches('.').nfkc().filter(|c| !is_spacing(c));
    letters.flat_map(char::to_lowercase).collect()
}

/// The names in a file that has one a line. Blank lines, and those that start with `#`, are skipped.
pub fn read_names(path: &Path) -> Result<Vec<String>> {
    let file = TextFile::read(path)?;
    let lines = file.lines().filter(|(_, line)| !line.starts_with('#'));
    Ok(lines.map(|(_, line)| tidy(first_cell(line))).filter(|name| !name.is_empty()).collect())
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
        let lines = file.lines().skip_while(|(_, line)| line.starts_with("# "));
        let lines: Vec<_> = lines.map(|(number, line)| (number, first_cell(line))).collect();
        let rows = numbered(&lines).map_err(|(line, why)| file.place.line(line).problem(why))?;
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

/// Spreadsheets add quotes and empty cells to a list that they save.
fn first_cell(line: &str) -> &str {
    let is_padding = |c: char| c.is_whitespace() || c == ',' || c == ';';
    match line.strip_prefix('"') {
        Some(quoted) => quoted.trim_end_matches(|c| is_padding(c) || c == '"'),
        None => line.trim_end_matches(is_padding),
    }
}

/// A name or a remark, after the number of its class or its line.
type Numbered<'a> = (usize, &'a str);

/// Each line's class number and name, or the line that leaves the numbers in doubt.
fn numbered<'a>(lines: &[Numbered<'a>]) -> Result<Vec<Numbered<'a>>, Numbered<'static>> {
    let own: Vec<_> = lines.iter().map(|(_, line)| leading_number(line)).collect();
    let rows: Vec<_> = own.iter().flatten().copied().collect();
    // A name such as "28 spotted ladybird" does not make a numbered list.
    let is_numbered = 2 * rows.len() > lines.len() && rows.iter().any(|(number, _)| *number <= 1);
    if !is_numbered {
        let advice = "a blank line leaves the numbers of the classes below it in doubt; \
            remove it, or name that class";
        return match lines.array_windows().find(|[above, below]| below.0 > above.0 + 1) {
            Some([above, _]) => Err((above.0 + 1, advice)),
            None => Ok(lines.iter().map(|&(_, name)| name).enumerate().collect()),
        };
    }
    if let Some(at) = own.iter().position(Option::is_none) {
        return Err((lines[at].0, "the other lines start with a class number, but this does not"));
    }
    match rows.array_windows().position(|[above, below]| below.0 <= above.0) {
        Some(at) => Err((lines[at + 1].0, "the class numbers must rise from line to line")),
        None => Ok(rows),
    }
}

fn leading_number(line: &str) -> Option<Numbered<'_>> {
    let is_separator = |c: char| c.is_whitespace() || [',', ';', ':'].contains(&c);
    let (number, name) = line.split_once(is_separator)?;
    Some((number.trim_end_matches('.').parse().ok()?, name.trim_start_matches(is_separator)))
}
