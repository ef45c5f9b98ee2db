//! `instar identify`

mod formats;
mod inputs;
mod journal;

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use clap::Args;
use formats::{Format, RecordWriter};
use inputs::Input;
use instar_core::{
    Identifier, Model, Runtime, Unit,
    files::write_atomically,
    record::{Record, Status},
};
use journal::Journal;

use crate::{
    machine::Machine,
    paths::{claim_output, model_or_starter},
    report::{Finish, photos},
};

const NOTHING_READ: &str = "no photo could be read";

/// Name the insects in photos
#[derive(Args)]
pub struct Identify {
    /// Photos and folders of photos; `-` reads one photo, or a list of paths, from standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A model file [default: the starter model]
    #[arg(long, short, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Write the results here; if the run is stopped, the same command goes on with it
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file, or another run's unfinished work on it
    #[arg(long, requires = "out")]
    overwrite: bool,
    /// How to write the results [default: by the ending of --out, else a table]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

impl Identify {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let claim = |out| claim_output(out, self.overwrite, self.paths.iter().chain(&self.model));
        let existing = self.out.as_deref().map(claim).transpose()?;
        let model = model_or_starter(self.model.as_deref())?;
        let format = self.format.map_or_else(|| Format::for_file(self.out.as_deref()), Ok)?;
        let mut writer = RecordWriter::new(format, &model.classes);
        let inputs = inputs::gather(&self.paths)?;
        let (runtime, total) = (machine.start()?, inputs.len());

        if let Some((out, existing)) = self.out.as_deref().zip(existing) {
            let journal = identify_resumably(model, inputs, out, self.overwrite, &runtime)?;
            // As after a mistyped path: whatever is in `out` is worth more than this.
            if journal
                .records()?
                .all(|record| matches!(record, Ok(Record { status: Status::Failed { .. }, .. })))
            {
                journal.remove()?;
                bail!(NOTHING_READ);
            }
            write_atomically(out, existing, |out| {
                journal.records()?.try_for_each(|record| writer.write(&record?, out))
            })?;
            journal.remove()?;
            runtime.progress.note(&format!("wrote {} to {}", photos(total), out.display()));
        } else {
            // On a terminal the rows themselves show progress, and a bar would be drawn among them.
            let show_bar = !io::stdout().is_terminal();
            identify(model, inputs, 0, show_bar, &runtime, |record| {
                writer.write(record, &mut io::stdout())
            })?;
        }
        ensure!(writer.failures < total, NOTHING_READ);
        if writer.failures > 0 {
            runtime.progress.warn(&format!(
                "{} of {} could not be read",
                writer.failures,
                photos(total)
            ));
        }
        Ok(Finish::with_failures(writer.failures))
    }
}

/// Fills the journal that belongs to `out`, going on from wherever the same job stopped.
fn identify_resumably(
    model: Model,
    inputs: Vec<Input>,
    out: &Path,
    overwrite: bool,
    runtime: &Runtime,
) -> Result<Journal> {
    let job = journal::Job {
        model: model.checksum()?,
        settings: format!(
            "instar {} on {}",
            env!("CARGO_PKG_VERSION"),
            model.encoder.engine_on(runtime)
        ),
        files: inputs::fingerprint(&inputs),
    };
    let (mut journal, done) = Journal::open(out, &job, overwrite)?;
    if done > 0 {
        runtime.progress.note(&format!("going on after {}", photos(done)));
    }
    identify(model, inputs, done, true, runtime, |record| journal.append(record))?;
    Ok(journal)
}

fn identify(
    model: Model,
    inputs: Vec<Input>,
    done: usize,
    show_bar: bool,
    runtime: &Runtime,
    mut take: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let (identifier, progress) = (Identifier::new(model, runtime)?, &runtime.progress);
    if show_bar {
        progress.begin("identifying", Unit::Photos, done as u64, inputs.len() as u64);
    }
    let outcome =
        identifier.identify_all(inputs.into_iter().skip(done).map(Input::open), |record| {
            if let Status::Failed { error } = &record.status {
                progress.warn(&format!("{}: {error}", record.file));
            }
            progress.advance(1);
            take(&record)
        });
    progress.end();
    outcome
}
