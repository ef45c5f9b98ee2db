//! Which site a photo is of.

use std::{path::Path, str::FromStr, sync::LazyLock};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use crate::When;

/// What the user says of some photos. It counts for more than what the photos say.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// The site's name.
    pub site: Option<String>,
    /// Where a name is taken from if there is none.
    pub site_from: SiteFrom,
    /// Makes the site a trap. A new site is otherwise a field, and an old one stays what it is.
    pub is_trap: bool,
    /// When they were taken.
    pub time: Option<When>,
    /// Where the site is.
    pub position: Option<Position>,
}

/// The part of a photo's path that names its site.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SiteFrom {
    /// The nearest folder that is neither a date nor a camera's own.
    #[default]
    Folder,
    /// What comes before the date in the file's name.
    Name,
}

/// Degrees north and east.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position(pub f64, pub f64);

impl Placement {
    pub(crate) fn site_of(&self, path: Option<&Path>) -> Result<String> {
        let named = match self.site_from {
            SiteFrom::Folder => path.and_then(site_folder),
            SiteFrom::Name => path.and_then(|own| before_date(own).or_else(|| site_folder(own))),
        };
        self.site.clone().or(named).context("its path does not name a site; give one with --site")
    }
}

fn site_folder(path: &Path) -> Option<String> {
    let folders = path.parent()?.iter().rev().map(|folder| folder.to_string_lossy());
    let names = Vec::from_iter(folders);
    let is_part_of_date = |place: usize| {
        let is_digits = |name: &str| name.bytes().all(|own| own.is_ascii_digit());
        let is_year = |name: &str| name.len() == 4 && name.starts_with("20");
        // As in 2026/07/14, but not a plot called 12.
        names[place..].iter().take(3).take_while(|name| is_digits(name)).any(|name| is_year(name))
    };
    let is_site = |&place: &usize| {
        let name = &*names[place];
        !is_cameras(name)
            && name.parse::<When>().is_err()
            && !is_part_of_date(place)
            && name != std::path::MAIN_SEPARATOR_STR
    };
    (0..names.len()).find(is_site).map(|place| names[place].to_string())
}

/// The folders that the DCF standard gives a camera, such as `100CANON`.
fn is_cameras(folder: &str) -> bool {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[1-9]\d\d[A-Z\d_]{5}$").expect("it is sound"));
    folder == "DCIM" || NUMBERED.is_match(folder) && folder.parse::<u32>().is_err()
}

fn before_date(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let site = name[..When::within(&name)?.1].trim_end_matches(['.', '_', '-', ' ']);
    (!site.is_empty()).then(|| site.into())
}

impl FromStr for Position {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let degrees = |own: &str| own.trim().parse::<f64>().ok();
        let both = text.split_once(',').and_then(|(north, east)| degrees(north).zip(degrees(east)));
        let (north, east) =
            both.context("write it as degrees north and east, such as 51.48,-0.29")?;
        ensure!(
            north.abs() <= 90.0 && east.abs() <= 180.0,
            "that is not on the globe; latitude comes first"
        );
        Ok(Self(north, east))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_the_nearest_folder_that_is_not_a_date_or_a_cameras() {
        for (path, site) in [
            ("/farm/north/1.jpg", "north"),
            ("/farm/north/DCIM/100CANON/1.jpg", "north"),
            ("/farm/north/2026-07-14/1.jpg", "north"),
            ("/farm/north/2026/07/14/1.jpg", "north"),
            ("/farm/12/1.jpg", "12"),
            ("/farm/north/100_0714/1.jpg", "north"),
            ("/farm/001_trap/1.jpg", "001_trap"),
            ("/farm/101 east/1.jpg", "101 east"),
            ("/farm/7168f343/1.jpg", "7168f343"),
            ("/farm/71683431/1.jpg", "71683431"),
        ] {
            assert_eq!(site_folder(path.as_ref()).unwrap(), site, "{path}");
        }
    }

    #[test]
    fn a_name_with_no_date_leaves_the_site_to_the_folder() {
        let by_name = Placement { site_from: SiteFrom::Name, ..Placement::default() };
        let site = |path: &str| by_name.site_of(Some(path.as_ref())).unwrap();
        assert_eq!(site("/north/0a5bb6f4.2020-06-30_20-41-05.jpg"), "0a5bb6f4");
        assert_eq!(site("/north/IMG_0001.jpg"), "north");
    }
}
