//! The options that say what may be answered, which `identify` and `evaluate` share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use instar_core::{Answering, Model, Progress};
use instar_data::read_names;

use crate::{
    Terminal,
    paths::{DetectorChoice, TaxaChoice, model_or_starter, name_of},
};

#[derive(Args)]
pub struct Asking {
    /// A model file [default: the starter model]
    #[arg(long, short, value_name = "FILE")]
    model: Option<PathBuf>,
    #[command(flatten)]
    detector: DetectorChoice,
    /// The share of answers that may be wrong, as 0.05 or 5%; 100% names every insect [default: 10%]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    error_rate: Option<f32>,
    /// Answer only with these classes, taxa or crops' pests: names with commas between, or a file
    #[arg(long, value_name = "LIST")]
    only: Vec<PathBuf>,
    /// Look first at a smaller picture: quicker, and a little less accurate
    #[arg(long)]
    fast: bool,
    #[command(flatten)]
    taxa: TaxaChoice,
}

impl Asking {
    /// The files that it reads.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.model.iter().chain(&self.detector.detector).chain(&self.only).chain(&self.taxa.taxa)
    }

    pub fn names_a_model(&self) -> bool {
        self.model.is_some()
    }

    /// With its name.
    pub fn model(&self) -> Result<(Model, String)> {
        Ok((
            model_or_starter(self.model.as_deref())?,
            self.model.as_deref().map_or("starter".into(), name_of),
        ))
    }

    pub fn prepare(&self) -> Result<(Model, Answering)> {
        self.applied_to(self.model()?.0)
    }

    pub fn applied_to(&self, model: Model) -> Result<(Model, Answering)> {
        let mut model = self.detector.in_model(model)?;
        if !self.taxa.taxa.is_empty() {
            let taxa = self.taxa.read()?;
            model.classes.iter_mut().for_each(|class| class.look_up(&taxa));
        }
        let only = self
            .only
            .iter()
            .map(|list| names_in(list, &model))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let error_rate = self.error_rate.unwrap_or(Answering::default().error_rate);
        if model.calibration().is_some_and(|own| !own.can_promise()) && error_rate < 1.0 {
            Terminal::default().note(NO_PROMISE);
        }
        Ok((model, Answering { error_rate, only, fast: self.fast }))
    }
}

pub const NO_PROMISE: &str = "the model had too few held-out photos to promise an error rate; it needs 50, so teach it more photos";

fn names_in(list: &Path, model: &Model) -> Result<Vec<String>> {
    let text = list.to_string_lossy();
    let is_label = model.classes.iter().any(|class| class.label == text);
    let names = if is_label {
        vec![text.to_string()]
    } else if list.exists() && !list.is_dir()
        || list.extension().is_some_and(|own| own == "txt" || own == "csv")
    {
        read_names(list)?
    } else {
        text.split([',', ';'])
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(String::from)
            .collect()
    };
    ensure!(!names.is_empty(), "--only {text:?} holds no names");
    Ok(names)
}

/// A bare 1 or more could be a share or a percentage.
fn rate(text: &str) -> Result<f32> {
    let (number, whole) =
        text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let number: f32 =
        number.trim().replace(',', ".").parse().ok().context("write it as 0.05 or 5%")?;
    ensure!(whole == 100.0 || number < 1.0, "for a percentage, write {number}%");
    ensure!(number > 0.0 && number <= whole, "it must be over 0 and at most 100%");
    Ok(number / whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_a_share_or_a_percentage_and_never_a_guess() {
        assert_eq!(["0.05", "5%", "0,05", " 5 % "].map(|text| rate(text).unwrap()), [0.05; 4]);
        assert!(["5", "1", "0", "-1%", "nan", "101%", ""].iter().all(|text| rate(text).is_err()));
    }
}
