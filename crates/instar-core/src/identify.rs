//! From a photo to its record: locate, crop, classify, decide.

use std::thread;

use anyhow::{Context, Result};
use instar_data::{Photo, Rect, Viewer, is_too_poor};

use crate::{
    Answering, Class, Model, Runtime,
    decide::{Judge, Verdict},
    detect::{Finder, Found},
    evaluate::likeliest,
    panel::Panel,
    record::{Candidate, Findings, Insect, NOT_AN_INSECT, Outcome, Record, Status},
};

const CANDIDATES: usize = 5;

/// A model that is ready to run, from any number of threads.
pub struct Identifier {
    classes: Vec<Class>,
    /// Whether each may be an answer.
    allowed: Vec<bool>,
    stages: Vec<String>,
    finder: Option<Finder>,
    panel: Option<Panel>,
    judge: Judge,
}

/// All that a model makes of a photo.
pub(crate) struct Examination<'a> {
    /// Whatever may be an insect, likeliest first.
    pub found: Vec<Found>,
    /// For as many of those as are taken for insects.
    pub insects: Vec<Verdict<'a>>,
    /// For the photo's main subject.
    pub subject: Verdict<'a>,
}

impl Identifier {
    /// Prepares the model's networks, downloading their weights if need be.
    pub fn new(model: Model, answering: &Answering, runtime: &Runtime) -> Result<Self> {
        Self::expecting(None, model, answering, runtime)
    }

    /// The same, but sooner ready for a photo of this shape.
    #[doc(hidden)]
    pub fn expecting(
        first: Option<Rect>,
        model: Model,
        answering: &Answering,
        runtime: &Runtime,
    ) -> Result<Self> {
        let allowed = answering.allowed(&model.classes)?;
        let judge = Judge::new(&model, answering.error_rate);
        let Model { classes, detector, namers, ensemble, .. } = model;
        let stages = namers.first().map(|namer| namer.stages.clone()).unwrap_or_default();
        let panel =
            || (!namers.is_empty()).then(|| Panel::new(namers, ensemble, answering.fast, runtime));
        let finder = || detector.map(|own| Finder::expecting(first, own, answering.fast, runtime));
        let (panel, finder) = thread::scope(|scope| {
            let finder = scope.spawn(finder);
            (panel(), finder.join().expect("preparing a detector does not panic"))
        });
        let (panel, finder) = (panel.transpose()?, finder.transpose()?);
        Ok(Self { classes, allowed, stages, finder, panel, judge })
    }

    /// Runs the namer once on nothing. A first run is slow, and this can overlap a search.
    #[doc(hidden)]
    pub fn warm_up(&self) {
        // Whatever fails here fails again for a photo, and is reported then.
        let _ = self.panel.as_ref().map(Panel::warm_up);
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

    /// The backbone's features of a whole picture; in an ensemble, the cheapest member's.
    pub fn embed(&self, picture: &Photo) -> Result<Vec<f32>> {
        self.panel()?.features(picture)
    }

    /// The logit of each class for a photo's main subject.
    pub fn logits(&self, photo: &Photo) -> Result<Vec<f32>> {
        self.panel()?;
        Ok(self.judge.logits(&self.examine(&mut photo.viewer())?.subject))
    }

    /// Names the insect in a box, as if it were the only one found in the photo.
    pub fn name(&self, photo: &Photo, rect: Rect) -> Result<Insect> {
        let (_, subject) = self.panel()?.look(&mut photo.viewer(), &[rect])?;
        let verdict = self.judge.verdicts(&[subject]).remove(0).limited_to(&self.allowed);
        Ok(Insect { rect: Some(rect), ..self.insect(None, &verdict) })
    }

    /// A square grid of how much each part of a picture speaks for its likeliest class, from 0 to 1.
    /// It needs no gradients: the parts are hidden in turn.
    pub fn evidence(&self, picture: &Photo) -> Result<Vec<f32>> {
        self.panel()?.evidence(picture)
    }

    fn panel(&self) -> Result<&Panel> {
        self.panel.as_ref().context("the model is only a detector")
    }

    pub(crate) fn examine(&self, viewer: &mut Viewer) -> Result<Examination<'_>> {
        let (mut vouched, mut asked) = (None, None);
        let mut vouches = |viewer: &mut Viewer, rect| {
            let is_new = asked.replace(rect) != Some(rect);
            let Some(panel) = self.panel.as_ref().filter(|_| is_new) else { return Ok(false) };
            let verdict = self.judge.verdicts(&panel.look(viewer, &[rect])?.0).remove(0);
            vouched = Some(verdict).filter(|own| own.is_familiar && own.answer.is_some());
            Ok(vouched.is_some())
        };
        let found = self.finder.as_ref().map(|own| own.find_with(viewer, &mut vouches));
        let mut found = found.transpose()?.unwrap_or_default();
        let count = self.finder.as_ref().map_or(0, |own| own.detector.insects_among(&found).len());
        let (insects, subject): (Vec<_>, _) = match (&self.panel, vouched) {
            (_, Some(verdict)) if count == 1 => (vec![verdict.clone()], verdict),
            (Some(panel), _) => {
                let boxes = Vec::from_iter(found[..count].iter().map(|found| found.rect));
                let (insects, subject) = panel.look(viewer, &boxes)?;
                (self.judge.verdicts(&insects), self.judge.verdicts(&[subject]).remove(0))
            }
            (None, _) => {
                let own = |found: &Found| self.judge.as_scored(found.class_scores.clone());
                let nothing = || self.judge.as_scored(vec![0.0; self.classes.len()]);
                (found[..count].iter().map(own).collect(), found.first().map_or_else(nothing, own))
            }
        };
        let mut insects =
            Vec::from_iter(insects.into_iter().map(|verdict| verdict.limited_to(&self.allowed)));
        let mut is_debris = insects.iter().map(|verdict| self.is_debris(verdict));
        found.retain(|_| is_debris.next() != Some(true));
        insects.retain(|verdict| !self.is_debris(verdict));
        Ok(Examination { found, insects, subject: subject.limited_to(&self.allowed) })
    }

