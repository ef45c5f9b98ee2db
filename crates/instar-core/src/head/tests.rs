use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::{Lesson, Silent, Views, encoder::unit, evaluate::likeliest};

/// Each class lies around two opposite points, like larva and adult: no line separates them.
fn clusters(count: usize, classes: std::ops::Range<usize>, seed: u64) -> Vec<Seen> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let lesson = |class: usize| {
        let mut features: Vec<f32> = (0..8).map(|_| random.random_range(-0.3..0.3)).collect();
        let is_larva: bool = random.random();
        features[class] += if is_larva { 1.0 } else { -1.0 };
        let views = Views { crop: None, whole: Some(unit(&features).collect()) };
        Lesson { views, class, stage: Some(is_larva.into()), photo: random.random() }
    };
    classes.cycle().take(count).map(lesson).collect()
}

fn outputs(head: &Head, lesson: &Seen) -> Vec<f32> {
    head.impression(lesson.views.whole.as_ref().unwrap()).outputs
}

fn share_right(head: &Head, lessons: &[Seen]) -> f32 {
    let right = lessons.iter().filter(|own| likeliest(&outputs(head, own))[0] == own.class);
    right.count() as f32 / lessons.len() as f32
}

#[track_caller]
fn assert_close(a: &[f32], b: &[f32], tolerance: f32) {
    assert_eq!(a.len(), b.len());
    assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() < tolerance), "{a:?} and {b:?}");
}

#[test]
fn classes_of_two_forms_are_learned_exactly_and_from_a_share_of_the_examples() {
    let (train, val) = (clusters(1500, 0..3, 1), clusters(60, 0..3, 2));
    for room in [1500, 60] {
        let head = Head::fit_storing(room, &train, &val, 3, &Silent).unwrap();
        assert_eq!(head.memory.examples.features.shape(), [room, 8]);
        assert_eq!(share_right(&head, &clusters(200, 0..3, 9)), 1.0, "storing {room}");
    }
}

#[test]
fn storing_all_but_a_copy_gives_the_exact_answer() {
    let mut train = clusters(90, 0..3, 1);
    train.push(train[0].clone());
    let [exact, nystrom] =
        [91, 90].map(|room| Head::fit_storing(room, &train, &[], 3, &Silent).unwrap());
    for lesson in clusters(20, 0..3, 3) {
        assert_close(&outputs(&exact, &lesson), &outputs(&nystrom, &lesson), 5e-3);
    }
}

#[test]
fn a_rare_class_keeps_all_its_examples() {
    let train = [clusters(300, 0..3, 1), clusters(4, 3..4, 2)].concat();
    let stored = &evenly_by_class(&train)[..34];
    let counts = [0, 1, 2, 3].map(|class| stored.iter().filter(|own| own.class == class).count());
    assert_eq!(counts, [10, 10, 10, 4]);
}

/// The head of these lessons, with another head's whitening.
fn refitted(like: &Head, lessons: &[Seen], classes: usize) -> Head {
    let examples = Examples::new(&Vec::from_iter(lessons), 8);
    let memory = Memory::new(examples, like.memory.whitening.clone());
    let regression =
        Regression::choose(&memory, &examples::rows(lessons), &[], classes, &Silent).ok();
    Head { classes, memory, regression, stages: None }
}

#[test]
fn a_held_out_example_gets_what_a_head_that_never_saw_it_would_give() {
    let head = Head::fit(&clusters(45, 0..3, 1), &[], 3, &Silent).unwrap();
    let (held_out, lessons) = (head.held_out().unwrap().unwrap(), head.memory.examples.seen());
    let other_classes =
        Vec::from_iter(lessons.iter().filter(|own| own.class != lessons[0].class).cloned());
    for (rest, theirs) in
        [(&lessons[1..], &held_out.as_new_photos), (&other_classes, &held_out.as_strangers)]
    {
        let expected =
            refitted(&head, rest, 3).impression(lessons[0].views.whole.as_ref().unwrap());
        let found = theirs[0].views.whole.as_ref().unwrap();
        assert_close(&found.outputs, &expected.outputs, 1e-3);
        assert_close(&found.nearness.likeness, &expected.nearness.likeness, 1e-3);
    }
}

#[test]
fn a_correction_equals_teaching_everything_at_once_and_keeps_what_was_not_stored() {
    let (old, new) = (clusters(600, 0..3, 1), clusters(12, 3..4, 2));
    let correct = |head: &Head| {
        head.corrected(head.regression.as_ref().unwrap(), &head.memory.examples.seen(), &new, 99, 4)
            .unwrap()
    };
    let exact = Head::fit(&old[..60], &[], 3, &Silent).unwrap();
    let (corrected, at_once) = (correct(&exact), refitted(&exact, &[&old[..60], &new].concat(), 4));
    for lesson in clusters(20, 0..4, 3) {
        assert_close(&outputs(&corrected, &lesson), &outputs(&at_once, &lesson), 5e-3);
    }
    let thin = Head::fit_storing(40, &old, &[], 3, &Silent).unwrap();
    let corrected = correct(&thin);
    for lesson in thin.memory.examples.seen() {
        assert_close(&outputs(&corrected, &lesson)[..3], &outputs(&thin, &lesson), 0.15);
    }
    assert!(share_right(&corrected, &clusters(200, 0..4, 4)) > 0.97);
}

#[test]
fn a_stage_is_given_only_for_classes_that_were_shown_with_one() {
    let mut train = clusters(90, 0..3, 1);
    train.iter_mut().filter(|own| own.class == 2).for_each(|own| own.stage = None);
    let mut head = Head::fit(&train, &[], 3, &Silent).unwrap();
    head.stages = StageHead::fit(&head.memory, 2).unwrap();
    for lesson in clusters(30, 0..3, 2) {
        let outputs = head.impression(lesson.views.whole.as_ref().unwrap()).stages;
        let stage = head.stages.as_ref().unwrap().scale.stage(&outputs, lesson.class, 0.2);
        assert_eq!(stage, lesson.stage.filter(|_| lesson.class < 2));
    }
    let few = Head::fit(&train[..12], &[], 3, &Silent).unwrap();
    assert_eq!(StageHead::fit(&few.memory, 2).unwrap(), None);
}

#[test]
fn examples_come_back_from_their_facts() {
    let mut lessons = clusters(3, 0..3, 1);
    lessons[0].views.crop = lessons[2].views.whole.clone();
    (lessons[1].views.crop, lessons[1].stage) = (lessons[1].views.whole.take(), None);
    let examples = Examples::new(&Vec::from_iter(&lessons), 8);
    assert_eq!(
        Examples::from_facts(examples.features.clone(), &examples.facts()).unwrap(),
        examples
    );
    assert!(Examples::from_facts(examples.features.clone(), &examples.facts()[4..]).is_err());
}
