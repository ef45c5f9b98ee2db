//! A photo that is yet to be opened, so that it is read and decoded without the GIL.

use std::{ffi::OsStr, path::PathBuf};

use anyhow::Result;
use instar_cli::embedding;
use instar_data::{Photo, has_photo_extension, is_litter};
use pyo3::{prelude::*, pybacked::PyBackedBytes};

#[pyclass(frozen)]
pub struct Source {
    #[pyo3(get)]
    pub name: String,
    contents: Contents,
}

enum Contents {
    File(PathBuf),
    Bytes(PyBackedBytes),
    Samples { shape: [u32; 3], samples: PyBackedBytes, exif: Vec<u8>, profile: Option<Vec<u8>> },
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn of_file(path: PathBuf) -> Self {
        Self { name: embedding::name_in_record(&path), contents: Contents::File(path) }
    }

    #[staticmethod]
    fn of_bytes(name: PathBuf, bytes: PyBackedBytes) -> Self {
        Self { contents: Contents::Bytes(bytes), ..Self::of_file(name) }
    }

    #[staticmethod]
    fn of_samples(
        name: PathBuf,
        shape: [u32; 3],
        samples: PyBackedBytes,
        exif: Vec<u8>,
        profile: Option<Vec<u8>>,
    ) -> Self {
        Self {
            contents: Contents::Samples { shape, samples, exif, profile },
            ..Self::of_file(name)
        }
    }
}

impl Source {
    pub fn open(&self) -> Result<Photo> {
        match &self.contents {
            Contents::File(path) => Photo::open(path),
            Contents::Bytes(bytes) => Photo::from_bytes(bytes.to_vec()),
            Contents::Samples { shape, samples, exif, profile } => {
                Photo::from_samples(*shape, samples, exif, profile.clone())
            }
        }
    }
}

/// As strings, since `pathlib` would respell them.
#[pyfunction]
pub fn photos_at(py: Python, path: PathBuf) -> Vec<std::ffi::OsString> {
    py.detach(|| embedding::photos_at(&path).into_iter().map(PathBuf::into_os_string).collect())
}

/// Whether a path below a folder that was asked for is a photo's, by its name alone.
#[pyfunction]
pub fn is_photo_path(below: PathBuf) -> bool {
    has_photo_extension(&below) && !below.iter().any(|part: &OsStr| is_litter(part))
}
