//! Tells a copy from a look-alike by laying one photo over the other.
//!
//! Two photos of one species can have nearly the same features, but no flip, rotation, crop or
//! stretch makes their fine detail agree.

mod guess;
mod placement;
mod sketch;

use placement::Placement;
pub use sketch::Sketch;

/// A guess is refined at each of these sizes, and dropped unless it then agrees this well.
const TRIALS: [(f32, f32); 3] = [(18.0, 0.45), (32.0, 0.45), (64.0, 0.65)];

/// Whether two photos were made from one.
pub fn are_copies(first: &Sketch, second: &Sketch) -> bool {
    let is_cut_from = |inner, outer| {
        guess::cut_from(inner, outer).into_iter().any(|guess| holds(guess, inner, outer))
    };
    holds(guess::whole(first, second), first, second)
        || is_cut_from(first, second)
        || is_cut_from(second, first)
}

fn holds(guess: Placement, inner: &Sketch, outer: &Sketch) -> bool {
    let trial = |placement: Placement, (side, least)| {
        let (placement, agreement) = placement.refined(inner, outer, side)?;
        (agreement >= least).then_some(placement)
    };
    TRIALS.into_iter().try_fold(guess, trial).is_some()
}

#[cfg(test)]
mod tests {
    use instar_data::{Photo, Pixels, Rect};
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// The same dark oval on mottled ground, whose mottles the seed decides.
    fn moth(seed: u64) -> Pixels {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let [coarse, fine] = [(12, 9), (48, 36)].map(|(width, height)| {
            let rgb = (0..3 * width * height).map(|_| random.random_range(0..64)).collect();
            Pixels { width, height, rgb }.resample(Rect::whole(width, height), 320, 240).rgb
        });
        let level = |at: usize| {
            let (x, y) = ((at / 3 % 320) as f32 - 160.0, (at / 3 / 320) as f32 - 120.0);
            coarse[at] + fine[at] + if x.hypot(2.0 * y) < 90.0 { 0 } else { 100 }
        };
        Pixels { width: 320, height: 240, rgb: (0..fine.len()).map(level).collect() }
    }

    /// About its middle, with black corners.
    fn rotated(photo: &Pixels, degrees: f32) -> Pixels {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let level = |at: usize| {
            let (x, y) = ((at / 3 % 320) as f32 - 160.0, (at / 3 / 320) as f32 - 120.0);
            let (x, y) = (160.0 + x * cosine - y * sine, 120.0 + x * sine + y * cosine);
            let is_inside = (0.0..320.0).contains(&x) && (0.0..240.0).contains(&y);
            if is_inside { photo.rgb[3 * (y as usize * 320 + x as usize) + at % 3] } else { 0 }
        };
        Pixels { rgb: (0..photo.rgb.len()).map(level).collect(), ..*photo }
    }

    fn sketch(pixels: &Pixels) -> Sketch {
        Sketch::of(&Photo::from_bytes(pixels.to_jpeg(50).unwrap()).unwrap()).unwrap()
    }

    #[test]
    fn a_copy_is_told_from_a_look_alike_that_was_changed_in_the_same_way() {
        const CROP: Rect = Rect { left: 20.0, top: 60.0, right: 260.0, bottom: 230.0 };
        let changes: [fn(Pixels) -> Pixels; 6] = [
            |photo| photo,
            |photo| photo.transposed(),
            |photo| photo.resample(photo.whole(), 100, 140).mirrored(),
            |photo| photo.cut_out(CROP),
            |photo| rotated(&photo, 17.0),
            |photo| rotated(&photo, 170.0).cut_out(CROP).transposed(),
        ];
        let original = sketch(&moth(0));
        for (number, change) in changes.into_iter().enumerate() {
            let [copy, other] = [0, 1].map(|seed| sketch(&change(moth(seed))));
            assert!(are_copies(&original, &copy) && are_copies(&copy, &original), "{number}");
            assert!(!are_copies(&original, &other), "{number}");
        }
    }

    #[test]
    fn blank_photos_of_any_shape_are_not_copies() {
        let blanks = [(1, 1), (900, 2), (2, 900)].map(|(w, h)| sketch(&Pixels::blank(w, h)));
        assert!(blanks.iter().all(|a| blanks.iter().all(|b| !are_copies(a, b))));
    }
}
