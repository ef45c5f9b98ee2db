//! Choosing a rule by cross-validation, since a rule with many weights fits a small set too well.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Ballot, Fusion, Rule};
use crate::{
    decide::softmax,
    evaluate::{Share, likeliest},
    reading::short_hash,
};

const FOLDS: usize = 5;

/// How a rule did on validation insects that it was not fitted on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Tried {
    pub rule: Rule,
    pub accuracy: Option<Share>,
    pub log_loss: f64,
}

/// The best of some rules.
pub struct Choice {
    /// Fitted on all the ballots.
    pub fusion: Fusion,
    /// Its logits for each ballot, when fitted on the other folds.
    pub held_out: Vec<Vec<f32>>,
    /// Every rule, the best first.
    pub tried: Vec<Tried>,
}

impl Choice {
    /// [`Self::new`] for one ballot a photo, in any order.
    pub fn shuffled(rule: Option<Rule>, ballots: Vec<Ballot>) -> Result<Self> {
        let mut placed = Vec::from_iter((0_u64..).zip(ballots));
        placed.sort_by_cached_key(|(place, _)| short_hash(&place.to_le_bytes()));
        Self::new(rule, &Vec::from_iter(placed.into_iter().map(|(_, ballot)| ballot)))
    }

    /// With no rule, the best by log loss, which tells them apart more steadily than accuracy does.
    /// Folds are runs of the ballots, so those should be in random order, with a photo's together.
    pub fn new(rule: Option<Rule>, ballots: &[Ballot]) -> Result<Self> {
        ensure!(
            ballots.len() >= FOLDS,
            "an ensemble needs at least {FOLDS} validation insects of its classes"
        );
        let mut trials = Vec::new();
        for &rule in rule.as_ref().map_or(&Rule::ALL[..], std::slice::from_ref) {
            let held_out = cross_validated(rule, ballots)?;
            let pairs = || held_out.iter().zip(ballots.iter().map(|own| own.truth));
            let surprise = |(logits, truth): (&Vec<f32>, usize)| {
                -f64::from(softmax(logits, 1.0)[truth].max(1e-6)).ln()
            };
            let tried = Tried {
                rule,
                accuracy: Share::of(pairs().map(|(logits, truth)| likeliest(logits)[0] == truth)),
                log_loss: pairs().map(surprise).sum::<f64>() / ballots.len() as f64,
            };
            trials.push((tried, held_out));
        }
        trials.sort_by(|a, b| a.0.log_loss.total_cmp(&b.0.log_loss));
        let chosen = best(&Vec::from_iter(trials.iter().map(|(tried, _)| tried)));
        trials[..=chosen].rotate_right(1);
        let (tried, mut held_out): (Vec<_>, Vec<_>) = trials.into_iter().unzip();
        let fusion = Fusion::fit(tried[0].rule, &Vec::from_iter(ballots))?;
        Ok(Self { fusion, held_out: held_out.swap_remove(0), tried })
    }
}

/// The first, of rules in order of log loss. A meta-classifier can lower that by learning the classes'
/// shares while it names fewer insects right, so it must also be as accurate as the best rule with none.
fn best(tried: &[&Tried]) -> usize {
    let accuracy = |own: &Tried| own.accuracy.map(|share| share.value);
    let plain = tried.iter().find(|own| !matches!(own.rule, Rule::Paper | Rule::Shrunk));
    let least = plain.and_then(|own| accuracy(own));
    tried.iter().position(|own| accuracy(own) >= least).expect("a rule is as accurate as itself")
}

fn cross_validated(rule: Rule, ballots: &[Ballot]) -> Result<Vec<Vec<f32>>> {
    let (size, mut logits) = (ballots.len().div_ceil(FOLDS), Vec::new());
    for (start, fold) in (0..).step_by(size).zip(ballots.chunks(size)) {
        let others = ballots[..start].iter().chain(&ballots[start + fold.len()..]);
        let fusion = Fusion::fit(rule, &Vec::from_iter(others))?;
        logits.extend(fold.iter().map(|ballot| fusion.apply(&ballot.logits)));
    }
    Ok(logits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_meta_classifier_must_win_on_accuracy_too() {
        let among = |all: &[(Rule, usize)]| {
            let tried =
                |&(rule, right)| Tried { rule, accuracy: Share::new(right, 100), log_loss: 1.0 };
            best(&Vec::from_iter(&Vec::from_iter(all.iter().map(tried))))
        };
        assert_eq!(
            among(&[(Rule::Paper, 61), (Rule::Shrunk, 63), (Rule::Sum, 65), (Rule::Soft, 66)]),
            2
        );
        assert_eq!(among(&[(Rule::Paper, 61), (Rule::Shrunk, 65), (Rule::Sum, 65)]), 1);
        assert_eq!(among(&[(Rule::Paper, 61)]), 0);
    }
}
