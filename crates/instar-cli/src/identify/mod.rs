//! `instar identify`

mod folder;
mod formats;
pub mod inputs;
mod into;
mod journal;
pub mod labels;
pub mod pictures;
pub mod rows;
mod run;
#[cfg(test)]
mod tests;

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use formats::Format;
use inputs::{Input, Shard};
use instar_core::{Answering, Identifier, Model, Progress, Runtime, files::write_atomically};
use journal::{Job, Journal};
use labels::{Addresses, Labeller, coco, label_studio};
use pictures::{Pictures, Places};
use rows::RowWriter;
use run::{Run, Tally};

use crate::{
    Terminal,
    answering::Asking,
    machine::Machine,
    paths::claim_output,
    report::{Finish, photos},
    unless_unread,
};

const PROGRAM: &str = concat!("instar ", env!("CARGO_PKG_VERSION"));

/// Find and name the insects in photos
#[derive(Args)]
#[command(group = ArgGroup::new("written").args(["out", "draw", "crops"]).multiple(true))]
pub struct Identify {
    /// Photos and folders of photos; `-` reads one photo, or a list of paths, from standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    asking: Asking,
    /// Write the results here (a folder for yolo); the same command goes on with a stopped run
    #[arg(long, short, value_name = "FILE")]
    #[arg(required_if_eq_any = [("format", "coco"), ("format", "yolo"), ("format", "label-studio")])]
    out: Option<PathBuf>,
    /// Replace what another run wrote, finished or not
    #[arg(long, requires = "written")]
    overwrite: bool,
    /// How to write the results [default: by the ending of --out, else a table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Save each photo here with its insects boxed and named
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    /// Save a picture of each insect here, in a folder for each label
    #[arg(long, value_name = "DIR")]
    crops: Option<PathBuf>,
    /// Take only every Nth photo, beginning with number I, counted from 0: for a cluster's arrays
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    surveying: into::Surveying,
}

impl Identify {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        if let Some(survey) = &self.surveying.into {
            return into::run(&self, survey, machine);
        }
        let (out, is_yolo) = (self.out.as_deref(), self.format == Some(Format::Yolo));
        let (file, yolo) = if is_yolo { (None, out) } else { (out, None) };
        let places = Places { draw: self.draw.as_deref(), crops: self.crops.as_deref(), yolo };
        let read = || self.paths.iter().chain(self.asking.paths());
        let claim = |file| claim_output(file, self.overwrite, read());
        let existing = file.map(claim).transpose()?;
        let (model, answering) = self.asking.prepare()?;
        let format = self.format.map_or_else(|| Format::for_file(out), Ok)?;
        let inputs = self.inputs(&Terminal::default())?;
        let label_file = file.filter(|_| matches!(format, Format::Coco | Format::LabelStudio));
        let addresses = label_file.map(|file| Addresses::new(&inputs, file)).transpose()?;
        let runtime = machine.start()?;
        let progress = &*runtime.progress;

        // Describing the job looks at every file, which results on standard output do not need.
        let is_kept = out.is_some() || !places.all().is_empty();
        let job =
            if is_kept { describe(&model, &answering, &inputs, &runtime)? } else { Job::default() };
        let job_line = serde_json::to_string(&job)?;
        places.check(&inputs, &job_line, self.overwrite)?;
        let journal_for = yolo.map(folder::resolve).or(file.map(Path::to_path_buf));
        let mut journal =
            journal_for.map(|out| Journal::open(&out, &job, self.overwrite)).transpose()?;

        let labeller = Labeller::new(format!("{PROGRAM} (model {:.8})", job.model), &model.classes);
        // Only an ordinary file can be opened twice.
        let first = inputs.first().filter(|own| own.path().is_none_or(Path::is_file));
        let first = first.and_then(|own| Some(own.open().ok()?.whole()));
        let identifier = Identifier::expecting(first, model, &answering, &runtime)?;
        // As after a mistyped path: with nothing to read, what the folders hold is worth more.
        let pictures = (!places.all().is_empty() && inputs.iter().any(|it| it.open().is_ok()))
            .then(|| Pictures::open(places, &job_line, &inputs, &labeller, progress))
            .transpose()?;

