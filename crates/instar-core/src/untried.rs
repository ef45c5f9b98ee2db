//! How a namer is calibrated once its head is fitted.

use std::collections::HashSet;

use anyhow::Result;
use instar_data::class_key;
use rayon::prelude::*;

use crate::{
    Calibration, Card, Encoder, Framing, Head, Lesson, Namer, Progress, Unit,
    decide::{Kinship, Sitting, sharpness},
    evaluate::{Share, likeliest},
    head::{Examples, Impression, Seen, StageHead},
    lessons::Origin,
};

/// With fewer validation insects, the training photos are cross-validated too.
const ENOUGH_VALIDATION: usize = 200;
/// This many validation insects are kept, to calibrate again after more teaching.
const VALIDATION_KEPT: usize = 1024;
/// With fewer classes, leaving one out gives a head that is nothing like the whole.
pub const LEAST_STRANGE_CLASSES: usize = 4;

/// A namer that is yet to be calibrated.
pub(crate) struct Untried {
    pub encoder: Encoder,
    pub head: Head,
    pub framing: Framing,
    pub card: Card,
}

impl Untried {
    /// Settles its framing, stages and calibration on what it makes of photos that it was not taught.
    pub fn calibrated(
        self,
        val: &[Seen],
        origin: &Origin,
        progress: &dyn Progress,
    ) -> Result<Namer> {
        progress.begin("calibrating", Unit::Steps, 0, 1);
        let [known, strangers] = self.held_out(val, origin)?;
        let Self { encoder, mut head, framing, mut card } = self;
        let (framing, sharpness) = best_framing(framing, &known);
        let sitting = |lesson: &Lesson<Impression>| {
            (Impression::settled(lesson.views.as_ref().framed(framing), sharpness), lesson.class)
        };
        let [known, strangers] =
            [known, strangers].map(|own| Vec::from_iter(own.iter().map(sitting)));
        let is_right = |(seen, truth): &Sitting| likeliest(&seen.outputs)[0] == *truth;
        card.validation = Share::of(known[..val.len()].iter().map(is_right));
        let (cross_validated, kinship) = (known.len() > val.len(), Kinship::new(&origin.classes));
        let calibration =
            Calibration::fit(&known, &strangers, sharpness, cross_validated, &kinship);
        head.stages = StageHead::fit(&head.memory, origin.stages.len())?;
        progress.end();
        if head.stages.is_none() && !origin.stages.is_empty() {
            progress.warn("too few training photos have a life stage, or all have the same, so none is learned");
        }

        let width = head.memory.examples.width();
        let features =
            |lesson: &Seen| lesson.map(|encoded| encoded[..width].to_vec()).framed(framing);
        let kept = Vec::from_iter(val.iter().take(VALIDATION_KEPT).map(features));
        let validation = Examples::new(&Vec::from_iter(&kept), width);
        Ok(Namer {
            encoder,
            head,
            calibration,
            framing,
            stages: origin.stages.clone(),
            validation,
            card,
        })
    }

    /// Insects of its classes, beginning with `val`; and insects of classes that it lacked.
    fn held_out(&self, val: &[Seen], origin: &Origin) -> Result<[Vec<Lesson<Impression>>; 2]> {
        let mut known: Vec<_> =
            val.par_iter().map(|lesson| lesson.map(|view| self.head.impression(view))).collect();
        let tuned = HashSet::<_>::from_iter(self.encoder.tuned_on.iter().map(|own| class_key(own)));
        let is_new = |class: usize| !tuned.contains(&class_key(&origin.classes[class].label));
        let mut strangers = match self.head.held_out()? {
            Some(held_out) => {
                // Copies among the training photos flatter them, so they only fill in; and not
                // at all where the backbone may have been tuned on them.
                let validated = HashSet::<_>::from_iter(val.iter().map(|lesson| lesson.class));
                let is_needed =
                    |class| val.len() < ENOUGH_VALIDATION || !validated.contains(&class);
                let has_classmates = |lesson: &Lesson<_>| origin.classes[lesson.class].photos > 1;
                let filling = held_out.as_new_photos.into_iter().filter(has_classmates);
                known.extend(
                    filling.filter(|lesson| is_needed(lesson.class) && is_new(lesson.class)),
                );
                held_out.as_strangers
            }
            None => known.clone(),
        };
        // A backbone has set the classes that it was tuned on far apart, so they are easy strangers.
        if (0..self.head.classes).filter(|&class| is_new(class)).count() >= LEAST_STRANGE_CLASSES {
            strangers.retain(|lesson| is_new(lesson.class));
        }
        strangers.retain(|_| self.head.classes >= LEAST_STRANGE_CLASSES);
        let unheard_of =
            |lesson: &Lesson<Impression>| lesson.map(|view| view.clone().without(lesson.class));
        Ok([known, strangers.iter().map(unheard_of).collect()])
    }
}

/// The framing, if that is open, and the sharpness with the least log loss, which tells them apart
/// more steadily than accuracy does.
fn best_framing(asked: Framing, known: &[Lesson<Impression>]) -> (Framing, f32) {
    // A tie goes to one view.
    let choices = match asked {
        Framing::Auto if known.is_empty() => vec![Framing::Both],
        Framing::Auto => vec![Framing::Whole, Framing::Crop, Framing::Both],
        chosen => vec![chosen],
    };
    let trials = choices.into_iter().map(|framing| {
        let outputs = known.iter().map(|lesson| {
            let views = lesson.views.as_ref().framed(framing);
            (Impression::pooled(views.iter().copied()).outputs, lesson.class)
        });
        (framing, sharpness::fit(&Vec::from_iter(outputs)))
    });
    let (framing, (sharpness, _)) =
        trials.min_by(|a, b| a.1.1.total_cmp(&b.1.1)).expect("there is a choice");
    (framing, sharpness)
}
