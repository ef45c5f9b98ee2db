//! The paper's fusion agrees with scikit-learn's, and the paired test with SciPy's.

use instar_core::{
    ensemble::{Ballot, Fusion, Rule},
    evaluate::Paired,
    softmax,
};
use instar_reference::{Reference, assert_close, numbers};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

/// Only the first `shown` classes have photos.
fn ballots(count: usize, classes: usize, shown: usize, random: &mut ChaCha8Rng) -> Vec<Ballot> {
    let ballot = |_| {
        let truth = random.random_range(0..shown);
        let mut logit =
            |class, skill| random.random_range(-3.0..3.0) + skill * f32::from(class == truth);
        let logits =
            [1.0, 2.0, 3.0].map(|skill| (0..classes).map(|class| logit(class, skill)).collect());
        Ballot { logits: logits.into(), truth }
    };
    (0..count).map(ballot).collect()
}

#[test]
fn the_papers_fusion_matches_scikit_learn() {
    let (mut reference, mut random) = (Reference::start("fusion"), ChaCha8Rng::seed_from_u64(0));
    for (photos, classes, shown) in [(60, 2, 2), (40, 3, 2), (200, 12, 11), (400, 71, 71)] {
        let [val, test] = [photos, 50].map(|count| ballots(count, classes, shown, &mut random));
        let logits = |all: &[Ballot]| Vec::from_iter(all.iter().map(|own| own.logits.clone()));
        let truths = Vec::from_iter(val.iter().map(|own| own.truth));
        let theirs =
            reference.ask(json!({"val": logits(&val), "truths": truths, "test": logits(&test)}));
        let fusion = Fusion::fit(Rule::Paper, &Vec::from_iter(&val)).unwrap();
        let ours = test.iter().flat_map(|own| softmax(&fusion.apply(&own.logits), 1.0));
        assert_close(&format!("{classes} classes"), &Vec::from_iter(ours), &numbers(&theirs), 1e-3);
    }
}

#[test]
fn the_paired_test_matches_scipy() {
    let mut reference = Reference::start("fusion");
    for (wins, losses) in [(0, 1), (5, 5), (20, 9), (1900, 2000)] {
        let photos =
            [vec![(true, false); wins], vec![(false, true); losses], vec![(true, true); 7]];
        let theirs = reference.ask(json!({"wins": wins, "losses": losses}));
        assert_close("p", &[Paired::new(photos.concat()).p as f32], &numbers(&theirs), 1e-6);
    }
}