        let run = Run { inputs: &inputs, pictures: pictures.as_ref(), runtime: &runtime };
        let mut tally = Tally::default();
        if let Some((journal, done)) = &mut journal {
            if *done > 0 {
                progress.note(&format!("going on after {}", photos(*done)));
                tally = run.catch_up(journal.records()?)?;
            }
            run.identify(&identifier, &mut tally, true, |record| journal.append(record))?;
        } else {
            let mut rows = RowWriter::new(format, &labeller.labels);
            // On a terminal the rows themselves show progress, and a bar would be drawn among them.
            let show_bar = !io::stdout().is_terminal();
            run.identify(&identifier, &mut tally, show_bar, |it| {
                let printed = rows.write(it, &mut io::stdout());
                if pictures.is_some() { unless_unread(printed) } else { printed }
            })?;
        }

        let journal = journal.map(|(journal, _)| journal);
        if tally.unread == tally.done && tally.done > 0 {
            journal.map(Journal::remove).transpose()?;
            bail!("no photo could be read");
        }
        if let (Some(file), Some(existing), Some(journal)) = (file, existing, &journal) {
            write_atomically(file, existing, |out| {
                write_results(format, journal, addresses.as_ref(), &labeller, out)
            })?;
        }
        pictures.map(Pictures::finish).transpose()?;
        journal.map(Journal::remove).transpose()?;
        self.sum_up(format, &tally, addresses.as_ref(), progress);
        // The program is about to end, and freeing the networks takes as long as ten photos.
        std::mem::forget(identifier);
        Ok(Finish::with_failures(tally.unread + tally.unpictured))
    }

    fn inputs(&self, progress: &dyn Progress) -> Result<Vec<Input>> {
        inputs::gather(&self.paths, self.shard, progress)
    }

    fn sum_up(
        &self,
        format: Format,
        tally: &Tally,
        addresses: Option<&Addresses>,
        progress: &dyn Progress,
    ) {
        if let Some(out) = &self.out {
            progress.note(&format!(
                "wrote results for {} to {}",
                photos(tally.done),
                out.display()
            ));
        }
        if let (Format::LabelStudio, Some(Addresses { base, .. })) = (format, addresses) {
            let root = base.as_deref().unwrap_or(Path::new("/")).display();
            progress.note(&format!("set LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT to {root}"));
        }
        if tally.has_boxless && matches!(format, Format::Coco | Format::Yolo) {
            progress.warn(
                "the model has no detector, so each box is the whole photo; \
                correct them before you train a detector",
            );
        }
        if tally.unfamiliar > 0 {
            progress.note(&format!(
                "{} of {} insects are unlike those that the model was calibrated on, and were named with more caution",
                tally.unfamiliar, tally.insects
            ));
        }
        if tally.unread > 0 {
            progress.warn(&format!("{} of {} could not be read", tally.unread, photos(tally.done)));
        }
    }
}

fn describe(
    model: &Model,
    answering: &Answering,
    inputs: &[Input],
    runtime: &Runtime,
) -> Result<Job> {
    Ok(Job {
        model: model.checksum()?,
        settings: format!("{PROGRAM} on {}, {answering:?}", model.engine_on(runtime)),
        files: inputs::fingerprint(inputs),
    })
}

fn write_results(
    format: Format,
    journal: &Journal,
    addresses: Option<&Addresses>,
    labeller: &Labeller,
    out: &mut dyn Write,
) -> Result<()> {
    match (format, addresses) {
        (Format::Coco, Some(addresses)) => {
            coco::write(|| journal.records(), addresses, labeller, out)
        }
        (Format::LabelStudio, Some(addresses)) => {
            label_studio::write(journal.records()?, addresses, labeller, out)
        }
        _ => {
            let mut rows = RowWriter::new(format, &labeller.labels);
            journal.records()?.try_for_each(|record| rows.write(&record?, out))
        }
    }
}
