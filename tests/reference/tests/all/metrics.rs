//! Scores agree with scikit-learn's.

use instar_core::{
    Class,
    evaluate::{Prediction, Scores},
};
use instar_reference::{Reference, assert_close, numbers};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const CLASSES: usize = 9;

/// The last two classes have no photos; one of them is sometimes the answer, and one never.
/// Photos repeat, which gives ROC curves their ties.
fn predictions(photos: usize, seed: u64) -> Vec<Prediction> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut predictions: Vec<Prediction> = Vec::new();
    for photo in 0..photos {
        let truth = random.random_range(0..CLASSES - 2).min(random.random_range(1..CLASSES));
        let mut probabilities: Vec<f32> = (0..CLASSES).map(|_| random.random()).collect();
        probabilities[truth] += 0.3;
        probabilities[CLASSES - 1] = 0.0;
        if photo % 5 == 4 {
            probabilities.clone_from(&predictions[photo - 1].probabilities);
        }
        predictions.push(Prediction { truth, probabilities });
    }
    predictions
}

#[test]
fn scores_match_scikit_learn() {
    let mut reference = Reference::start("metrics");
    let classes: Vec<_> = (0..CLASSES).map(|c| Class::new(c.to_string(), 100 * c)).collect();
    for (seed, photos) in [(1, 12), (2, 60), (3, 900)] {
        let predictions = predictions(photos, seed);
        let theirs = reference.ask(json!({
            "truths": predictions.iter().map(|p| p.truth).collect::<Vec<_>>(),
            "probabilities": predictions.iter().map(|p| &p.probabilities).collect::<Vec<_>>(),
        }));
        let scores = Scores::new(&classes, &predictions).unwrap();
        let mut ours = json!(scores);
        ours["by_class"] =
            scores.classes.iter().map(|c| json!([c.precision, c.recall, c.f1, c.photos])).collect();
        for (name, theirs) in theirs.as_object().unwrap() {
            assert_close(name, &numbers(&ours[name]), &numbers(theirs), 1e-6);
        }
    }
}

#[test]
fn groups_divide_at_100_and_500_training_photos() {
    let classes = [99, 100, 500, 501].map(|photos: usize| Class::new(photos.to_string(), photos));
    let always_second = |truth| Prediction { truth, probabilities: vec![0.0, 1.0, 0.0, 0.0] };
    let scores = Scores::new(&classes, &[0, 1, 2, 3].map(always_second)).unwrap();
    let groups: Vec<_> =
        scores.groups.iter().map(|g| (g.name, g.classes, g.accuracy.unwrap().value)).collect();
    assert_eq!(groups, [("head", 1, 0.0), ("medium", 2, 0.5), ("tail", 1, 0.0)]);
}
