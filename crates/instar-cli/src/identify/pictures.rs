//! The files that are made for each photo: its drawing, its crops and its part of a YOLO set.

use std::path::{self, Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use instar_core::{
    Progress,
    detect::crop_of,
    record::{Findings, Outcome},
};
use instar_data::{FileNames, Mark, Photo, Pixels, Rect, draw_marks};

use super::{
    folder::{OutputFolder, resolve},
    inputs::Input,
    labels::{Labeller, Placed, yolo},
};

const DRAWING_QUALITY: u8 = 88;
const TRAINING_QUALITY: u8 = 95;

/// The folders that were asked for.
#[derive(Clone, Copy, Default)]
pub struct Places<'a> {
    pub draw: Option<&'a Path>,
    pub crops: Option<&'a Path>,
    pub yolo: Option<&'a Path>,
}

impl Places<'_> {
    pub fn all(&self) -> Vec<&Path> {
        [self.draw, self.crops, self.yolo].into_iter().flatten().collect()
    }

    /// Fails now, before anything is removed or written, if any of them may not be.
    pub fn check(&self, inputs: &[Input], job: &str, overwrite: bool) -> Result<()> {
        let all = self.all();
        for (index, place) in all.iter().enumerate() {
            let (name, real) = (place.display(), resolve(place));
            let shares = |other: &&&Path| {
                real.starts_with(resolve(other)) || resolve(other).starts_with(&real)
            };
            if let Some(other) = all[..index].iter().find(shares) {
                bail!("{} and {name} overlap; give each output its own folder", other.display());
            }
            let mut photos = inputs.iter().filter_map(Input::path);
            ensure!(
                !place.is_dir() || !photos.any(|photo| resolve(photo).starts_with(&real)),
                "{name} holds photos that this command reads; choose another folder"
            );
            OutputFolder::check(place, job, overwrite)?;
        }
        Ok(())
    }
}

pub struct Pictures<'a> {
    draw: Option<OutputFolder>,
    crops: Option<OutputFolder>,
    yolo: Option<OutputFolder>,
    inputs: &'a [Input],
    /// What each input's files are called, without an ending.
    stems: Vec<String>,
    class_folders: Vec<String>,
    labeller: &'a Labeller,
    progress: &'a dyn Progress,
}

impl<'a> Pictures<'a> {
    pub fn open(
        places: Places,
        job: &str,
        inputs: &'a [Input],
        labeller: &'a Labeller,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let mut names = FileNames::default();
        let class_folders: Vec<_> =
            labeller.classes().iter().map(|it| names.add_class(it)).collect();
        for (label, folder) in labeller.classes().iter().zip(&class_folders) {
            if places.crops.is_some() && label != folder {
                progress.note(&format!("crops of {label:?} go in the folder {folder:?}"));
            }
        }
        let open = |place: Option<&Path>| place.map(|it| OutputFolder::open(it, job)).transpose();
        let (draw, crops, yolo) = (open(places.draw)?, open(places.crops)?, open(places.yolo)?);
        let stems = stems(inputs);
        Ok(Self { draw, crops, yolo, inputs, stems, class_folders, labeller, progress })
    }

