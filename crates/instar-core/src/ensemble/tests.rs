use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const CLASSES: usize = 20;

/// Members of these strengths, which err apart from one another. Most insects are easy for all.
fn ballots(count: usize, strengths: &[f32], seed: u64) -> Vec<Ballot> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let ballot = |_| {
        let (truth, ease) = (random.random_range(0..CLASSES), random.random_range(0.3..4.0));
        let mut logit = |class, strength: f32| {
            let noise: f32 = (0..3).map(|_| random.random_range(-1.0..1.0)).sum();
            2.0 * (noise + f32::from(class == truth) * strength * ease)
        };
        let logits =
            strengths.iter().map(|&own| (0..CLASSES).map(|class| logit(class, own)).collect());
        Ballot { logits: logits.collect(), truth }
    };
    (0..count).map(ballot).collect()
}

fn accuracy(ballots: &[Ballot], answer: impl Fn(&[Vec<f32>]) -> Vec<f32>) -> f64 {
    Share::of(ballots.iter().map(|own| likeliest(&answer(&own.logits))[0] == own.truth))
        .unwrap()
        .value
}

#[test]
fn a_small_set_does_not_lead_the_default_into_the_papers_overfitting() {
    let strengths = [0.2, 1.0, 1.2];
    let (val, test) = (ballots(100, &strengths, 1), ballots(3000, &strengths, 2));
    let of = |rule| {
        let fusion = Choice::new(rule, &val).unwrap().fusion;
        accuracy(&test, |logits| fusion.apply(logits))
    };
    let (chosen, best_member) = (of(None), accuracy(&test, |logits| logits[2].clone()));
    assert!(chosen > best_member + 0.05 && chosen > of(Some(Rule::Paper)) + 0.05, "{chosen}");
}

#[test]
fn a_majority_beats_a_surer_minority_and_a_tie_goes_to_the_surer() {
    let logits = [[0.1, 0.0, 0.0], [0.1, 0.0, 0.0], [0.0, 30.0, 0.0]].map(Vec::from);
    for (logits, rule, answer) in [
        (&logits[..], Rule::Majority, 0),
        (&logits[..], Rule::Soft, 1),
        (&logits[1..], Rule::Majority, 1),
    ] {
        let fusion = Fusion::fit(rule, &[&Ballot { logits: logits.into(), truth: 0 }]).unwrap();
        assert_eq!(likeliest(&fusion.apply(logits))[0], answer, "{rule}");
    }
}

#[test]
fn early_exits_save_much_and_cost_little_on_new_insects() {
    let (strengths, costs) = ([1.5, 1.5, 2.0], [1.0, 2.0, 8.0]);
    let (val, test) = (ballots(1500, &strengths, 1), ballots(6000, &strengths, 2));
    let Choice { fusion, held_out, .. } = Choice::new(Some(Rule::Sum), &val).unwrap();
    let exits = Exit::fit(&val, &held_out, &costs).unwrap();
    let early = |logits: &[Vec<f32>]| exits.iter().find_map(|exit| exit.taken(logits));
    let loss = accuracy(&test, |logits| fusion.apply(logits))
        - accuracy(&test, |logits| early(logits).unwrap_or_else(|| fusion.apply(logits)));
    let stopped = Share::of(test.iter().map(|own| early(&own.logits).is_some())).unwrap().value;
    assert!(loss < 0.005 && stopped > 0.6, "{loss} {stopped}");
}

#[test]
fn no_rule_depends_on_the_order_of_the_members_or_of_the_classes() {
    let mirrored = |Ballot { logits, truth }: &Ballot| Ballot {
        logits: logits.iter().rev().map(|own| own.iter().rev().copied().collect()).collect(),
        truth: CLASSES - 1 - truth,
    };
    for (seed, rule) in (0..).zip(Rule::ALL) {
        let plain = ballots(120, &[0.5, 1.0, 1.3], seed);
        let turned = Vec::from_iter(plain.iter().map(mirrored));
        let [first, second] =
            [&plain, &turned].map(|own| Fusion::fit(rule, &Vec::from_iter(own)).unwrap());
        for (one, other) in plain.iter().zip(&turned) {
            let [one, other] = [first.apply(&one.logits), second.apply(&other.logits)]
                .map(|own| crate::softmax(&own, 1.0));
            assert!(
                one.iter().zip(other.iter().rev()).all(|(a, b)| (a - b).abs() < 0.01),
                "{rule}"
            );
        }
    }
}
