//! `instar teach`

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Result;
use clap::{Args, builder::PossibleValuesParser};
use instar_core::{Taught, TeachOptions, teach};
use instar_nets::checkpoint::Backbone;

use crate::common::{Finish, Machine, claim_output, photos, read_set, with_interval};

/// Make a model from labelled photos
#[derive(Args)]
pub struct Teach {
    /// Class folders, IP102 lists, or labels as CSV, VOC, YOLO, COCO or Label Studio
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it is there
    #[arg(long)]
    overwrite: bool,
    /// The pretrained network to build on
    #[arg(long, value_name = "NAME", default_value_t = TeachOptions::default().backbone)]
    #[arg(value_parser = PossibleValuesParser::new(Backbone::all().iter().map(|b| b.name.as_str())))]
    backbone: String,
    /// Your own checkpoint of that network (safetensors or PyTorch), which the model then carries
    #[arg(long, value_name = "FILE", requires = "backbone")]
    weights: Option<PathBuf>,
    /// The side of the network's input
    #[arg(long, value_name = "PIXELS", default_value_t = TeachOptions::default().size)]
    size: usize,
    /// Seeds the split of a set that has none
    #[arg(long, value_name = "N", default_value_t = TeachOptions::default().seed)]
    seed: u64,
    /// Words to keep in the model, such as its terms of use
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

impl Teach {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let Self { data, out, overwrite, backbone, weights, size, seed, note } = self;
        let started = Instant::now();
        let existing = claim_output(&out, overwrite)?;
        let sets =
            data.iter().map(|path| Ok((name_of(path), read_set(path)?))).collect::<Result<_>>()?;
        let options = TeachOptions { backbone, weights, size, seed, note };
        let Taught { model, test_photos, failures } = teach(sets, &options, &machine.start()?)?;
        model.save(&out, existing)?;

        let mut summary = format!(
            "Wrote {} in {:.0} s: {} classes, on {}.\n",
            out.display(),
            started.elapsed().as_secs_f32(),
            model.classes.len(),
            model.encoder.name
        );
        if let Some(share) = &model.card.validation {
            summary += &format!(
                "Accuracy on {} for validation: {}.\n",
                photos(share.photos),
                with_interval(share)
            );
        }
        if test_photos > 0 {
            summary += &format!("{} held back for `instar evaluate`.\n", photos(test_photos));
        }
        if !failures.is_empty() {
            summary += &format!("{} could not be read.\n", photos(failures.len()));
        }
        io::stdout().write_all(summary.as_bytes())?;
        Ok(Finish::with_failures(failures.len()))
    }
}

/// The last part of a path, even if it was given as `.`.
fn name_of(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
