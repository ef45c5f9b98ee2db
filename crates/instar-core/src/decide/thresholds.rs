//! The least chance that an answer needs at each rank, for a given error rate.

use super::calibration::{RANKS, Trial};

/// The share of strangers that may get a wrong answer at each rank, in units of the error rate.
const STRANGERS_MISNAMED: [f32; RANKS] = [1.4, 0.3, 0.3, 0.3];

/// Each is the lowest at which the trials that come that far keep to the rate. It is `None` for a
/// rank that no trial has an answer at. Each stranger that is misnamed counts `flattery` times.
pub fn thresholds(trials: &[Trial], rate: f32, flattery: f32) -> [Option<f32>; RANKS] {
    let strangers = trials.iter().filter(|trial| trial.is_stranger).count();
    let mut unanswered = Vec::from_iter(trials);
    std::array::from_fn(|rank| {
        trials.iter().find_map(|trial| trial.answers[rank])?;
        let answers =
            unanswered.iter().filter_map(|trial| Some((trial.answers[rank]?, trial.is_stranger)));
        let mut answers = Vec::from_iter(answers);
        answers.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));

        // One more answer is counted, and as wrong: a few right ones promise little.
        let (mut given, mut wrong, mut misnamed, mut least) = (1.0, 1.0, 0.0, f32::INFINITY);
        for ((chance, is_right), is_stranger) in answers {
            if is_stranger {
                misnamed += flattery * f32::from(!is_right);
            } else {
                given += 1.0;
                wrong += f32::from(!is_right);
            }
            if misnamed > STRANGERS_MISNAMED[rank] * rate * strangers as f32 {
                break;
            }
            if is_right && !is_stranger && wrong <= rate * given {
                least = chance;
            }
        }
        unanswered.retain(|trial| trial.answers[rank].is_none_or(|(chance, _)| chance < least));
        Some(least)
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Answers whose chances are true, and whose family is right wherever their class is.
    fn known(count: usize, seed: u64) -> Vec<Trial> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let trial = |_| {
            let (chance, luck) = random.random::<(f32, f32)>();
            let family = 1.0 - (1.0 - chance) / 4.0;
            let answers =
                [Some((chance, luck < chance)), None, Some((family, luck < family)), None];
            Trial { is_stranger: false, answers }
        };
        (0..count).map(trial).collect()
    }

    #[test]
    fn each_rank_keeps_to_the_rate_on_new_photos() {
        for rate in [0.05, 0.1, 0.2] {
            let least = thresholds(&known(20_000, 1), rate, 1.0);
            assert_eq!([least[1], least[3]], [None; 2]);
            let mut counts = [[0.0; 2]; RANKS];
            for trial in known(20_000, 2) {
                let given = (0..RANKS).find_map(|rank| {
                    let (chance, is_right) = trial.answers[rank]?;
                    (chance >= least[rank]?).then_some((rank, is_right))
                });
                given
                    .into_iter()
                    .for_each(|(rank, is_right)| counts[rank][usize::from(is_right)] += 1.0);
            }
            let [classes, families] =
                [counts[0], counts[2]].map(|[wrong, right]| wrong / (wrong + right));
            // At a high rate, every family that is left may be given, and still fall short of it.
            assert!(
                (classes - rate).abs() < 0.02 && families < rate + 0.02,
                "{counts:?} at {rate}"
            );
        }
    }

    #[test]
    fn strangers_that_look_familiar_raise_the_threshold_and_a_few_trials_allow_nothing() {
        let stranger = |step| Trial {
            is_stranger: true,
            answers: [Some((step as f32 / 1e3, false)), None, None, None],
        };
        let trials = [known(20_000, 1), (0..1000).map(stranger).collect()].concat();
        assert!((thresholds(&trials, 0.1, 1.0)[0].unwrap() - 0.86).abs() < 0.005);
        assert_eq!(thresholds(&known(8, 1), 0.1, 1.0)[0], Some(f32::INFINITY));
    }
}
