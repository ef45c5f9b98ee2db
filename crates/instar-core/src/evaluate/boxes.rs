//! Scores of a detector. Average precision is COCO's, with no cap on the boxes of a photo.

use instar_data::{LabelledBox, Rect};
use serde::{Deserialize, Serialize};

use super::Share;
use crate::detect::Thresholds;

/// The overlap at which a box has found its insect, where only one is asked for.
const USUAL_OVERLAP: f64 = 0.5;

/// The boxes that a photo should get, and those that it got.
#[derive(Clone, Debug, Default)]
pub struct Marking {
    /// The insects.
    pub truths: Vec<LabelledBox>,
    /// Likeliest first.
    pub guesses: Vec<Guess>,
}

/// A box that a detector drew.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Guess {
    pub rect: Rect,
    pub score: f32,
    pub class: usize,
}

/// How well insects are found, whatever they are called. A box is right at an IoU of 0.5.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoxScores {
    /// How many photos were scored.
    pub photos: usize,
    /// How many insects they hold.
    pub insects: usize,
    /// How many were reported.
    pub reported: usize,
    /// Average precision; `None`, like the next four, if there are no insects.
    pub map50: Option<f64>,
    /// Its mean over IoUs from 0.5 to 0.95.
    pub map50_95: Option<f64>,
    /// The share of the insects that were reported.
    pub recall: Option<f64>,
    /// The share of the reports that are insects.
    pub precision: Option<f64>,
    /// How far the photos' counts are off, summed, as a share of the insects.
    pub count_error: Option<f64>,
    /// The share of the photos with no insect in which one was reported.
    pub false_alarms: Option<Share>,
}

/// What a guess turned out to be.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// The insect at this place.
    Found(usize),
    Wrong,
    /// A crowd or a difficult insect, which counts neither way.
    Excused,
}

impl Marking {
    /// The same, with every insect and guess of one class.
    pub fn as_one_class(&self) -> Self {
        Self {
            truths: self.truths.iter().map(|&truth| LabelledBox { class: 0, ..truth }).collect(),
            guesses: self.guesses.iter().map(|&guess| Guess { class: 0, ..guess }).collect(),
        }
    }

    /// The insects that a detector is blamed for missing.
    pub fn insects(&self) -> impl Iterator<Item = &LabelledBox> {
        self.truths.iter().filter(|truth| !is_excused(truth))
    }

    fn threshold(&self, thresholds: Thresholds) -> f32 {
        thresholds.among(self.guesses.iter().map(|guess| guess.score))
    }

    /// The insects that were found by a box that is reported, each with that box.
    pub fn pairs(&self, thresholds: Thresholds) -> Vec<(LabelledBox, Guess)> {
        let threshold = self.threshold(thresholds);
        let marks = self.as_one_class().marks(USUAL_OVERLAP).into_iter().zip(&self.guesses);
        let pair = |(mark, guess): (Mark, &Guess)| match mark {
            Mark::Found(place) if guess.score >= threshold => Some((self.truths[place], *guess)),
            _ => None,
        };
        marks.filter_map(pair).collect()
    }

    /// Each guess in turn takes the free insect of its class that it overlaps most.
    fn marks(&self, least_overlap: f64) -> Vec<Mark> {
        let mut taken = vec![false; self.truths.len()];
        let mark = |guess: &Guess| {
            let overlap = |truth: &LabelledBox| {
                if truth.crowd {
                    guess.rect.share_in(&truth.rect)
                } else {
                    guess.rect.iou(&truth.rect)
                }
            };
            let free = self.truths.iter().enumerate().filter(|&(place, truth)| {
                !taken[place]
                    && truth.class == guess.class
                    && f64::from(overlap(truth)) >= least_overlap
            });
            let best = free.max_by(|(_, a), (_, b)| {
                is_excused(b).cmp(&is_excused(a)).then(overlap(a).total_cmp(&overlap(b)))
            });
            let Some((place, truth)) = best else { return Mark::Wrong };
            taken[place] = !truth.crowd;
            if is_excused(truth) { Mark::Excused } else { Mark::Found(place) }
        };
        self.guesses.iter().map(mark).collect()
    }
}

fn is_excused(truth: &LabelledBox) -> bool {
    truth.crowd || truth.difficult
}

impl BoxScores {
    /// Boxes that score under the threshold count only towards average precision.
    pub fn new(photos: &[Marking], thresholds: Thresholds) -> Self {
        let photos: Vec<_> = photos.iter().map(Marking::as_one_class).collect();
        let (mut insects, mut reported, mut right, mut miscounted) = (0, 0, 0, 0);
        let mut alarms = Vec::new();
        for photo in &photos {
            let threshold = photo.threshold(thresholds);
            let marks = photo.marks(USUAL_OVERLAP).into_iter().zip(&photo.guesses);
            let marks: Vec<_> = marks
                .filter(|&(mark, guess)| guess.score >= threshold && mark != Mark::Excused)
                .collect();
            insects += photo.insects().count();
            reported += marks.len();
            right += marks.iter().filter(|(mark, _)| *mark != Mark::Wrong).count();
            miscounted += marks.len().abs_diff(photo.insects().count());
            alarms.extend(photo.truths.is_empty().then_some(!marks.is_empty()));
        }
        let share =
            |part: usize, whole: usize| (insects > 0).then(|| part as f64 / whole.max(1) as f64);
        Self {
            photos: photos.len(),
            insects,
            reported,
            map50: mean_average_precision(&photos, USUAL_OVERLAP),
            map50_95: strict_mean_average_precision(&photos),
            recall: share(right, insects),
            precision: share(right, reported),
            count_error: share(miscounted, insects),
            false_alarms: Share::of(alarms),
        }
    }
}

