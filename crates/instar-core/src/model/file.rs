//! The model file: one safetensors file, described in docs/model-file.md.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use instar_data::Split;
use instar_nets::{Weights, checkpoint::ultralytics};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use super::{
    Class, Model, TensorFile,
    detector::DetectorHeader,
    ensemble::EnsembleHeader,
    namer::NamerHeader,
    tensor_file::{Stored, checksum},
};
use crate::{
    Card, Detector,
    detect::Thresholds,
    files::{Existing, write_atomically},
};

/// The version of the format that this program writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

const VERSION_KEY: &str = "instar.format";
const HEADER_KEY: &str = "instar.model";
const CHECKSUM_KEY: &str = "instar.checksum";
const ENSEMBLE: &str = "ensemble.";
const SEEN: [(&str, Split); 2] = [("seen.train", Split::Train), ("seen.val", Split::Val)];

#[derive(Serialize, Deserialize)]
struct Header {
    classes: Vec<Class>,
    detector: Option<DetectorHeader>,
    namers: Vec<NamerHeader>,
    ensemble: Option<EnsembleHeader>,
}

impl Model {
    /// Reads a model file, or a YOLOv8 checkpoint of Ultralytics'.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let mut file = File::open(path)?;
            // Look before reading it all, in case it is a video.
            let mut bytes = Vec::new();
            (&mut file).take(9).read_to_end(&mut bytes)?;
            if bytes.starts_with(b"PK\x03\x04") {
                return Self::from_ultralytics(path);
            }
            ensure!(bytes.get(8) == Some(&b'{'), "it is not a model file");
            file.read_to_end(&mut bytes)?;
            Self::from_bytes(&bytes)
        };
        read().with_context(|| format!("cannot read the model {}", path.display()))
    }

    /// A YOLOv8 checkpoint of Ultralytics', as it is, with their usual threshold.
    fn from_ultralytics(path: &Path) -> Result<Self> {
        let ultralytics::Checkpoint { yolo, size, weights, classes } = ultralytics::read(path)?;
        yolo.check(size, size)?;
        let card =
            Card { made_by: "Ultralytics".into(), ..Card::new(ultralytics::LICENCE, "PyTorch") };
        let (guide, int8, thresholds) = (None, Weights::new(), Thresholds::UNTRIED);
        Ok(Self {
            classes: classes.into_iter().map(|label| Class::new(label, 0)).collect(),
            namers: Vec::new(),
            ensemble: None,
            detector: Some(Detector { yolo, size, weights, guide, int8, thresholds, card }),
            seen: Default::default(),
        })
    }

    /// Writes a model file.
    pub fn save(&self, path: &Path, existing: Existing) -> Result<()> {
        write_atomically(path, existing, |out| self.write(out))
    }

    /// Writes the bytes of a model file.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let (header, file) = self.to_parts()?;
        let metadata = HashMap::from([
            (VERSION_KEY.into(), FORMAT_VERSION.to_string()),
            (CHECKSUM_KEY.into(), file.checksum(&header)),
            (HEADER_KEY.into(), header),
        ]);
        file.write(Some(metadata), out)
    }

    /// A hash of everything in the model.
    pub fn checksum(&self) -> Result<String> {
        self.to_parts().map(|(header, file)| file.checksum(&header))
    }

    fn to_parts(&self) -> Result<(String, TensorFile)> {
        let Self { classes, detector, namers, ensemble, seen } = self;
        let mut file = TensorFile::default();
        for (name, split) in SEEN {
            let photos = seen.iter().filter(|(_, seen_in)| **seen_in == split);
            file.add_words(name, &photos.map(|(&photo, _)| photo).collect::<Vec<_>>());
        }
        let header = Header {
            classes: classes.clone(),
            detector: detector.as_ref().map(|part| DetectorHeader::store(part, &mut file)),
            namers: Vec::from_iter(namers.iter().enumerate().map(|(number, part)| {
                file.part(&namer_prefix(number), |file| NamerHeader::store(part, file))
            })),
            ensemble: ensemble
                .as_ref()
                .map(|part| file.part(ENSEMBLE, |file| EnsembleHeader::store(part, file))),
        };
        Ok((serde_json::to_string(&header)?, file))
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let file =
            SafeTensors::deserialize(bytes).ok().context("the file is cut off or damaged")?;
        let Header { classes, detector, namers, ensemble } = checked_header(bytes, &file)?;
        let file = Stored::new(&file);
        let detector = detector.map(|header| header.restore(&file)).transpose()?;
        let namer = |(number, header): (_, NamerHeader)| {
            header.restore(&file.part(&namer_prefix(number)), classes.len())
        };
        let namers = namers.into_iter().enumerate().map(namer).collect::<Result<Vec<_>>>()?;
        let ensemble = ensemble
            .map(|header| header.restore(&file.part(ENSEMBLE), namers.len(), classes.len()))
            .transpose()?;
        let detected = detector.as_ref().map(|detector| detector.yolo.classes);
        ensure!(
            ensemble.is_some() == (namers.len() > 1)
                && (!namers.is_empty() || detected == Some(classes.len())),
            "nothing in it gives its classes"
        );
        let mut seen = Vec::new();
        for (name, split) in SEEN {
            seen.extend(file.words(name)?.into_iter().map(|photo| (photo, split)));
        }
        Ok(Self { classes, detector, namers, ensemble, seen: seen.into_iter().collect() })
    }
}

fn namer_prefix(number: usize) -> String {
    format!("namer{number}.")
}

fn checked_header(bytes: &[u8], file: &SafeTensors) -> Result<Header> {
    let (_, layout) = SafeTensors::read_metadata(bytes)?;
    let entry = |key: &str| {
        let entry = layout.metadata().as_ref().and_then(|entries| entries.get(key));
        entry.context(
            "it holds tensors, but no instar model; give a checkpoint to `teach --weights`",
        )
    };
    let version: u32 = entry(VERSION_KEY)?.parse().context("its format version is not a number")?;
    ensure!(
        version <= FORMAT_VERSION,
        "it is in format {version}, and this instar reads up to {FORMAT_VERSION}: upgrade instar"
    );
    let header = entry(HEADER_KEY)?;
    let actual = checksum(header, file.iter().map(|(name, view)| (name, view.data())));
    ensure!(*entry(CHECKSUM_KEY)? == actual, "the file is damaged: its checksum is wrong");
    serde_json::from_str(header).context("its header is not understood")
}
