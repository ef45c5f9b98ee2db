//! `instar teach`

use anyhow::Result;
use clap::Args;
use instar_core::{TeachOptions, teach};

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
    #[arg(long, value_name = "NAME", value_parser = backbone_names())]
    #[arg(default_value_t = TeachOptions::default().backbone)]
    backbone: String,
    /// The side of the network's input
    #[arg(long, value_name = "PIXELS", default_value_t = TeachOptions::default().size)]
    size: usize,
}

impl Teach {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let Self { learning, backbone, size } = self;
        let (weights, seed, note) =
            (learning.weights.clone(), learning.seed, learning.note.clone());
        learning.run(|sets| {
            teach(sets, &TeachOptions { backbone, weights, size, seed, note }, &machine.start()?)
        })
    }
}
