//! From a photo to its record.

use anyhow::Result;
use instar_data::{Photo, Pixels, Rect};

use crate::{
    Model, Runtime,
    encoder::LoadedEncoder,
    evaluate::likeliest,
    parallel::map_in_order,
    record::{Candidate, Findings, Insect, Outcome, Rank, Record, Status},
};

const CANDIDATES: usize = 5;
/// A view whose levels span less than this in every colour shows only a lens cap or fog.
const LEAST_CONTRAST: u8 = 12;

/// A model that is ready to run, from any number of threads.
pub struct Identifier {
    model: Model,
    encoder: LoadedEncoder,
    threads: usize,
}

impl Identifier {
    /// Prepares the model's network, downloading its weights if need be.
    pub fn new(model: Model, runtime: &Runtime) -> Result<Self> {
        Ok(Self { encoder: model.encoder.load(runtime)?, model, threads: runtime.threads })
    }

    /// The record of one photo, or of the failure to open it.
    pub fn identify(&self, file: String, photo: Result<&Photo, &anyhow::Error>) -> Record {
        let status = match photo.map(|photo| self.examine(photo)) {
            Ok(Ok(findings)) => Status::Ok(findings),
            Ok(Err(error)) => Status::Failed { error: format!("{error:#}") },
            Err(error) => Status::Failed { error: format!("{error:#}") },
        };
        Record { file, status }
    }

    /// Identifies named photos on every thread, and hands their records to `take` in order.
    /// Photos are drawn only a few ahead, so memory does not grow with their number.
    pub fn identify_all(
        &self,
        photos: impl Iterator<Item = (String, Result<Photo>)> + Send,
        take: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        map_in_order(
            self.threads,
            photos,
            |(file, photo)| self.identify(file, photo.as_ref()),
            take,
        )
    }

    fn examine(&self, photo: &Photo) -> Result<Findings> {
        let (width, height, capture) = (photo.width(), photo.height(), photo.capture());
        let view = &self.encoder.views(photo, &[Rect::whole(width, height)])?[0];
        let candidates = self.classify(view)?;
        let (outcome, insects) = if is_blank(view) {
            (Outcome::PoorPhoto, Vec::new())
        } else {
            (Outcome::Insects, vec![decide(&candidates)])
        };
        let (taken_at, latitude, longitude) =
            (capture.taken_at, capture.latitude, capture.longitude);
        Ok(Findings { outcome, width, height, taken_at, latitude, longitude, candidates, insects })
    }

    fn classify(&self, view: &Pixels) -> Result<Vec<Candidate>> {
        let probabilities = self.model.head.probabilities(&self.encoder.encode(view)?);
        let candidate = |class: usize| Candidate {
            label: self.model.classes[class].label.clone(),
            score: (probabilities[class] * 1e4).round() / 1e4,
        };
        Ok(likeliest(&probabilities).into_iter().take(CANDIDATES).map(candidate).collect())
    }
}

fn decide(candidates: &[Candidate]) -> Insect {
    let Candidate { label, score } = candidates[0].clone();
    Insect {
        rect: None,
        box_score: None,
        label,
        rank: Rank::Class,
        score,
        candidates: candidates.into(),
    }
}

fn is_blank(view: &Pixels) -> bool {
    (0..3).all(|colour| {
        let levels = view.rgb.iter().skip(colour).step_by(3);
        let (low, high) =
            levels.fold((u8::MAX, 0), |(low, high), &level| (low.min(level), high.max(level)));
        high - low < LEAST_CONTRAST
    })
}
