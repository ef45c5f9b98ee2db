//! IP102's lists: `train.txt`, `val.txt` and `test.txt`, with lines such as `00002.jpg 0`.

use std::path::Path;

use anyhow::Result;

use crate::labels::draft::{Draft, Entry, Written};
use crate::labels::text::{TextFile, whole_number};
use crate::labels::{Split, paths};

/// Whether a text file is worth opening. A YOLO set has thousands that are not.
pub fn is_named_like(path: &Path) -> bool {
    let stem = paths::stem_key(path);
    let rest = stem.trim_end_matches("list").trim_end_matches("labels");
    rest.is_empty() || rest.parse::<Split>().is_ok()
}

/// Asking for an extension tells these from VOC's lists, whose lines may be `000012 1`.
pub fn recognises(file: &TextFile) -> bool {
    let rows = file.lines().take(10).filter_map(|(_, line)| row(line));
    rows.map(|(photo, _)| paths::extension_key(photo.as_ref()))
        .any(|extension| extension.starts_with(char::is_alphabetic))
}

pub fn read(path: &Path, draft: &mut Draft) -> Result<()> {
    let file = TextFile::read(path)?;
    let finder = draft.finders.for_folder(&paths::parent(path));
    let split = Split::of_file(path);
    for (number, line) in file.lines().filter(|(_, line)| !line.starts_with('#')) {
        let place = file.place.line(number);
        let Some((photo, class)) = row(line) else {
            let message = format!("expected a file name and a class number, not {line:?}");
            draft.add(Err(place.problem(message)));
            continue;
        };
        let photo = finder.find(photo, split).map_err(|error| place.problem(error));
        let label = Ok(Written::Class(class.to_string()));
        draft.add(photo.map(|photo| Entry { photo, split, place, label }));
    }
    Ok(())
}

/// The file name, which may hold spaces, and the class number.
fn row(line: &str) -> Option<(&str, usize)> {
    let is_separator = |c: char| c.is_whitespace() || c == ',';
    let (photo, class) = line.rsplit_once(is_separator)?;
    Some((photo.trim_end_matches(is_separator).trim_matches('"'), whole_number(class)?))
}
