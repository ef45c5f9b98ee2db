//! `instar._native`, which only the Python package calls. `python/instar/_native.pyi` describes it.

mod calling;
mod model;
mod outside;
mod source;
mod survey;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::{
        ffi::OsString,
        io::{self, Write},
        path::PathBuf,
    };

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        model::{Loaded, table},
        outside::Examples,
        source::{Source, is_photo_path, photos_at},
        survey::Intake,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn run(py: Python, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| instar_cli::run(&arguments, None));
        // A Rust program would do this as it ends.
        let _ = io::stdout().flush();
        status
    }

    #[pyfunction]
    fn look_for_openvino_in(packages: PathBuf) {
        instar_core::engine::look_for_openvino_in(packages);
    }
}
