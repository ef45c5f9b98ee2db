//! What the commands that make a model share: where the photos come from, and where the model goes.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Instant,
};

use anyhow::Result;
use clap::Args;
use instar_core::{Detector, Model, Progress, Syllabus, Taught, files::Existing};
use instar_data::LabelledSet;

use crate::{
    Terminal,
    answering::NO_PROMISE,
    paths::{Data, DetectorChoice, TaxaChoice, claim_output},
    report::{Finish, calibrated_on, fused, photos, validation},
    terminal::printable,
};

#[derive(Args)]
pub struct Making {
    #[command(flatten)]
    pub data: Data,
    /// The model file to write
    #[arg(long, short, value_name = "FILE")]
    pub out: PathBuf,
    /// Replace the file if it is there
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub detector: DetectorChoice,
    #[command(flatten)]
    taxa: TaxaChoice,
    /// Words to keep in the model, such as its terms of use
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

/// For a command whose own arguments are models, the sets follow `--data`.
pub fn as_option(data: clap::Arg) -> clap::Arg {
    data.long("data")
}

impl Making {
    pub fn syllabus(&self, detector: Option<Detector>) -> Result<Syllabus> {
        Ok(Syllabus {
            detector,
            taxa: self.taxa.read()?,
            note: self.note.clone(),
            ..Syllabus::default()
        })
    }

    /// Fails if the model may not be written, or would replace one of the files that are read.
    pub fn claim<'a>(&'a self, read: impl IntoIterator<Item = &'a PathBuf>) -> Result<Existing> {
        let own = self.data.paths().chain(&self.detector.detector).chain(&self.taxa.taxa);
        claim_output(&self.out, self.overwrite, own.chain(read))
    }

    /// Reads the sets, has `learn` make a model of them, saves it, and sums up.
    pub fn run(
        &self,
        existing: Existing,
        learn: impl FnOnce(Vec<(String, LabelledSet)>) -> Result<Taught>,
    ) -> Result<(Model, Finish)> {
        let started = Instant::now();
        let Taught { model, test_photos, failures } = learn(self.data.read()?)?;
        model.save(&self.out, existing)?;

        let (card, seconds) = (model.card(), started.elapsed().as_secs_f32());
        let backbones = Vec::from_iter(model.namers.iter().map(|own| own.encoder.name.as_str()));
        let what = match backbones.join(", ").as_str() {
            "" => "a detector".into(),
            backbones => format!("{} classes, on {backbones}", model.classes.len()),
        };
        let mut lines = vec![format!(
            "Wrote {} in {seconds:.0} s: {what} (licence: {})",
            self.out.display(),
            card.licence
        )];
        let of_detector = model.detector.iter().filter_map(|own| own.card.note.as_ref());
        let of_detector = of_detector.filter(|&note| Some(note) != card.note.as_ref());
        lines.extend(card.note.clone());
        lines.extend(of_detector.map(|note| format!("Its detector: {note}")));
        lines.extend(model.ensemble.as_ref().map(|own| format!("Fused by {}", fused(own))));
        lines.extend(validation(card).map(|scores| format!("On validation photos: {scores}")));
        if let Some(calibration) = model.calibration() {
            lines.push(format!("Calibrated on {}", calibrated_on(calibration)));
            if !calibration.can_promise() {
                Terminal::default().warn(NO_PROMISE);
            }
        }
        if test_photos > 0 {
            lines.push(format!("{} held back for `instar evaluate`", photos(test_photos)));
        }
        if !failures.is_empty() {
            lines.push(format!("{} could not be read", photos(failures.len())));
        }
        for line in &lines {
            writeln!(io::stdout(), "{}.", printable(line.trim_end_matches('.')))?;
        }
        Ok((model, Finish::with_failures(failures.len())))
    }
}
