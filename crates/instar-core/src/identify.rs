//! From a photo to its record: locate, crop, classify.

use anyhow::Result;
use instar_data::{Photo, Rect, Viewer, is_too_poor};

use crate::{
    Class, Framing, Head, Model, Runtime, Views,
    detect::{Finder, Found, crop_of},
    encoder::LoadedEncoder,
    evaluate::likeliest,
    namer::pooled,
    parallel::map_all,
    record::{Candidate, Findings, Insect, Outcome, Rank, Record, Status},
};

const CANDIDATES: usize = 5;

/// A model that is ready to run, from any number of threads.
pub struct Identifier {
    classes: Vec<Class>,
    finder: Option<Finder>,
    namer: Option<LoadedNamer>,
    threads: usize,
}

struct LoadedNamer {
    encoder: LoadedEncoder,
    head: Head,
    framing: Framing,
}

/// All that a model makes of a photo.
pub(crate) struct Examination {
    /// Whatever may be an insect, likeliest first.
    pub found: Vec<Found>,
    /// The probability of each class, for as many of those as are taken for insects.
    pub insects: Vec<Vec<f32>>,
    /// The same for the photo's main subject.
    pub subject: Vec<f32>,
}

impl Identifier {
    /// Prepares the model's networks, downloading their weights if need be.
    pub fn new(model: Model, runtime: &Runtime) -> Result<Self> {
        let namer = model.namer.map(|namer| {
            let encoder = namer.encoder.load(runtime)?;
            anyhow::Ok(LoadedNamer { encoder, head: namer.head, framing: namer.framing })
        });
        Ok(Self {
            classes: model.classes,
            namer: namer.transpose()?,
            finder: model.detector.map(|detector| Finder::new(detector, runtime)).transpose()?,
            threads: runtime.threads,
        })
    }

    /// The record of one photo, or of the failure to open it.
    pub fn identify(&self, file: String, photo: Result<&Photo, &anyhow::Error>) -> Record {
        let status = match photo.map(|photo| self.findings(photo)) {
            Ok(Ok(findings)) => Status::Ok(findings),
            Ok(Err(error)) => Status::Failed { error: format!("{error:#}") },
            Err(error) => Status::Failed { error: format!("{error:#}") },
        };
        Record { file, status }
    }

    pub(crate) fn examine(&self, viewer: &mut Viewer) -> Result<Examination> {
        let (found, count) = match &self.finder {
            Some(finder) => {
                let found = finder.find(viewer)?;
                let count = found.partition_point(|found| finder.detector.accepts(found));
                (found, count)
            }
            None => (Vec::new(), 0),
        };
        let Some(namer) = &self.namer else {
            let insects = found[..count].iter().map(|found| found.class_scores.clone()).collect();
            let nothing = || vec![0.0; self.classes.len()];
            let subject = found.first().map_or_else(nothing, |found| found.class_scores.clone());
            return Ok(Examination { found, insects, subject });
        };
        let boxes: Vec<Rect> = found[..count].iter().map(|found| found.rect).collect();
        let (insects, subject) = namer.name(viewer, &boxes, self.threads)?;
        Ok(Examination { found, insects, subject })
    }

    fn findings(&self, photo: &Photo) -> Result<Findings> {
        let mut viewer = photo.viewer();
        let Examination { found, insects, subject } = self.examine(&mut viewer)?;
        let insects = found.iter().zip(&insects);
        let mut insects: Vec<_> =
            insects.map(|(found, named)| self.insect(Some(found), named)).collect();
        let outcome = if !insects.is_empty() {
            Outcome::Insects
        } else if is_too_poor(&mut viewer)? {
            Outcome::PoorPhoto
        } else if self.finder.is_some() {
            Outcome::NoneFound
        } else {
            insects.push(self.insect(None, &subject));
            Outcome::Insects
        };
        let capture = photo.capture();
        Ok(Findings {
            outcome,
            width: photo.width(),
            height: photo.height(),
            taken_at: capture.taken_at,
            latitude: capture.latitude,
            longitude: capture.longitude,
            candidates: self.candidates(&subject),
            insects,
        })
    }

    fn insect(&self, found: Option<&Found>, probabilities: &[f32]) -> Insect {
        let candidates = self.candidates(probabilities);
        let Candidate { label, score } = candidates[0].clone();
        Insect {
            rect: found.map(|found| <[f32; 4]>::from(found.rect).map(f32::round).into()),
            box_score: found.map(|found| rounded(found.score)),
            label,
            rank: Rank::Class,
            score,
            candidates,
        }
    }

    fn candidates(&self, probabilities: &[f32]) -> Vec<Candidate> {
        let candidate = |class: usize| Candidate {
            label: self.classes[class].label.clone(),
            score: rounded(probabilities[class]),
        };
        likeliest(probabilities).into_iter().take(CANDIDATES).map(candidate).collect()
    }
}

impl LoadedNamer {
    /// The probabilities for each insect, and for the photo's main subject, which is the first.
    fn name(
        &self,
        viewer: &mut Viewer,
        insects: &[Rect],
        threads: usize,
    ) -> Result<(Vec<Vec<f32>>, Vec<f32>)> {
        let subject = Views::of_subject(insects, viewer.photo.whole()).framed(self.framing);
        // The whole photo can speak for an insect only if that one is alone in it.
        let crowd = if insects.len() > 1 { insects } else { &[] };
        let mut regions: Vec<Rect> = crowd.iter().copied().map(crop_of).collect();
        let places = subject.map(|region| {
            regions.iter().position(|other| other == region).unwrap_or_else(|| {
                regions.push(*region);
                regions.len() - 1
            })
        });
        let views = self.encoder.views(viewer, &regions)?;
        let outputs = map_all(threads.min(crowd.len() / 4), views, |view| {
            Ok(self.head.outputs(&self.encoder.encode(&view)?))
        })?;
        let subject = self.head.softmax(&pooled(places.iter().map(|&place| &outputs[place])));
        let insects = match insects {
            [_] => vec![subject.clone()],
            _ => outputs[..crowd.len()].iter().map(|outputs| self.head.softmax(outputs)).collect(),
        };
        Ok((insects, subject))
    }
}

fn rounded(score: f32) -> f32 {
    (score * 1e4).round() / 1e4
}