/// mAP50-95.
pub fn strict_mean_average_precision(photos: &[Marking]) -> Option<f64> {
    let overlaps = (10..20).map(|twentieths| f64::from(twentieths) / 20.0);
    overlaps.map(|overlap| Some(mean_average_precision(photos, overlap)? / 10.0)).sum()
}

/// The mean over the classes that have insects, of precision at 101 levels of recall.
pub fn mean_average_precision(photos: &[Marking], least_overlap: f64) -> Option<f64> {
    let mut insects = std::collections::BTreeMap::new();
    for insect in photos.iter().flat_map(Marking::insects) {
        *insects.entry(insect.class).or_insert(0) += 1;
    }
    let ranked = ranked(photos, least_overlap);
    let average = |(&class, &insects): (&usize, &usize)| {
        let own = ranked.iter().filter(|(guess, _)| guess.class == class).zip(1_u32..);
        // The precision on finding each insect, raised to the best that comes later.
        let hits = own.filter(|((_, is_right), _)| *is_right).zip(1_u32..);
        let mut precisions: Vec<f64> =
            hits.map(|((_, guesses), right)| f64::from(right) / f64::from(guesses)).collect();
        (1..precisions.len())
            .rev()
            .for_each(|at| precisions[at - 1] = precisions[at - 1].max(precisions[at]));
        let recalls: Vec<f64> =
            (1..=precisions.len()).map(|right| right as f64 / insects as f64).collect();
        // The levels are rounded as pycocotools rounds them.
        let at_recall = |percent: u8| {
            precisions.get(recalls.partition_point(|&own| own < f64::from(percent) * 0.01))
        };
        (0..=100).map(|percent| at_recall(percent).unwrap_or(&0.0)).sum::<f64>() / 101.0
    };
    (!insects.is_empty()).then(|| insects.iter().map(average).sum::<f64>() / insects.len() as f64)
}

/// The thresholds with the best F1 among those at which few insect-free photos get an insect.
pub fn best_thresholds(photos: &[Marking]) -> Option<Thresholds> {
    const MOST_FALSE_ALARMS: f64 = 0.03;
    const NEARLY: f64 = 0.01;
    let photos: Vec<_> = photos.iter().map(Marking::as_one_class).collect();
    let empty = photos.iter().filter(|photo| photo.truths.is_empty());
    let mut alarms: Vec<f32> =
        empty.map(|photo| photo.guesses.first().map_or(0.0, |g| g.score)).collect();
    alarms.sort_by(|a, b| b.total_cmp(a));
    let too_many = alarms.get((MOST_FALSE_ALARMS * alarms.len() as f64) as usize).unwrap_or(&0.0);

    let insects = photos.iter().flat_map(Marking::insects).count();
    let marks = Vec::from_iter(photos.iter().map(|photo| photo.marks(USUAL_OVERLAP)));
    let f1 = |thresholds: &Thresholds| {
        let reported = photos.iter().zip(&marks).flat_map(|(photo, marks)| {
            let least = photo.threshold(*thresholds);
            &marks[..photo.guesses.partition_point(|guess| guess.score >= least)]
        });
        let counted = Vec::from_iter(reported.filter(|&&mark| mark != Mark::Excused));
        2.0 * counted.iter().filter(|&&&mark| mark != Mark::Wrong).count() as f64
            / (counted.len() + insects) as f64
    };
    let steps = || (5..=80_u8).map(|percent| f32::from(percent) / 100.0);
    // One stubborn false alarm must not blind the detector, so a half is always allowed.
    let allowed = steps().rev().filter(|own| *own > too_many.min(0.499));
    let plain = allowed.map(|usual| Thresholds { usual, in_a_crowd: None });
    let plain = plain.max_by(|a, b| f1(a).total_cmp(&f1(b))).filter(|_| insects > 0)?;

    // Counts run low in crowds, and that hides an outbreak, so the lowest that is nearly best wins.
    let lower = steps().filter(|own| *own < plain.usual);
    let lower = Vec::from_iter(lower.map(|own| Thresholds { in_a_crowd: Some(own), ..plain }));
    let best = lower.iter().map(f1).fold(0.0, f64::max);
    let helps = |own: &Thresholds| f1(own) > f1(&plain) && f1(own) >= best - NEARLY;
    Some(lower.into_iter().find(helps).unwrap_or(plain))
}

/// Every guess that counts, likeliest first, and whether it is right.
fn ranked(photos: &[Marking], least_overlap: f64) -> Vec<(Guess, bool)> {
    let marked =
        photos.iter().flat_map(|photo| photo.guesses.iter().zip(photo.marks(least_overlap)));
    let mut ranked: Vec<_> = marked
        .filter(|(_, mark)| *mark != Mark::Excused)
        .map(|(&guess, mark)| (guess, mark != Mark::Wrong))
        .collect();
    ranked.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
    ranked
}
