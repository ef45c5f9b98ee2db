//! How Rust's work is called: without the GIL, open to Ctrl-C, and with Python's own exceptions.

use std::{
    io, panic,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::Result;
use pyo3::{exceptions::PyValueError, prelude::*};

const LISTEN_EVERY: Duration = Duration::from_millis(50);

/// An `OSError` of the right kind if the system refused something, and else a `ValueError`.
pub fn exception(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()) {
        Some(cause) => io::Error::new(cause.kind(), message).into(),
        None => PyValueError::new_err(message),
    }
}

/// For work that is soon over.
pub fn briefly<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(exception)
}

/// For work that may take long, and changes only caches. After Ctrl-C it is left to end by itself.
pub fn at_length<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (working, ended) = mpsc::channel::<()>();
    let worker = thread::spawn(move || {
        let _working = working;
        work()
    });
    py.detach(move || {
        while ended.recv_timeout(LISTEN_EVERY) == Err(RecvTimeoutError::Timeout) {
            Python::attach(|py| py.check_signals())?;
        }
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).map_err(exception)
    })
}
