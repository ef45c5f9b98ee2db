//! `instar export`

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use instar_core::{
    Progress,
    export::{Numbers, detector_as_onnx, namer_as_onnx},
    files::write_atomically,
};
use instar_survey::{Survey, When, export::Publishing};

use crate::{
    Terminal,
    machine::Machine,
    paths::{claim_output, model_named, name_of, photos_in},
    report::{Finish, photos},
};

/// Write a model or a survey for another program
#[derive(Args)]
pub struct Export {
    /// A model file or `starter` for onnx, and else a survey
    #[arg(value_name = "MODEL|SURVEY")]
    source: PathBuf,
    /// What to write [default: by the ending of --out]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Where to write it
    #[arg(long, short, value_name = "PATH")]
    out: PathBuf,
    /// Replace the file if it is there; a folder is never replaced
    #[arg(long)]
    overwrite: bool,
    /// Which part of the model [default: the namer, if it has one]
    #[arg(long, value_enum)]
    part: Option<Part>,
    /// Compute in bytes, at a quarter of the size
    #[arg(long)]
    int8: bool,
    /// Photos like those that it will meet, for a network that has never run in int8
    #[arg(long, value_name = "FOLDER", requires = "int8")]
    photos: Vec<PathBuf>,
    /// The title of a published data set [default: the survey's name]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Who is to be credited for it [default: nobody]
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// How far the cameras' clocks are from UTC, as +08:00, where photos do not say
    #[arg(long, value_name = "OFFSET", allow_hyphen_values = true, value_parser = offset)]
    utc_offset: Option<String>,
}

fn offset(text: &str) -> Result<String> {
    let when = format!("2000-01-01T00:00{text}").parse::<When>().ok();
    when.and_then(|own| own.offset).context("write it as +08:00, -05:00 or Z")
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A model, for ONNX Runtime and the like
    Onnx,
    /// One row an insect
    Csv,
    /// Counts and insects, for a spreadsheet
    Xlsx,
    /// A Camtrap DP folder
    CamtrapDp,
    /// A Darwin Core Archive, as for GBIF: one zip file
    #[value(alias = "dwca")]
    DarwinCore,
    /// The corrected photos, as a folder for `teach` and `train`
    TrainingSet,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// From a picture of an insect to its classes
    Namer,
    /// From a photo to boxes
    Detector,
}

impl Export {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let survey = || Survey::open(&self.source);
        let by_ending = || Format::from_str(self.out.extension()?.to_str()?, true).ok();
        match self
            .format
            .or_else(by_ending)
            .context("--out does not end in .onnx, .csv or .xlsx; add --format")?
        {
            Format::Onnx => self.model(machine)?,
            Format::Csv => self.file(|out| survey()?.write_csv(out))?,
            Format::Xlsx => self.file(|out| survey()?.write_xlsx(out))?,
            Format::DarwinCore => {
                self.file(|out| survey()?.write_darwin_core(out, &self.publishing()))?
            }
            Format::CamtrapDp => match survey()?.write_camtrap(&self.out, &self.publishing())? {
                0 => {}
                undated => Terminal::default().warn(&format!(
                    "left out, with their insects, for lack of a date: {}",
                    photos(undated)
                )),
            },
            Format::TrainingSet => survey()?.write_training_set(&self.out)?,
        }
        writeln!(io::stdout(), "Wrote {}.", self.out.display())?;
        Ok(Finish::AllDone)
    }

    fn file(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        write_atomically(&self.out, claim_output(&self.out, self.overwrite, [&self.source])?, write)
    }

    fn publishing(&self) -> Publishing {
        if self.author.is_none() {
            Terminal::default().warn("before you publish it, name its --author");
        }
        Publishing {
            title: self.title.clone().unwrap_or_else(|| name_of(&self.source.with_extension(""))),
            author: self.author.clone().unwrap_or("not stated".into()),
            utc_offset: self.utc_offset.clone(),
        }
    }

    fn model(&self, machine: &Machine) -> Result<()> {
        let existing = claim_output(&self.out, self.overwrite, [&self.source])?;
        let (model, photos) = (model_named(&self.source)?, photos_in(&self.photos)?);
        let numbers = if self.int8 { Numbers::Int8(&photos) } else { Numbers::F32 };
        let runtime =
            if photos.is_empty() { machine.start_without_engine() } else { machine.start() }?;
        let bytes = match self.part {
            Some(Part::Detector) => detector_as_onnx(&model, numbers, &runtime),
            None if model.namers.is_empty() => detector_as_onnx(&model, numbers, &runtime),
            _ => namer_as_onnx(&model, numbers, &runtime),
        }?;
        write_atomically(&self.out, existing, |out| Ok(out.write_all(&bytes)?))
    }
}
