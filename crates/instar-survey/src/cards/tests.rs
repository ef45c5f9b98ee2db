use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn scattered(count: usize, random: &mut ChaCha8Rng) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::new();
    while places.len() < count {
        let (x, y) = (random.random_range(0.1..0.9), random.random_range(0.1..0.65));
        let place = Place { x, y, size: 0.006 + 0.03 * random.random::<f32>().powi(4) };
        let is_apart = |other: &Place| (other.x - x).hypot(other.y - y) > other.size + place.size;
        places.extend(places.iter().all(is_apart).then_some(place));
    }
    places
}

/// Sighting `1000 x number + n` is of the `n`th insect. The camera is turned, moved and zoomed.
fn frame(number: i64, places: &[Place], [angle, shift, zoom]: [f32; 3]) -> Frame {
    let spot = |(n, Place { x, y, size }): (i64, &Place)| {
        let (cos, sin) = (zoom * angle.cos(), zoom * angle.sin());
        let place = Place { x: cos * x - sin * y + shift, y: sin * x + cos * y, size: size * zoom };
        Spot { sighting: 1000 * number + n, place, look: Vec::new() }
    };
    Frame { spots: (0..).zip(places).map(spot).collect(), ..Frame::default() }
}

const STILL: [f32; 3] = [0.0, 0.0, 1.0];

fn cards(frames: &[Frame]) -> Vec<Card> {
    follow(frames, Card::First).iter().map(|own| own.card).collect()
}

#[test]
fn each_insect_is_followed_however_the_camera_moves_and_a_new_card_is_seen() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for (count, arrivals) in [(8, 3), (30, 30), (100, 10), (400, 100)] {
        for pose in [STILL, [0.0, 0.004, 1.0], [0.05, 0.03, 1.1], [3.1, 1.0, 0.8]] {
            let [card, other] = [(); 2].map(|()| scattered(count + arrivals, &mut random));
            let frames =
                [frame(0, &card[..count], STILL), frame(1, &card, pose), frame(2, &other, pose)];
            assert_eq!(cards(&frames), [Card::First, Card::Same, Card::New], "{count} {pose:?}");
            let expected =
                (0..count as i64).chain((count..count + arrivals).map(|n| 1000 + n as i64));
            assert_eq!(
                follow(&frames, Card::First)[1].insects,
                Vec::from_iter(expected),
                "{count} {pose:?}"
            );
        }
    }
}

#[test]
fn a_photo_in_which_the_card_is_hidden_is_unclear_and_not_a_change() {
    let card = scattered(20, &mut ChaCha8Rng::seed_from_u64(1));
    let fog = Frame { is_poor: true, ..Frame::default() };
    let frames = [
        fog.clone(),
        frame(1, &card[..1], STILL),
        frame(2, &card, STILL),
        Frame::default(),
        fog,
        frame(5, &card, STILL),
    ];
    let expected =
        [Card::Unclear, Card::First, Card::Same, Card::Unclear, Card::Unclear, Card::Same];
    assert_eq!(cards(&frames), expected);
    assert_eq!(cards(&frames[..4])[3], Card::New);
}

#[test]
fn an_insect_that_is_missed_once_is_not_new_and_one_that_stays_away_was_removed() {
    let card = scattered(10, &mut ChaCha8Rng::seed_from_u64(2));
    let frames = Vec::from_iter(
        (0..).zip([10, 9, 10, 8, 8, 8]).map(|(number, count)| frame(number, &card[..count], STILL)),
    );
    let followed = follow(&frames, Card::First);
    assert_eq!(followed[2].insects, followed[0].insects);
    assert_eq!(Vec::from_iter(followed.iter().map(|own| own.removed)), [0, 0, 0, 2, 0, 0]);
}

#[test]
fn the_user_can_overrule_either_way() {
    let [card, other] = [3, 4].map(|seed| scattered(10, &mut ChaCha8Rng::seed_from_u64(seed)));
    let said = |number, places: &[Place], is_new| Frame {
        is_new_card: Some(is_new),
        ..frame(number, places, STILL)
    };
    assert_eq!(
        cards(&[frame(0, &card, STILL), said(1, &card, true), said(2, &other, false)]),
        [Card::First, Card::New, Card::Same]
    );
}