    fn is_debris(&self, verdict: &Verdict) -> bool {
        verdict.answer.is_some() && self.classes[verdict.class].label == NOT_AN_INSECT
    }

    fn findings(&self, photo: &Photo) -> Result<Findings> {
        let mut viewer = photo.viewer();
        let Examination { found, insects, subject } = self.examine(&mut viewer)?;
        let insects = found.iter().zip(&insects);
        let mut insects: Vec<_> =
            insects.map(|(found, verdict)| self.insect(Some(found), verdict)).collect();
        let outcome = if !insects.is_empty() {
            Outcome::Insects
        } else if is_too_poor(&mut viewer)? {
            Outcome::PoorPhoto
        } else if self.finder.is_some() || self.is_debris(&subject) {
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

    fn insect(&self, found: Option<&Found>, verdict: &Verdict) -> Insect {
        let unknown = Insect {
            rect: found.map(|found| <[f32; 4]>::from(found.rect).map(f32::round).into()),
            box_score: found.map(|found| rounded(found.score)),
            stage: verdict.stage.map(|stage| self.stages[stage].clone()),
            unfamiliar: !verdict.is_familiar,
            candidates: self.candidates(verdict),
            look: verdict.look.clone(),
            ..Insect::default()
        };
        let Some(answer) = verdict.answer else { return unknown };
        let named = Insect { rank: answer.rank, score: rounded(verdict.score), ..unknown };
        let Class { label, taxon, .. } = &self.classes[verdict.class];
        match (&answer.group, taxon) {
            (Some(group), _) => {
                let name = Some(group.clone());
                Insect {
                    label: name.clone(),
                    scientific_name: name,
                    taxon_rank: answer.rank.of_group(),
                    ..named
                }
            }
            (None, Some(taxon)) => Insect {
                label: Some(label.clone()),
                scientific_name: taxon.scientific_name.clone(),
                taxon_rank: taxon.rank,
                role: taxon.role,
                ..named
            },
            (None, None) => Insect { label: Some(label.clone()), ..named },
        }
    }

    fn candidates(&self, Verdict { probabilities, .. }: &Verdict) -> Vec<Candidate> {
        let candidate = |class: usize| Candidate {
            label: self.classes[class].label.clone(),
            score: rounded(probabilities[class]),
        };
        let allowed = likeliest(probabilities).into_iter().filter(|&class| self.allowed[class]);
        allowed.take(CANDIDATES).map(candidate).collect()
    }
}

fn rounded(score: f32) -> f32 {
    (score * 1e4).round() / 1e4
}
