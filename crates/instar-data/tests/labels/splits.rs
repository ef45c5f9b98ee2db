use std::collections::HashSet;
use std::path::Path;

use instar_data::Split::{self, Test, Train, TrainVal, Val};
use instar_data::{Label, LabelledBox, LabelledPhoto, Rect, assign_splits};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn one_class(count: usize, split: Option<Split>) -> Vec<LabelledPhoto> {
    let photo =
        |at| LabelledPhoto { path: format!("{at}.jpg").into(), split, label: Label::Class(0) };
    (0..count).map(photo).collect()
}

fn assigned(mut photos: Vec<LabelledPhoto>, groups: &[usize], seed: u64) -> Vec<Split> {
    assign_splits(&mut photos, groups, instar_data::USUAL_SHARES, seed);
    photos.iter().map(|photo| photo.split.unwrap()).collect()
}

fn alone(count: usize) -> Vec<usize> {
    (0..count).collect()
}

fn sizes(splits: &[Split]) -> [usize; 3] {
    [Train, Val, Test].map(|wanted| splits.iter().filter(|split| **split == wanted).count())
}

/// Photos with up to three boxes, names that recur in several folders, and some copies.
fn random_set(
    random: &mut ChaCha8Rng,
    splits: &[Option<Split>],
) -> (Vec<LabelledPhoto>, Vec<usize>) {
    let count = random.random_range(1..120);
    let photos = (0..count).map(|at| {
        let boxes = (0..random.random_range(0..4)).map(|_| LabelledBox {
            class: random.random_range(0..12),
            rect: Rect::whole(9, 9),
            difficult: false,
            crowd: false,
        });
        let label = Label::Boxes(boxes.collect());
        let path = format!("site {}/{}.jpg", at % 3, at / 3).into();
        let split = *splits.choose(random).unwrap();
        (LabelledPhoto { path, split, label }, random.random_range(0..count))
    });
    photos.unzip()
}

#[test]
fn a_class_fills_train_then_val_then_test_and_tends_to_70_15_15() {
    for (count, expected) in
        [(1, [1, 0, 0]), (2, [1, 1, 0]), (3, [1, 1, 1]), (5, [3, 1, 1]), (200, [140, 30, 30])]
    {
        assert_eq!(sizes(&assigned(one_class(count, None), &alone(count), 1)), expected);
    }
    assert_eq!(sizes(&assigned(one_class(85, Some(TrainVal)), &alone(85), 1)), [70, 15, 0]);
}

#[test]
fn each_class_is_divided_by_itself() {
    let mut photos = one_class(120, None);
    photos[100..].iter_mut().for_each(|photo| photo.label = Label::Class(1));
    let splits = assigned(photos, &alone(120), 3);
    assert_eq!([sizes(&splits[..100]), sizes(&splits[100..])], [[70, 15, 15], [14, 3, 3]]);
}

#[test]
fn the_seed_matters() {
    let with_seed = |seed| assigned(one_class(50, None), &alone(50), seed);
    assert_ne!(with_seed(1), with_seed(2));
}

#[test]
fn a_copy_joins_the_split_that_is_given() {
    let mut photos = one_class(5, None);
    for (at, split) in [(0, Test), (2, TrainVal), (3, Val)] {
        photos[at].split = Some(split);
    }
    assert_eq!(assigned(photos, &[8, 8, 8, 4, 4], 0), [Test, Test, Val, Val, Val]);
}

#[test]
fn copies_stay_together_and_every_class_is_trained() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for seed in 0..200 {
        let (photos, groups) = random_set(&mut random, &[None, None, Some(TrainVal)]);
        let splits = assigned(photos.clone(), &groups, seed);
        let pairs: HashSet<_> = groups.iter().zip(&splits).collect();
        assert_eq!(pairs.len(), HashSet::<_>::from_iter(&groups).len());

        let in_train = photos.iter().zip(&splits).filter(|(_, split)| **split == Train);
        let trained: HashSet<_> = in_train.flat_map(|(photo, _)| photo.label.classes()).collect();
        assert_eq!(trained, photos.iter().flat_map(|photo| photo.label.classes()).collect());
    }
}

#[test]
fn given_splits_stand_and_order_and_location_do_not_matter() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let given = [None, None, None, Some(TrainVal), Some(Train), Some(Val), Some(Test)];
    for seed in 0..200 {
        let (photos, groups) = random_set(&mut random, &given);
        let splits = assigned(photos.clone(), &groups, seed);
        for (photo, split) in photos.iter().zip(&splits) {
            match photo.split {
                None => assert_ne!(*split, TrainVal),
                Some(TrainVal) => assert!([Train, Val].contains(split)),
                Some(given) => assert_eq!(*split, given),
            }
        }

        let mut order = alone(photos.len());
        order.shuffle(&mut random);
        let moved = order.iter().map(|&at| {
            let path = Path::new("/media/card").join(&photos[at].path);
            (LabelledPhoto { path, ..photos[at].clone() }, 1000 - groups[at])
        });
        let (moved, groups): (Vec<_>, Vec<_>) = moved.unzip();
        let expected: Vec<_> = order.iter().map(|&at| splits[at]).collect();
        assert_eq!(assigned(moved, &groups, seed), expected);
    }
}

#[test]
fn splits_are_parsed_from_their_usual_names() {
    let names = ["Training", "valid", "VALIDATION", " test", "train_val"];
    assert_eq!(names.map(|name| name.parse::<Split>().unwrap()), [Train, Val, Val, Test, TrainVal]);
    assert!("holdout".parse::<Split>().is_err());
}
