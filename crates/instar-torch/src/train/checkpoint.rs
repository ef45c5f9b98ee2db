//! The state of a run, as one safetensors file.

use std::{borrow::Cow, collections::HashMap, fs};

use anyhow::{Context, Result, bail, ensure};
use instar_core::{
    files::{Existing, draft_beside},
    train::{Epoch, Job},
};
use safetensors::{Dtype, SafeTensors, View};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use super::Learner;

const JOB_KEY: &str = "instar.job";
const STATE_KEY: &str = "instar.state";

/// How far a run has come.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// Steps taken, over all epochs.
    pub step: usize,
    /// Over the steps of the epoch under way.
    pub loss_sum: f64,
    pub history: Vec<Epoch>,
    /// Counted from 1; 0 until one has ended.
    pub best_epoch: usize,
}

pub fn save(job: &Job, learner: &Learner, state: &State) -> Result<()> {
    let path = &job.options.checkpoint;
    let write = || {
        let metadata = HashMap::from([
            (JOB_KEY.into(), job.identity.clone()),
            (STATE_KEY.into(), serde_json::to_string(state)?),
        ]);
        let tensors =
            learner.state().into_iter().map(|(name, tensor)| (name, Streamed::new(tensor)));
        let draft = draft_beside(path)?.into_temp_path();
        safetensors::serialize_to_file(tensors, Some(metadata), &draft)?;
        fs::File::options().write(true).open(&draft)?.sync_all()?;
        anyhow::Ok(draft.persist(path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Puts the learner back where this job's checkpoint left it; `None` if there is none to go on from.
pub fn load(job: &Job, learner: &mut Learner) -> Result<Option<State>> {
    let path = &job.options.checkpoint;
    if !path.exists() {
        return Ok(None);
    }
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let metadata =
        SafeTensors::read_metadata(&bytes).ok().and_then(|(_, layout)| layout.metadata().clone());
    let own = metadata.filter(|entries| entries.get(JOB_KEY) == Some(&job.identity));
    let Some(state) = own.as_ref().and_then(|entries| entries.get(STATE_KEY)) else {
        if job.options.other_checkpoint == Existing::Replace {
            return Ok(None);
        }
        bail!(
            "{} is damaged, or from a run with another recipe, seed or photos; \
             choose another name, or add --overwrite to start again",
            path.display()
        );
    };
    let file = SafeTensors::deserialize(&bytes)?;
    for (name, mut tensor) in learner.state() {
        let saved = file.tensor(&name)?;
        ensure!(
            saved.data().len() == tensor.numel() * size_of::<f32>(),
            "{name} is misshapen in {}",
            path.display()
        );
        tensor.f_copy_(&Tensor::f_from_data_size(saved.data(), &tensor.size(), Kind::Float)?)?;
    }
    Ok(Some(serde_json::from_str(state)?))
}

/// A tensor that is copied out only when its turn comes to be written.
struct Streamed {
    tensor: Tensor,
    shape: Vec<usize>,
}

impl Streamed {
    fn new(tensor: Tensor) -> Self {
        Self { shape: tensor.size().into_iter().map(|length| length as usize).collect(), tensor }
    }
}

impl View for Streamed {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let mut bytes = vec![0; self.data_len()];
        self.tensor.copy_data_u8(&mut bytes, self.tensor.numel());
        bytes.into()
    }

    fn data_len(&self) -> usize {
        self.tensor.numel() * size_of::<f32>()
    }
}
