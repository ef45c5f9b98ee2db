//! Working through the photos on every thread.

use std::{io, thread};

use anyhow::Result;
use instar_core::{
    Identifier, Runtime, Unit,
    parallel::map_in_order,
    record::{Record, Status},
};
use instar_data::Photo;

use super::{inputs::Input, pictures::Pictures};

/// What a run's records came to.
#[derive(Default)]
pub struct Tally {
    /// Photos that have a record so far.
    pub done: usize,
    pub unread: usize,
    /// Photos that were identified, but whose pictures could not be made.
    pub unpictured: usize,
    pub insects: usize,
    /// Those of them that the model was more cautious about.
    pub unfamiliar: usize,
    /// Whether any insect has no box.
    pub has_boxless: bool,
}

pub struct Run<'a> {
    pub inputs: &'a [Input],
    pub pictures: Option<&'a Pictures<'a>>,
    pub runtime: &'a Runtime,
}

impl Run<'_> {
    /// Counts the records of a run that was stopped, and makes any of their pictures that are
    /// missing.
    pub fn catch_up(&self, records: impl Iterator<Item = Result<Record>> + Send) -> Result<Tally> {
        let mut tally = Tally::default();
        let work = |(index, record): (_, Result<_>)| Ok(self.picture(index, record?, None));
        map_in_order(self.runtime.threads, records.enumerate(), work, |outcome: Result<_>| {
            let (record, pictured) = outcome?;
            self.count(&record, pictured, &mut tally)
        })?;
        Ok(tally)
    }

    /// Identifies the photos that `tally` has not counted, and hands `take` their records in order.
    pub fn identify(
        &self,
        identifier: &Identifier,
        tally: &mut Tally,
        show_bar: bool,
        mut take: impl FnMut(&Record) -> Result<()>,
    ) -> Result<()> {
        let progress = &self.runtime.progress;
        if show_bar {
            progress.begin(
                "identifying",
                Unit::Photos,
                tally.done as u64,
                self.inputs.len() as u64,
            );
        }
        let photos =
            (tally.done..self.inputs.len()).map(|index| (index, self.inputs[index].open()));
        let work = |(index, photo): (usize, Result<Photo>)| {
            let record = identifier.identify(self.inputs[index].name(), photo.as_ref());
            self.picture(index, record, photo.ok())
        };
        let has_idle_thread = self.inputs.len() < self.runtime.threads;
        let take = |(record, pictured): (Record, _)| {
            if let Status::Failed { error } = &record.status {
                progress.warn(&format!("{}: {error}", record.file));
            }
            self.count(&record, pictured, tally)?;
            progress.advance(1);
            take(&record)
        };
        let outcome = thread::scope(|scope| {
            if has_idle_thread {
                scope.spawn(|| identifier.warm_up());
            }
            map_in_order(self.runtime.threads, photos, work, take)
        });
        progress.end();
        outcome
    }

    fn picture(&self, index: usize, record: Record, photo: Option<Photo>) -> (Record, Result<()>) {
        let pictured = match (self.pictures, &record.status) {
            (Some(pictures), Status::Ok(findings)) => pictures.make(index, findings, photo),
            _ => Ok(()),
        };
        (record, pictured)
    }

    fn count(&self, record: &Record, pictured: Result<()>, tally: &mut Tally) -> Result<()> {
        match pictured {
            Ok(()) => {}
            // A full disk would fail every other photo too.
            Err(error) if error.is::<io::Error>() => return Err(error),
            Err(error) => {
                tally.unpictured += 1;
                self.runtime.progress.warn(&format!("{}: {error:#}", record.file));
            }
        }
        tally.done += 1;
        match &record.status {
            Status::Failed { .. } => tally.unread += 1,
            Status::Ok(found) => {
                tally.has_boxless |= found.insects.iter().any(|it| it.rect.is_none());
                tally.insects += found.insects.len();
                tally.unfamiliar += found.insects.iter().filter(|it| it.unfamiliar).count();
            }
        }
        Ok(())
    }
}
