//! How long jobs tell whoever started them what is going on.

/// What a stage counts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Unit {
    Photos,
    Bytes,
    Steps,
}

/// Hears about a job as it runs. By default it ignores everything.
pub trait Progress: Send + Sync {
    /// Something that the user should know.
    fn note(&self, _message: &str) {}

    /// Something that is wrong, but does not stop the job.
    fn warn(&self, _message: &str) {}

    /// A stage of `total` units starts, of which `done` were done by an earlier run.
    fn begin(&self, _stage: &str, _unit: Unit, _done: u64, _total: u64) {}

    /// More units of the stage are done.
    fn advance(&self, _units: u64) {}

    /// The stage is over.
    fn end(&self) {}
}

/// Reports nothing.
pub struct Silent;

impl Progress for Silent {}
