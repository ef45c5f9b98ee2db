//! From a few clues to the chance that an answer is right.

use faer::{Col, Mat, Side, linalg::solvers::Solve};
use serde::{Deserialize, Serialize};

/// What is known of an answer. The first is the log odds that the softmax gives it.
pub type Clues = [f32; 5];

/// Draws each standardised weight towards none, so that a few photos change the softmax little.
const PENALTY: f64 = 2.0;
const STEPS: usize = 50;

/// Logistic regression that starts from the first clue. Its default trusts that one as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Logistic {
    weights: Clues,
    bias: f32,
}

impl Logistic {
    /// Fits answers and whether each was right.
    pub fn fit(answers: &[(Clues, bool)]) -> Self {
        let (count, width) = (answers.len(), Clues::default().len());
        let mean = |value: &dyn Fn(&Clues) -> f64| {
            answers.iter().map(|(clues, _)| value(clues)).sum::<f64>() / count.max(1) as f64
        };
        let scales = Vec::from_iter((0..width).map(|at| {
            let centre = mean(&|clues| clues[at].into());
            (centre, mean(&|clues| (f64::from(clues[at]) - centre).powi(2)).sqrt().max(1e-3))
        }));
        let inputs = Mat::from_fn(count, width + 1, |row, at| {
            scales
                .get(at)
                .map_or(1.0, |(centre, spread)| (f64::from(answers[row].0[at]) - centre) / spread)
        });
        let mut weights = Col::<f64>::zeros(width + 1);
        for _ in 0..STEPS {
            let sums = &inputs * &weights;
            let chances =
                Col::from_fn(count, |row| sigmoid(sums[row] + f64::from(answers[row].0[0])));
            let errors = Col::from_fn(count, |row| chances[row] - f64::from(answers[row].1));
            let slopes = Col::from_fn(count, |row| chances[row] * (1.0 - chances[row]));
            let curvature = inputs.transpose() * slopes.as_diagonal() * &inputs
                + PENALTY * Mat::<f64>::identity(width + 1, width + 1);
            let gradient = inputs.transpose() * errors + PENALTY * &weights;
            let step =
                curvature.llt(Side::Lower).expect("the penalty keeps it definite").solve(gradient);
            // Newton's method overshoots where the softmax is sure and wrong.
            weights -= &step / step.norm_l2().max(1.0);
        }
        let own: [f64; 5] = std::array::from_fn(|at| weights[at] / scales[at].1);
        let shift: f64 = own.iter().zip(&scales).map(|(weight, (centre, _))| weight * centre).sum();
        Self { weights: own.map(|weight| weight as f32), bias: (weights[width] - shift) as f32 }
    }

    /// The chance that an answer is right.
    pub fn chance(&self, clues: &Clues) -> f32 {
        let sum: f32 = self.weights.iter().zip(clues).map(|(weight, clue)| weight * clue).sum();
        sigmoid((clues[0] + sum + self.bias).into()) as f32
    }
}

fn sigmoid(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn many_answers_give_the_true_odds_and_none_leave_the_softmax() {
        let truth = Logistic { weights: [-0.6, 0.0, 4.0, -3.0, 0.0], bias: -1.0 };
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let answers = Vec::from_iter((0..20_000).map(|_| {
            let clues = [12.0, 9.0, 1.0, 1.0, 0.0].map(|most| most * random.random::<f32>());
            (clues, random.random::<f32>() < truth.chance(&clues))
        }));
        let fitted = Logistic::fit(&answers);
        assert!(
            answers
                .iter()
                .all(|(clues, _)| (fitted.chance(clues) - truth.chance(clues)).abs() < 0.05)
        );
        assert_eq!(Logistic::fit(&[]), Logistic::default());
    }
}
