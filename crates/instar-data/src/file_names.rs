//! Names for new files and folders, made from users' text.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

use crate::{Split, is_litter};

/// Most disks allow 255 bytes, and a number and an ending must still fit.
const LONGEST: usize = 200;

/// Gives out names that differ from each other on any disk, stay inside their folder, and are not
/// passed over by a search for photos.
#[derive(Default)]
pub struct FileNames(HashSet<String>);

impl FileNames {
    /// A name as like `text` as it can be.
    pub fn add(&mut self, text: &str) -> String {
        let plain = harmless(text);
        let (mut name, mut number) = (plain.clone(), 1);
        // Windows and macOS ignore case.
        while !self.0.insert(name.to_uppercase().to_lowercase()) {
            number += 1;
            name = format!("{plain}~{number}");
        }
        name
    }

    /// The same for a class's folder, which must not be taken for a split's.
    pub fn add_class(&mut self, label: &str) -> String {
        let mut words = label.split(|c: char| !c.is_alphabetic());
        match words.any(|word| word.parse::<Split>().is_ok()) {
            true => self.add(&format!("{label} class")),
            false => self.add(label),
        }
    }
}

fn harmless(text: &str) -> String {
    let is_barred = |c: char| c.is_control() || "/\\:*?\"<>|\u{fffd}".contains(c);
    let name: String = text.nfc().map(|c| if is_barred(c) { '_' } else { c }).collect();
    // The end of a long path says the most.
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST))..];
    // Windows drops a final dot or space.
    let name = name.trim_start().trim_end_matches(|c: char| c == '.' || c.is_whitespace());
    let needs_prefix = name.is_empty() || is_litter(name.as_ref()) || is_windows_device(name);
    if needs_prefix { format!("_{name}") } else { name.into() }
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    match stem.strip_suffix(|c: char| c.is_ascii_digit()) {
        Some(port) => ["com", "lpt"].contains(&port),
        None => ["aux", "con", "nul", "prn"].contains(&stem.as_str()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_their_folder_and_apart() {
        let mut names = FileNames::default();
        let long = "말".repeat(100);
        for (text, name) in [
            ("말벌 larva", "말벌 larva"),
            ("../up", "_.._up"),
            ("..", "_"),
            ("", "_~2"),
            ("C:\\a/b", "C__a_b"),
            ("Aphis sp.", "Aphis sp"),
            ("aphis SP", "aphis SP~2"),
            ("aphis sp~2", "aphis sp~2~2"),
            ("é", "é"),
            ("e\u{301}", "é~2"),
            ("Nul.x", "_Nul.x"),
            ("@eaDir", "_@eaDir"),
            ("Test 2", "Test 2 class"),
            (&long, &long[..198]),
        ] {
            assert_eq!(names.add_class(text), name);
        }
    }
}
