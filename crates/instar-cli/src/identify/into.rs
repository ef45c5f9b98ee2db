//! `identify --into`: adding photos to a survey, once or for as long as they keep coming.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use instar_core::{
    Fingerprint, Identifier, Progress, Runtime, Silent, Unit, fingerprint,
    parallel::map_in_order,
    record::{Record, Status},
};
use instar_data::Photo;
use instar_survey::{Entry, NO_DETECTOR, Placement, Position, Receipt, SiteFrom, Survey, When};

use super::{
    Identify,
    formats::Format,
    inputs::{self, Input},
    rows::RowWriter,
};
use crate::{
    Terminal,
    machine::Machine,
    report::{Finish, photos},
    surveying::model_for,
    unless_unread,
};

/// How often a folder is looked at. A file is read once it has stayed the same for this long.
const WATCH_EVERY: Duration = Duration::from_secs(2);
const SITES_NAMED: usize = 5;

#[derive(Args)]
#[command(next_help_heading = "Surveys")]
pub struct Surveying {
    /// Add the photos to this survey, which is made if need be; its own model is the default
    #[arg(long, value_name = "SURVEY", conflicts_with = "written")]
    pub into: Option<PathBuf>,
    /// The site that they are of
    #[arg(long, value_name = "NAME", requires = "into")]
    site: Option<String>,
    /// Where a site's name comes from without --site [default: folder]
    #[arg(long, value_enum, requires = "into", conflicts_with = "site")]
    site_from: Option<NameSource>,
    /// The site is a trap, whose card is photographed again and again
    #[arg(long, requires = "into")]
    trap: bool,
    /// Where the site is, as degrees north and east
    #[arg(long, value_name = "LAT,LON", requires = "into", allow_hyphen_values = true)]
    position: Option<Position>,
    /// When they were taken, as 2026-07-14T09:12 [default: from EXIF, or their names or folders]
    #[arg(long, value_name = "TIME", requires = "into", conflicts_with = "watch")]
    time: Option<When>,
    /// Keep adding the photos that turn up
    #[arg(long, requires = "into", conflicts_with = "shard")]
    watch: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum NameSource {
    /// The nearest folder that is not a date
    Folder,
    /// What comes before the date in the file's name
    Name,
}

struct Intake<'a> {
    survey: Survey,
    model: i64,
    identifier: Identifier,
    placement: Placement,
    held: HashSet<Fingerprint>,
    rows: RowWriter,
    runtime: &'a Runtime,
}

enum Fate {
    Held(Fingerprint),
    New(Record, Option<Box<Entry>>),
}

#[derive(Default)]
struct Tally {
    added: usize,
    held: usize,
    failed: usize,
    undated: usize,
    differing: usize,
    /// Those that photos were added to.
    sites: BTreeSet<String>,
}

pub fn run(command: &Identify, path: &Path, machine: &Machine) -> Result<Finish> {
    let Surveying { site, site_from, trap, position, time, watch, .. } = &command.surveying;
    let is_waiting = *watch && command.paths.iter().all(|own| own.is_dir());
    ensure!(is_waiting || !watch, "--watch takes folders that are there");
    let inputs = if is_waiting { Vec::new() } else { command.inputs(&Terminal::default())? };
    let mut survey = Survey::open_or_create(path)?;
    let ((model, name), answering) = model_for(&mut survey, &command.asking)?;
    ensure!(model.detector.is_some(), NO_DETECTOR);
    let runtime = machine.start()?;
    let site_from =
        if *site_from == Some(NameSource::Name) { SiteFrom::Name } else { SiteFrom::Folder };
    let labels = Vec::from_iter(model.classes.iter().map(|class| class.label.clone()));
    let mut intake = Intake {
        identifier: Identifier::new(model.clone(), &answering, &runtime)?,
        model: survey.adopt(&model, &name)?,
        placement: Placement {
            site: site.clone(),
            site_from,
            is_trap: *trap,
            time: time.clone(),
            position: *position,
        },
        held: survey.fingerprints()?,
        rows: RowWriter::new(command.format.unwrap_or(Format::Table), &labels),
        runtime: &runtime,
        survey,
    };
    drop(model);
    if is_waiting {
        return intake.watch(command);
    }
    let tally = intake.add(&inputs)?;
    if tally.failed == inputs.len().max(1) {
        bail!("no photo could be read");
    }
    Ok(Finish::with_failures(tally.failed))
}

