//! Fits a [`KernelHead`], choosing its settings on validation photos.
//!
//! Up to [`MOST_EXAMPLES`] photos the regression is exact. Past that, a share of each class is
//! stored and every photo still counts in the fit (the Nystrom method), so time grows in step with
//! the photos and the working memory stays fixed.

use anyhow::{Context, Result};
use faer::{
    Accum, Mat, MatRef, Side,
    linalg::{
        matmul::triangular::{self, BlockStructure},
        solvers::Solve,
    },
};
use instar_nets::{Storage, Tensor};

use super::{
    BLOCK, Example, HeadParts, HeadSettings, KernelHead, Whitening, all_cores, kernel, matrix,
    product, sharpness, stacked, tensor,
};
use crate::{Progress, Unit};

/// How many examples a head stores, unless it has more classes than that.
const MOST_EXAMPLES: usize = 4096;
/// The settings that are tried. The first of each is used when there is nothing to validate on.
const GAMMAS: [f32; 3] = [1.0, 0.5, 2.0];
/// Larger ridges lose accuracy but hardly any log loss, so a small validation set could pick them.
const RIDGES: [f32; 3] = [0.1, 0.03, 0.3];

/// `train` should be in random order, since the first examples of each class are those stored.
pub fn fit(
    train: &[Example],
    val: &[Example],
    classes: usize,
    progress: &dyn Progress,
) -> Result<KernelHead> {
    fit_storing(MOST_EXAMPLES, train, val, classes, progress)
}

fn fit_storing(
    most: usize,
    train: &[Example],
    val: &[Example],
    classes: usize,
    progress: &dyn Progress,
) -> Result<KernelHead> {
    let stored = evenly_by_class(train, classes, most.max(classes));
    let examples = stacked(stored.iter().copied()).rounded(Storage::Half);
    let example_classes = Tensor::vector(stored.iter().map(|example| example.class as f32));
    let whitening = Whitening::fit(train, classes)?;
    let whitened = whitening.apply(&examples, all_cores());
    let (gammas, ridges) =
        if val.is_empty() { (&GAMMAS[..1], &RIDGES[..1]) } else { (&GAMMAS[..], &RIDGES[..]) };

    progress.begin("fitting the head", Unit::Steps, 0, gammas.len() as u64);
    let mut best: Option<(f64, HeadSettings, Mat<f32>)> = None;
    for &gamma in gammas {
        let likeness = Likeness { whitening: &whitening, examples: matrix(&whitened), gamma };
        let equations = Equations::new(train, &stored, &likeness, classes);
        let solutions: Vec<_> =
            ridges.iter().map(|&ridge| equations.solve(ridge)).collect::<Result<_>>()?;
        let outputs = outputs(val, &likeness, &solutions);
        for ((&ridge, coefficients), outputs) in ridges.iter().zip(solutions).zip(outputs) {
            // Log loss tells settings apart more steadily than accuracy does on a small set.
            let (sharpness, loss) =
                if val.is_empty() { (sharpness::USUAL, 0.0) } else { sharpness::fit(&outputs) };
            if best.as_ref().is_none_or(|(least, ..)| loss < *least) {
                best = Some((loss, HeadSettings { gamma, ridge, sharpness }, coefficients));
            }
        }
        progress.advance(1);
    }
    progress.end();

    let (_, settings, coefficients) = best.expect("at least one setting is tried");
    let (coefficients, width) = (tensor(coefficients.as_ref()), examples.shape()[1]);
    KernelHead::new(
        HeadParts { settings, whitening, examples, example_classes, coefficients },
        width,
        classes,
    )
}

/// Compares photos with the stored examples.
struct Likeness<'a> {
    whitening: &'a Whitening,
    examples: MatRef<'a, f32>,
    gamma: f32,
}

impl Likeness<'_> {
    /// `[examples, photos]`
    fn of(&self, photos: &[Example]) -> Mat<f32> {
        kernel(self.examples, matrix(&self.whitening.apply_to(photos)), self.gamma, all_cores())
    }
}