    /// Makes whichever of an input's files are not there yet. Unless it is `opened` already, the
    /// photo is read only if one is missing. It is decoded once for all of them.
    pub fn make(&self, index: usize, findings: &Findings, opened: Option<Photo>) -> Result<()> {
        let mut source = Source { input: &self.inputs[index], photo: opened, pixels: None };
        let (stem, insects) = (&self.stems[index], self.labeller.place(findings)?);
        if let Some(folder) = &self.crops {
            for (number, insect) in (1..).zip(&insects) {
                let name = format!("{}/{stem}-{number}.jpg", self.class_folders[insect.class]);
                let region = crop_of(insect.rect);
                self.add(folder, &name, || source.crop(region))?;
            }
        }
        if let Some(folder) = self.yolo.as_ref().filter(|_| findings.outcome != Outcome::PoorPhoto)
        {
            let (ending, is_copied) = yolo::image_ending(source.photo()?);
            self.add(folder, &format!("images/{stem}.{ending}"), || match is_copied {
                true => Ok(source.photo()?.bytes().into()),
                false => source.pixels()?.to_jpeg(TRAINING_QUALITY),
            })?;
            let lines = || Ok(yolo::lines(findings, &insects).into());
            self.add(folder, &format!("labels/{stem}.txt"), lines)?;
        }
        if let Some(folder) = &self.draw {
            self.add(folder, &format!("{stem}.jpg"), || drawing(source.take_pixels()?, &insects))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if let Some(folder) = &self.yolo {
            // Written last, so that half a set is not taken for all of it.
            self.add(folder, "data.yaml", || Ok(yolo::data_yaml(self.labeller)?.into()))?;
            folder.list(yolo::CACHE)?;
        }
        [self.draw, self.crops, self.yolo].into_iter().flatten().try_for_each(OutputFolder::finish)
    }

    fn add(
        &self,
        folder: &OutputFolder,
        name: &str,
        contents: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<()> {
        let path = folder.path(name);
        if path.symlink_metadata().is_err() {
            return folder.write(name, &contents()?);
        }
        if !folder.is_resumed {
            let name = path.display();
            self.progress.warn(&format!("{name} is left as it is, since instar did not write it"));
        }
        Ok(())
    }
}

/// A JPEG of a photo with its insects boxed and named.
pub fn drawing(photo: Pixels, insects: &[Placed]) -> Result<Vec<u8>> {
    draw_marks(photo, &Vec::from_iter(insects.iter().map(mark))).to_jpeg(DRAWING_QUALITY)
}

fn mark<'a>(&Placed { insect, label, rect, .. }: &Placed<'a>) -> Mark<'a> {
    let (name, score) = (insect.label.as_deref(), insect.label.is_some().then_some(insect.score));
    Mark { rect, class: label, label: name.unwrap_or("unknown"), score }
}

/// A photo that is read and decoded when first needed.
struct Source<'a> {
    input: &'a Input,
    photo: Option<Photo>,
    pixels: Option<Pixels>,
}

impl Source<'_> {
    fn photo(&mut self) -> Result<&Photo> {
        let photo = self.photo.take().map_or_else(|| self.input.open(), Ok)?;
        Ok(self.photo.insert(photo))
    }

    fn take_pixels(&mut self) -> Result<Pixels> {
        self.pixels.take().map_or_else(|| self.photo()?.decode(1.0), Ok)
    }

    fn pixels(&mut self) -> Result<&Pixels> {
        let pixels = self.take_pixels()?;
        Ok(self.pixels.insert(pixels))
    }

    fn crop(&mut self, region: Rect) -> Result<Vec<u8>> {
        self.pixels()?.cut_out(region).to_jpeg(TRAINING_QUALITY)
    }
}

/// Each photo's path below the folder that holds them all, as one name. Folders of their own could
/// be read as splits, and one called `images` would mislead Ultralytics.
fn stems(inputs: &[Input]) -> Vec<String> {
    let full = |input: &Input| path::absolute(input.path()?).ok();
    let shared = |a: PathBuf, b: PathBuf| {
        a.ancestors().find(|above| b.starts_with(above)).map(Path::to_path_buf).unwrap_or_default()
    };
    let folders = inputs.iter().filter_map(|input| Some(full(input)?.parent()?.to_path_buf()));
    let top = folders.reduce(shared).unwrap_or_default();

    let mut names = FileNames::default();
    let stem = |input| {
        let path = full(input).unwrap_or_else(|| "photo".into());
        let below = path.strip_prefix(&top).unwrap_or(&path).with_extension("");
        let parts = below.components().filter(|part| matches!(part, Component::Normal(_)));
        let parts: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
        names.add(&parts.join("_"))
    };
    inputs.iter().map(stem).collect()
}
