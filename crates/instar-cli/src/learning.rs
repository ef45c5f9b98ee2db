//! What `teach` and `train` share: where the photos come from, and where the model goes.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Result;
use clap::{Args, builder::PossibleValuesParser};
use instar_core::Taught;
use instar_data::LabelledSet;
use instar_nets::checkpoint::Backbone;

use crate::{
    paths::{claim_output, read_set},
    report::{Finish, photos, with_interval},
};

#[derive(Args)]
pub struct Learning {
    /// Class folders, IP102 lists, or labels as CSV, VOC, YOLO, COCO or Label Studio
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "FILE")]
    pub out: PathBuf,
    /// Replace the file if it is there
    #[arg(long)]
    pub overwrite: bool,
    /// Your own checkpoint of the backbone (safetensors or PyTorch)
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// Seeds whatever is random, such as the split of a set that has none
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Words to keep in the model, such as its terms of use
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
}

pub fn backbone_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Backbone::all().iter().map(|backbone| backbone.name.as_str()))
}

impl Learning {
    /// Reads the sets, has `learn` make a model of them, saves it, and sums up.
    pub fn run(
        &self,
        learn: impl FnOnce(Vec<(String, LabelledSet)>) -> Result<Taught>,
    ) -> Result<Finish> {
        let started = Instant::now();
        let existing =
            claim_output(&self.out, self.overwrite, self.data.iter().chain(&self.weights))?;
        let sets = self.data.iter().map(|path| Ok((name_of(path), read_set(path)?)));
        let Taught { model, test_photos, failures } = learn(sets.collect::<Result<_>>()?)?;
        model.save(&self.out, existing)?;

        let mut summary = format!(
            "Wrote {} in {:.0} s: {} classes, on {} (licence: {}).\n",
            self.out.display(),
            started.elapsed().as_secs_f32(),
            model.classes.len(),
            model.encoder.name,
            model.card.backbone_licence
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
