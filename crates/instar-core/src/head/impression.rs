//! What a head makes of an insect, and how its views are joined.

use super::Nearness;
use crate::{Views, decide::lead, evaluate::likeliest};

const SKETCH: usize = 192;
/// When a view's likeliest class leads by this much probability, another view hardly ever overturns it.
pub const CLEAR_LEAD: f32 = 0.7;

/// All that a head makes of a view, or of several views of one insect.
#[derive(Clone, Debug)]
pub struct Impression {
    /// A raw score for each class.
    pub outputs: Vec<f32>,
    pub nearness: Nearness,
    /// A raw score for each life stage.
    pub stages: Vec<f32>,
    /// A trained network's logits, `[classes, centres]`.
    pub centres: Vec<f32>,
    /// Its whitened features.
    pub look: Vec<f32>,
}

impl Impression {
    /// What an insect's views come to: the first alone if that is clear, and else their mean.
    pub(crate) fn settled(views: Views<&Self>, sharpness: f32) -> Self {
        let is_clear = views.first().lead(sharpness) >= CLEAR_LEAD;
        Self::pooled(views.iter().copied().take(if is_clear { 1 } else { 2 }))
    }

    /// How much likelier its likeliest class is than the next.
    pub(crate) fn lead(&self, sharpness: f32) -> f32 {
        lead(&self.outputs, sharpness).1
    }

    /// The mean of several views.
    pub(crate) fn pooled<'a>(views: impl Iterator<Item = &'a Self>) -> Self {
        let views: Vec<_> = views.collect();
        let mean = |part: fn(&Self) -> &Vec<f32>| {
            let at = |place| {
                views.iter().map(|view| part(view)[place]).sum::<f32>() / views.len() as f32
            };
            (0..part(views[0]).len()).map(|place: usize| at(place)).collect()
        };
        Self {
            outputs: mean(|view| &view.outputs),
            nearness: Nearness {
                likeness: mean(|view| &view.nearness.likeness),
                spacing: mean(|view| &view.nearness.spacing),
            },
            stages: mean(|view| &view.stages),
            centres: mean(|view| &view.centres),
            look: mean(|view| &view.look),
        }
    }

    /// Its look folded into a few bytes. Whitened features are nearly uncorrelated, so cosines survive.
    pub(crate) fn sketch(&self) -> Vec<i8> {
        let mut sums = [0.0; SKETCH];
        self.look.iter().enumerate().for_each(|(place, value)| sums[place % SKETCH] += value);
        let largest = sums.iter().fold(f32::MIN_POSITIVE, |most, sum| most.max(sum.abs()));
        sums.map(|sum| (127.0 * sum / largest).round() as i8).into()
    }

    pub(crate) fn logits(&self, scale: f32) -> Vec<f32> {
        self.outputs.iter().map(|output| scale * output).collect()
    }

    /// The same, with the scores of an ensemble that this namer leads.
    pub(crate) fn fused(&self, outputs: Vec<f32>) -> Self {
        Self { outputs, centres: Vec::new(), ..self.clone() }
    }

    /// The same, as if the model had never heard of this class.
    pub(crate) fn without(mut self, class: usize) -> Self {
        (self.outputs[class], self.nearness.likeness[class]) = (f32::NEG_INFINITY, -1.0);
        self
    }

    /// Which of a class's centres scored highest; `None` unless it has several.
    pub(crate) fn centre_of(&self, class: usize) -> Option<usize> {
        let count = Some(self.centres.len() / self.outputs.len()).filter(|&count| count > 1)?;
        Some(likeliest(&self.centres[class * count..][..count])[0])
    }
}