/// The first example of every class, then the second of every class, and so on, up to `most`.
fn evenly_by_class(examples: &[Example], classes: usize, most: usize) -> Vec<&Example> {
    let mut seen = vec![0; classes];
    let mut ranked: Vec<(usize, &Example)> = Vec::new();
    for example in examples {
        ranked.push((seen[example.class], example));
        seen[example.class] += 1;
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().take(most).map(|(_, example)| example).collect()
}

/// For each set of coefficients, each photo's outputs and true class.
fn outputs(
    photos: &[Example],
    likeness: &Likeness,
    solutions: &[Mat<f32>],
) -> Vec<Vec<(Vec<f32>, usize)>> {
    let mut all = vec![Vec::new(); solutions.len()];
    for block in photos.chunks(BLOCK) {
        let likeness = likeness.of(block);
        for (all, coefficients) in all.iter_mut().zip(solutions) {
            let outputs = product(likeness.transpose(), coefficients.as_ref(), all_cores());
            let rows = outputs.row_iter().map(|row| row.iter().copied().collect());
            all.extend(rows.zip(block.iter().map(|photo| photo.class)));
        }
    }
    all
}

/// `(gram + ridge x penalty) coefficients = targets`. The Nystrom form squares the condition
/// number, hence f64. Only the lower triangles are read.
struct Equations {
    gram: Mat<f64>,
    /// `None` is the identity.
    penalty: Option<Mat<f32>>,
    targets: Mat<f64>,
}

impl Equations {
    fn new(train: &[Example], stored: &[&Example], likeness: &Likeness, classes: usize) -> Self {
        let count = stored.len();
        let mut among_stored =
            kernel(likeness.examples, likeness.examples, likeness.gamma, all_cores());
        if count == train.len() {
            let targets =
                Mat::from_fn(count, classes, |row, class| f64::from(stored[row].class == class));
            return Self { gram: widened(among_stored.as_ref()), penalty: None, targets };
        }
        let (mut gram, mut targets) = (Mat::zeros(count, count), Mat::zeros(count, classes));
        for block in train.chunks(BLOCK) {
            let likeness = widened(likeness.of(block).as_ref());
            let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(
                &mut gram,
                lower,
                Accum::Add,
                &likeness,
                full,
                likeness.transpose(),
                full,
                1.0,
                all_cores(),
            );
            for (photo, likeness) in block.iter().zip(likeness.col_iter()) {
                let mut target = targets.col_mut(photo.class);
                target += likeness;
            }
        }
        // Copies of one photo would otherwise make the equations singular.
        (0..count).for_each(|place| among_stored[(place, place)] += 1e-3);
        Self { gram, penalty: Some(among_stored), targets }
    }

    fn solve(&self, ridge: f32) -> Result<Mat<f32>> {
        let count = self.gram.nrows();
        let penalised = Mat::from_fn(count, count, |row, column| {
            let penalty =
                self.penalty.as_ref().map_or(f32::from(row == column), |p| p[(row, column)]);
            self.gram[(row, column)] + f64::from(ridge) * f64::from(penalty)
        });
        let factors =
            penalised.llt(Side::Lower).ok().context("the photos' features are degenerate")?;
        let solution = factors.solve(&self.targets);
        Ok(Mat::from_fn(count, solution.ncols(), |row, class| solution[(row, class)] as f32))
    }
}

fn widened(narrow: MatRef<f32>) -> Mat<f64> {
    Mat::from_fn(narrow.nrows(), narrow.ncols(), |row, column| f64::from(narrow[(row, column)]))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::Silent;

    impl KernelHead {
        fn probabilities(&self, features: &[f32]) -> Vec<f32> {
            crate::head::softmax(&self.outputs(features), self.parts.settings.sharpness)
        }
    }

    /// Each class lies around two opposite points, like larva and adult: no line separates them.
    fn clusters(count: usize, seed: u64) -> Vec<Example> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let example = |index: usize| {
            let mut features: Vec<f32> = (0..8).map(|_| random.random_range(-0.3..0.3)).collect();
            features[index % 3] += if random.random() { 1.0 } else { -1.0 };
            let length = features.iter().map(|value| value * value).sum::<f32>().sqrt();
            Example {
                features: features.iter().map(|value| value / length).collect(),
                class: index % 3,
            }
        };
        (0..count).map(example).collect()
    }

    fn least_probability_of_the_truth(head: &KernelHead) -> f32 {
        let truth = |photo: &Example| head.probabilities(&photo.features)[photo.class];
        clusters(200, 9).iter().map(truth).fold(1.0, f32::min)
    }

    #[test]
    fn classes_of_two_forms_are_learned_exactly_and_from_a_share_of_the_examples() {
        let (train, val) = (clusters(1500, 1), clusters(60, 2));
        for most in [1500, 60] {
            let head = fit_storing(most, &train, &val, 3, &Silent).unwrap();
            assert_eq!(head.parts().examples.shape(), [most, 8]);
            assert!(least_probability_of_the_truth(&head) > 0.5, "storing {most}");
        }
    }

    #[test]
    fn storing_all_but_a_copy_gives_the_exact_answer() {
        let mut train = clusters(90, 1);
        train.push(Example { features: train[0].features.clone(), class: train[0].class });
        let [exact, nystrom] =
            [91, 90].map(|most| fit_storing(most, &train, &[], 3, &Silent).unwrap());
        for photo in clusters(20, 3) {
            let pairs = exact
                .probabilities(&photo.features)
                .into_iter()
                .zip(nystrom.probabilities(&photo.features));
            pairs.for_each(|(a, b)| assert!((a - b).abs() < 5e-3, "{a} and {b}"));
        }
    }

    #[test]
    fn a_rare_class_keeps_all_its_examples() {
        let mut train = clusters(300, 1);
        train.extend(clusters(4, 2).into_iter().map(|example| Example { class: 3, ..example }));
        let stored = evenly_by_class(&train, 4, 34);
        let counts = [0, 1, 2, 3].map(|class| stored.iter().filter(|e| e.class == class).count());
        assert_eq!(counts, [10, 10, 10, 4]);
    }

    #[test]
    fn three_right_answers_do_not_make_the_head_certain() {
        let head = fit(&clusters(60, 1), &clusters(3, 2), 3, &Silent).unwrap();
        let photo = &clusters(3, 2)[0];
        assert!((0.6..0.95).contains(&head.probabilities(&photo.features)[photo.class]));
    }
}
