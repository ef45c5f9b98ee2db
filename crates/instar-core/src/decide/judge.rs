//! Holds a namer's answers to an error rate.

use super::{Calibration, Kinship, Rung, calibration::RANKS, thresholds::thresholds};
use crate::{
    Model,
    evaluate::likeliest,
    head::{Impression, StageHead, StageScale},
    record::Rank,
};

/// An unfamiliar insect is held to this share of the error rate.
const CAUTION: f32 = 0.2;
/// An ensemble cannot forget a class, only pass over it, so real strangers fool it more often than
/// those of its trials do.
const ENSEMBLES_FLATTERY: f32 = 2.5;
/// A photo of this many insects is unfamiliar as a whole if over these shares of them are
/// unfamiliar, which is three times the usual share, or get no answer.
const CROWD: usize = 8;
const MOST_UNFAMILIAR: f32 = 0.06;
const MOST_UNKNOWN: f32 = 0.4;

/// Decides what is said of each insect.
pub struct Judge {
    kinship: Kinship,
    /// A model that is only a detector has none.
    calibration: Option<Calibration>,
    /// Widened to the families of its classes, whose stages look alike.
    stages: Option<StageScale>,
    /// For familiar insects, and for the rest.
    standards: [Standard; 2],
}

struct Standard {
    rate: f32,
    /// `None` where there are too few trials to set one.
    thresholds: [Option<f32>; RANKS],
}

/// What is said of an insect.
#[derive(Clone, Debug)]
pub struct Verdict<'a> {
    /// Of each class.
    pub probabilities: Vec<f32>,
    /// The raw scores that those came from.
    pub outputs: Vec<f32>,
    /// The likeliest.
    pub class: usize,
    /// The narrowest answer that is safe.
    pub answer: Option<&'a Rung>,
    /// Its probability.
    pub score: f32,
    pub is_familiar: bool,
    pub stage: Option<usize>,
    /// The centre of that class which won, in a network that has several.
    pub centre: Option<usize>,
    pub look: Vec<i8>,
}

impl Judge {
    pub fn new(model: &Model, rate: f32) -> Self {
        let (calibration, namer) = (model.calibration().cloned(), model.namers.first());
        let trials =
            calibration.as_ref().filter(|own| own.can_promise()).map_or(&[][..], |own| &own.trials);
        let flattery = if model.ensemble.is_some() { ENSEMBLES_FLATTERY } else { 1.0 };
        let cautious = if rate < 1.0 { CAUTION * rate } else { rate };
        let kinship = Kinship::new(&model.classes);
        let stages = namer.and_then(|namer| namer.head.stages.as_ref()).map(
            |StageHead { scale, .. }| {
                let ladders = scale
                    .classes
                    .iter()
                    .filter(|&&own| own < model.classes.len())
                    .flat_map(|&own| kinship.ladder(own));
                let relatives = ladders
                    .filter(|rung| rung.rank != Rank::Order)
                    .flat_map(|rung| rung.members.clone());
                StageScale { classes: relatives.collect(), ..*scale }
            },
        );
        Self {
            kinship,
            stages,
            standards: [rate, cautious]
                .map(|rate| Standard { rate, thresholds: thresholds(trials, rate, flattery) }),
            calibration,
        }
    }

    /// For the insects of one photo.
    pub fn verdicts(&self, insects: &[Impression]) -> Vec<Verdict<'_>> {
        let calibration = self.calibration.as_ref().expect("only a namer has impressions");
        let verdict = |insect, is_usual: bool| {
            self.verdict(calibration, insect, is_usual && calibration.is_familiar(insect))
        };
        let verdicts = Vec::from_iter(insects.iter().map(|insect| verdict(insect, true)));
        // Among so many strangers, the few that pass for known are mostly strangers too.
        let is_over = |most: f32, holds: fn(&&Verdict) -> bool| {
            verdicts.iter().filter(holds).count() as f32 > (most * insects.len() as f32).max(1.0)
        };
        let is_strange = is_over(MOST_UNFAMILIAR, |own| !own.is_familiar)
            || is_over(MOST_UNKNOWN, |own| own.answer.is_none());
        if insects.len() >= CROWD && is_strange {
            return insects.iter().map(|insect| verdict(insect, false)).collect();
        }
        verdicts
    }

    /// What a namer's verdict came from, on the scale of a softmax.
    pub fn logits(&self, verdict: &Verdict) -> Vec<f32> {
        let sharpness = self.calibration.as_ref().map_or(1.0, |own| own.sharpness);
        verdict.outputs.iter().map(|output| sharpness * output).collect()
    }

    /// A detector's likeliest class, which is taken as it is.
    pub fn as_scored(&self, probabilities: Vec<f32>) -> Verdict<'_> {
        let class = likeliest(&probabilities)[0];
        let (answer, score) = (self.kinship.ladder(class).first(), probabilities[class]);
        Verdict {
            outputs: Vec::new(),
            probabilities,
            class,
            answer,
            score,
            is_familiar: true,
            stage: None,
            centre: None,
            look: Vec::new(),
        }
    }

    fn verdict(
        &self,
        calibration: &Calibration,
        impression: &Impression,
        is_familiar: bool,
    ) -> Verdict<'_> {
        let plain = self.as_scored(calibration.probabilities(impression));
        let Standard { rate, thresholds } = &self.standards[usize::from(!is_familiar)];
        let is_safe = |rung: &&Rung| {
            let support = rung.support(&plain.probabilities);
            match thresholds[rung.rank as usize] {
                _ if *rate >= 1.0 => true,
                Some(least) => support >= 0.5 && calibration.chance(impression, rung) >= least,
                // Answers that range from this score to 1 would keep to the rate, if it were true.
                None => is_familiar && support >= 1.0 - 2.0 * rate,
            }
        };
        let answer = self.kinship.ladder(plain.class).iter().find(is_safe);
        let stages = self.stages.as_ref().filter(|_| is_familiar);
        Verdict {
            outputs: impression.outputs.clone(),
            answer,
            score: answer.map_or(0.0, |rung| rung.support(&plain.probabilities)),
            is_familiar,
            stage: stages.and_then(|scale| scale.stage(&impression.stages, plain.class, *rate)),
            centre: impression.centre_of(plain.class),
            look: impression.sketch(),
            ..plain
        }
    }
}

impl Verdict<'_> {
    /// An insect that is likeliest of another class is unknown, and not its nearest among these.
    pub fn limited_to(self, allowed: &[bool]) -> Self {
        if allowed[self.class] { self } else { Self { answer: None, score: 0.0, ..self } }
    }
}
