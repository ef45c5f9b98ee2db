//! The model file: one safetensors file, described in docs/model-file.md.

use std::{collections::HashMap, fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use instar_data::Split;
use instar_nets::{Network, Storage, Tensor, Weights, checkpoint::HubFile};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use super::{Card, Class, Model, TensorFile, tensor_file::checksum};
use crate::{
    Encoder, Head, KernelHead, WeightSource,
    files::{Existing, write_atomically},
    head::{HeadParts, HeadSettings, Whitening},
};

/// The version of the format that this program writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

const VERSION_KEY: &str = "instar.format";
const HEADER_KEY: &str = "instar.model";
const CHECKSUM_KEY: &str = "instar.checksum";
const WEIGHTS: &str = "backbone.";
const RANGES: &str = "int8.";
const SEEN: [(&str, Split); 2] = [("seen.train", Split::Train), ("seen.val", Split::Val)];

#[derive(Serialize, Deserialize)]
struct Header {
    classes: Vec<Class>,
    backbone: String,
    network: Network,
    /// Absent when the weights are in the file.
    checkpoint: Option<HubFile>,
    head: HeadHeader,
    card: Card,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum HeadHeader {
    Kernel(HeadSettings),
    Softmax { sharpness: f32 },
}

impl Model {
    /// Reads a model file.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let mut file = File::open(path)?;
            // Look before reading it all, in case it is a video or an archive.
            let mut bytes = Vec::new();
            file.by_ref().take(9).read_to_end(&mut bytes)?;
            ensure!(bytes.get(8) == Some(&b'{'), "it is not a model file");
            file.read_to_end(&mut bytes)?;
            Self::from_bytes(&bytes)
        };
        read().with_context(|| format!("cannot read the model {}", path.display()))
    }

    /// Writes a model file.
    pub fn save(&self, path: &Path, existing: Existing) -> Result<()> {
        let (header, file) = self.to_parts()?;
        let metadata = HashMap::from([
            (VERSION_KEY.into(), FORMAT_VERSION.to_string()),
            (CHECKSUM_KEY.into(), file.checksum(&header)),
            (HEADER_KEY.into(), header),
        ]);
        write_atomically(path, existing, |out| file.write(Some(metadata), out))
    }

    /// A hash of everything in the model.
    pub fn checksum(&self) -> Result<String> {
        self.to_parts().map(|(header, file)| file.checksum(&header))
    }

    fn to_parts(&self) -> Result<(String, TensorFile)> {
        let Self { classes, encoder, head, card, seen } = self;
        let mut file = TensorFile::default();
        let head = match head {
            &Head::Softmax { sharpness } => HeadHeader::Softmax { sharpness },
            Head::Kernel(head) => {
                let head = head.parts();
                file.add("head.centre", &head.whitening.centre, Storage::Full);
                file.add("head.directions", &head.whitening.directions, Storage::Full);
                file.add("head.examples", &head.examples, Storage::Half);
                file.add("head.example_classes", &head.example_classes, Storage::Full);
                file.add("head.coefficients", &head.coefficients, Storage::Full);
                HeadHeader::Kernel(head.settings)
            }
        };
        file.add_all(RANGES, &encoder.int8, Storage::Full);
        for (name, split) in SEEN {
            let photos = seen.iter().filter(|(_, seen_in)| **seen_in == split);
            file.add_words(name, &photos.map(|(&photo, _)| photo).collect::<Vec<_>>());
        }
        let checkpoint = match &encoder.weights {
            WeightSource::Hub(checkpoint) => Some(checkpoint.clone()),
            WeightSource::Embedded(weights) => {
                file.add_all(WEIGHTS, weights, Storage::Full);
                None
            }
        };
        let header = Header {
            classes: classes.clone(),
            backbone: encoder.name.clone(),
            network: encoder.network.clone(),
            checkpoint,
            head,
            card: card.clone(),
        };
        Ok((serde_json::to_string(&header)?, file))
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let file =
            SafeTensors::deserialize(bytes).ok().context("the file is cut off or damaged")?;
        let header = checked_header(bytes, &file)?;
        let tensor = |name: &str| {
            let view = file.tensor(name).ok().with_context(|| format!("{name} is missing"))?;
            Tensor::from_bytes(view.dtype(), view.shape(), view.data())
        };
        let under = |prefix: &str| -> Result<Weights> {
            let names = file.names().into_iter();
            names
                .filter_map(|name| Some((name, name.strip_prefix(prefix)?)))
                .map(|(name, rest)| Ok((rest.to_owned(), tensor(name)?)))
                .collect()
        };
        let weights = match header.checkpoint {
            Some(checkpoint) => WeightSource::Hub(checkpoint),
            None => WeightSource::Embedded(under(WEIGHTS)?),
        };
        let encoder = Encoder {
            name: header.backbone,
            network: header.network,
            weights,
            int8: under(RANGES)?,
        };
        let (width, classes) = (encoder.width()?, header.classes.len());
        let head = match header.head {
            HeadHeader::Softmax { sharpness } => {
                ensure!(width == classes, "its network does not fit its classes");
                Head::Softmax { sharpness }
            }
            HeadHeader::Kernel(settings) => {
                let parts = HeadParts {
                    settings,
                    whitening: Whitening {
                        centre: tensor("head.centre")?,
                        directions: tensor("head.directions")?,
                    },
                    examples: tensor("head.examples")?,
                    example_classes: tensor("head.example_classes")?,
                    coefficients: tensor("head.coefficients")?,
                };
                Head::Kernel(KernelHead::new(parts, width, classes)?.into())
            }
        };
        let mut seen = Vec::new();
        for (name, split) in SEEN {
            let words = file.tensor(name)?.data().as_chunks().0;
            seen.extend(words.iter().map(|&word| (u64::from_le_bytes(word), split)));
        }
        Ok(Self {
            classes: header.classes,
            encoder,
            head,
            card: header.card,
            seen: seen.into_iter().collect(),
        })
    }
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