impl Intake<'_> {
    fn watch(&mut self, command: &Identify) -> Result<Finish> {
        let mut files = HashMap::<PathBuf, (_, bool)>::new();
        self.runtime.progress.note("watching; Ctrl-C stops");
        loop {
            let (mut ready, mut earlier) = (Vec::new(), std::mem::take(&mut files));
            for input in inputs::find(&command.paths, &Silent)? {
                let Input::File(path) = &input else { continue };
                let (now, before) = (inputs::state(path), earlier.remove(path));
                let is_steady = before.is_some_and(|(own, _)| own == now);
                files.insert(path.clone(), (now, is_steady));
                ready.extend(
                    (is_steady && before.is_some_and(|(_, was_read)| !was_read)).then_some(input),
                );
            }
            if !ready.is_empty() {
                self.add(&ready)?;
            }
            thread::sleep(WATCH_EVERY);
        }
    }

    /// A photo's row is printed only once the survey holds it.
    fn add(&mut self, inputs: &[Input]) -> Result<Tally> {
        let Self { survey, model, identifier, placement, held, rows, runtime } = self;
        let (progress, mut tally, mut added) = (&runtime.progress, Tally::default(), Vec::new());
        if !io::stdout().is_terminal() {
            progress.begin("identifying", Unit::Photos, 0, inputs.len() as u64);
        }
        let work = |(input, photo): (&Input, Result<Photo>)| match photo.as_ref().map(fingerprint) {
            Ok(own) if held.contains(&own) => (Fate::Held(own), None),
            own => (examine(identifier, input, &photo), own.ok()),
        };
        map_in_order(
            runtime.threads,
            inputs.iter().map(|own| (own, own.open())),
            work,
            |(fate, hash)| {
                progress.advance(1);
                let (record, receipt) = match fate {
                    Fate::Held(photo) => (None, survey.revisit(photo, placement)?),
                    Fate::New(record, entry) => {
                        let receipt =
                            entry.map(|own| survey.add(&own, *model, placement)).transpose();
                        let receipt =
                            receipt.with_context(|| format!("cannot add {}", record.file))?;
                        (receipt.as_ref().is_none_or(|own| own.is_new).then_some(record), receipt)
                    }
                };
                added.extend(hash.filter(|_| receipt.is_some()));
                tally.count(record.as_ref(), receipt, &**progress);
                record.map_or(Ok(()), |own| unless_unread(rows.write(&own, &mut io::stdout())))
            },
        )?;
        progress.end();
        held.extend(added);
        survey.refresh()?;
        tally.sum_up(&**progress);
        Ok(tally)
    }
}

fn examine(identifier: &Identifier, input: &Input, photo: &Result<Photo>) -> Fate {
    let record = identifier.identify(input.name(), photo.as_ref());
    let (record, entry) = Entry::of_record(record, photo.as_ref().ok(), input.path());
    Fate::New(record, entry.map(Box::new))
}

impl Tally {
    fn sum_up(&self, progress: &dyn Progress) {
        let sites = match Vec::from_iter(self.sites.iter().map(String::as_str)) {
            sites if sites.is_empty() => String::new(),
            sites if sites.len() <= SITES_NAMED => format!(" to {}", sites.join(", ")),
            sites => format!(" to {} sites", sites.len()),
        };
        progress.note(&format!(
            "added {}{sites}; the survey already held {}",
            photos(self.added),
            self.held
        ));
        if self.differing > 0 {
            progress.warn(&format!(
                "left with the site and time that the survey had: {}",
                photos(self.differing)
            ));
        }
        if self.undated > 0 {
            progress.warn(&format!(
                "not counted for lack of a time: {}; give them again with --time",
                photos(self.undated)
            ));
        }
    }

    fn count(
        &mut self,
        record: Option<&Record>,
        receipt: Option<Receipt>,
        progress: &dyn Progress,
    ) {
        self.differing += usize::from(receipt.as_ref().is_some_and(|own| own.differs));
        self.sites.extend(receipt.iter().filter(|own| own.is_new).map(|own| own.site.clone()));
        let time_problem = receipt.and_then(|own| own.time_problem);
        self.undated += usize::from(time_problem.is_some());
        match record {
            None => self.held += 1,
            Some(Record { file, status: Status::Failed { error } }) => {
                self.failed += 1;
                progress.warn(&format!("{file}: {error}"));
            }
            Some(Record { file, .. }) => {
                self.added += 1;
                time_problem.inspect(|why| progress.warn(&format!("{file}: {why}")));
            }
        }
    }
}
