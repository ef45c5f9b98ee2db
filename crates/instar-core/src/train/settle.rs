//! What a new detector's validation photos decide: its thresholds, and whether it runs in int8.

use anyhow::Result;
use instar_data::LabelledPhoto;
use instar_nets::{Storage, Yolo, passes::int8::Ranges};

use super::BoxedPhoto;
use crate::{
    Detector, Failure, Model, Runtime, Taught,
    evaluate::{
        answer_all,
        boxes::{BoxScores, Marking, best_thresholds},
    },
    int8::{ENOUGH, ranges_in},
};

/// int8 may cost this much mAP50.
const MOST_LOSS: f64 = 0.005;
/// Fewer validation photos could not show so small a loss.
const LEAST_PHOTOS: usize = 100;

pub fn settle(
    Taught { model, failures, .. }: &mut Taught,
    train: &[BoxedPhoto],
    val: &[LabelledPhoto],
    runtime: &Runtime,
) -> Result<()> {
    // Thresholds steer the search, so both runs start from the same ones.
    let mut quantised = model.clone();
    let in_floats = choose_thresholds(model, val, runtime, failures)?;
    if let Some(in_floats) = in_floats.filter(|_| runtime.runs_int8() && val.len() >= LEAST_PHOTOS)
    {
        let detector = quantised.detector.as_mut().expect("it has just been trained");
        detector.int8 = ranges(detector, train, runtime)?;
        let in_bytes = choose_thresholds(&mut quantised, val, runtime, &mut Vec::new())?;
        if in_bytes.is_some_and(|own| own >= in_floats - MOST_LOSS) {
            *model = quantised;
        }
    }
    Ok(())
}

fn ranges(detector: &Detector, train: &[BoxedPhoto], runtime: &Runtime) -> Result<Ranges> {
    let sample = Vec::from_iter(train.iter().step_by(train.len().div_ceil(ENOUGH)));
    let graph = detector.graph(detector.size, detector.size, runtime)?;
    let ranges =
        ranges_in(&graph, &sample, runtime, |photo| photo.stretched(detector.size as u32))?;
    let inner = ranges.into_iter().filter(|(layer, _)| !Yolo::is_outermost(layer));
    Ok(inner.map(|(layer, range)| (layer, range.rounded(Storage::Half))).collect())
}

/// Runs the detector over the photos as `identify` will, tiles and all, and returns its mAP50.
fn choose_thresholds(
    model: &mut Model,
    val: &[LabelledPhoto],
    runtime: &Runtime,
    failures: &mut Vec<Failure>,
) -> Result<Option<f64>> {
    let (stage, photos) = ("choosing a threshold", Vec::from_iter(val));
    let answers = answer_all(stage, model, &Default::default(), photos, runtime, failures)?;
    let markings = Vec::from_iter(answers.into_iter().map(|(photo, _, answer)| Marking {
        truths: photo.label.boxes().unwrap_or_default().into(),
        guesses: answer.guesses,
    }));
    let Some((detector, thresholds)) = model.detector.as_mut().zip(best_thresholds(&markings))
    else {
        return Ok(None);
    };
    detector.thresholds = thresholds;
    Ok(detector.card.box_validation.insert(BoxScores::new(&markings, thresholds)).map50)
}
