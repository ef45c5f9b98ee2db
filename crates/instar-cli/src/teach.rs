//! `instar teach`

use anyhow::Result;
use clap::{Args, builder::PossibleValuesParser};
use instar_core::{Framing, TeachOptions, teach};

use crate::{
    learning::{Learning, backbone_names},
    machine::Machine,
    report::Finish,
};

/// Make a model from labelled photos, in a minute or two
#[derive(Args)]
pub struct Teach {
    #[command(flatten)]
    learning: Learning,
    /// The pretrained network to build on
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(backbone_names()))]
    #[arg(default_value_t = TeachOptions::default().backbone)]
    backbone: String,
    /// The side of the network's input
    #[arg(long, value_name = "PIXELS", default_value_t = TeachOptions::default().size)]
    size: usize,
    /// What to learn and name from: crop, whole, both, or auto for the best on validation photos
    #[arg(long, value_name = "NAME", default_value_t)]
    framing: Framing,
}

impl Teach {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let Self { learning, backbone, size, framing } = self;
        let (existing, detector) = (learning.claim()?, learning.detector(framing)?);
        let (weights, seed, note) =
            (learning.weights.clone(), learning.seed, learning.note.clone());
        let options = TeachOptions { backbone, weights, size, detector, framing, seed, note };
        Ok(learning.run(existing, |sets| teach(sets, options, &machine.start()?))?.1)
    }
}
