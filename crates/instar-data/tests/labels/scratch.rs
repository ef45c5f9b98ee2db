//! A folder to write a set in, and ways to state what reading it should give.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use instar_data::{Label, LabelledBox, LabelledPhoto, LabelledSet};
use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    /// A folder with these photos, each 200x100 and unlike the others.
    pub fn with_photos(names: &[&str]) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        names.iter().for_each(|name| scratch.photo(name, 1));
        scratch
    }

    /// Writes a photo that is stored as 200x100, with this EXIF orientation.
    pub fn photo(&self, name: &str, orientation: u8) {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let pixels = hasher.finish().to_le_bytes().repeat(200 * 100 / 8);
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]];
        let mut png = Vec::new();
        let mut encoder = PngEncoder::new(&mut png);
        encoder.set_exif_metadata(exif.concat()).unwrap();
        encoder.write_image(&pixels, 200, 100, ExtendedColorType::L8).unwrap();
        self.write(name, png);
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> LabelledSet {
        LabelledSet::read(&self.path(name)).unwrap()
    }

    /// Asserts that reading fails with an error that holds `cause`.
    #[track_caller]
    pub fn refuses(&self, name: &str, cause: &str) {
        let error = self.local(format!("{:#}", LabelledSet::read(&self.path(name)).unwrap_err()));
        assert!(error.contains(cause), "{error}");
    }

    /// Asserts the photos, in any order, and the start of each problem, in order.
    #[track_caller]
    pub fn check(&self, set: &LabelledSet, photos: &[&str], problems: &[&str]) {
        let found: Vec<_> = set.problems.iter().map(|it| self.local(it.to_string())).collect();
        let starts_match =
            found.iter().zip(problems).all(|(found, start)| found.starts_with(start));
        assert!(found.len() == problems.len() && starts_match, "{found:#?}");

        let mut found: Vec<_> = set.photos.iter().map(|it| self.local(describe(it, set))).collect();
        let mut photos = photos.to_vec();
        found.sort();
        photos.sort();
        assert_eq!(found, photos);
    }

    /// Reads `name` and [checks](Self::check) the set.
    #[track_caller]
    pub fn gives(&self, name: &str, photos: &[&str], problems: &[&str]) -> LabelledSet {
        let set = self.read(name);
        self.check(&set, photos, problems);
        set
    }

    fn local(&self, text: String) -> String {
        text.replace(&*self.path("").to_string_lossy(), "").replace('\\', "/")
    }
}

/// Such as `a.jpg train: aphid` or `a.jpg: [aphid 10 20 30 40]`.
fn describe(photo: &LabelledPhoto, set: &LabelledSet) -> String {
    let insect = |insect: &LabelledBox| {
        let edges = <[f32; 4]>::from(insect.rect).map(|edge| edge.round().to_string()).join(" ");
        let difficult = if insect.difficult { " difficult" } else { "" };
        let crowd = if insect.crowd { " crowd" } else { "" };
        format!("{} {edges}{difficult}{crowd}", set.classes[insect.class])
    };
    let label = match &photo.label {
        Label::Class(class) => set.classes[*class].clone(),
        Label::Boxes(boxes) => format!("[{}]", Vec::from_iter(boxes.iter().map(insect)).join(", ")),
    };
    let split = photo.split.map(|split| format!(" {split}")).unwrap_or_default();
    format!("{}{split}: {label}", photo.path.display())
}
