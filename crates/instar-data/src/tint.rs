//! Random changes of colour.

use std::array::from_fn;

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::Pixels;

/// What each colour adds to brightness.
const GREY: [f32; 3] = [0.299, 0.587, 0.114];

/// How far colours may change, either way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tint {
    /// The most that brightness is scaled by.
    pub brightness: f32,
    /// The same for contrast.
    pub contrast: f32,
    /// The same for saturation.
    pub saturation: f32,
    /// The most degrees that hues turn by.
    pub hue: f32,
}

impl Tint {
    /// Changes nothing.
    pub const NONE: Self = Self { brightness: 0.0, contrast: 0.0, saturation: 0.0, hue: 0.0 };

    pub(crate) fn apply(&self, view: &mut Pixels, random: &mut impl Rng) {
        if *self != Self::NONE {
            let mut within = |reach: f32| random.random_range(-reach..=reach);
            let factors =
                [self.brightness, self.contrast, self.saturation].map(|reach| 1.0 + within(reach));
            recolour(view, factors, within(self.hue));
        }
    }
}

/// Scales brightness, contrast and saturation, in that order, as torchvision defines them, and turns
/// colours about the axis of greys. All but the first are one matrix, so that they take one pass.
fn recolour(view: &mut Pixels, [brightness, contrast, saturation]: [f32; 3], hue_degrees: f32) {
    let pixels = view.rgb.as_chunks_mut::<3>().0;
    let brightened: [f32; 256] = from_fn(|level| (level as f32 * brightness).min(255.0));
    let brightened = |pixel: [u8; 3]| pixel.map(|level| brightened[usize::from(level)]);
    // A sample gives the mean to well within a level.
    let sample = pixels.iter().step_by(1 + pixels.len() / 4099);
    let mean =
        sample.clone().map(|&pixel| grey(brightened(pixel))).sum::<f32>() / sample.len() as f32;

    let (sin, cos) = hue_degrees.to_radians().sin_cos();
    let turn = [cos, -sin / 3_f32.sqrt(), sin / 3_f32.sqrt()].map(|own| own + (1.0 - cos) / 3.0);
    let matrix: [[f32; 3]; 3] = from_fn(|row| {
        mix(GREY, from_fn(|column| turn[(3 + column - row) % 3]), saturation)
            .map(|share| share * contrast)
    });
    for pixel in pixels {
        let colour = brightened(*pixel);
        *pixel = matrix.map(|row| level(dot(row, colour) + (1.0 - contrast) * mean));
    }
}

pub(crate) fn grey(colour: [f32; 3]) -> f32 {
    dot(GREY, colour)
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn mix(from: [f32; 3], to: [f32; 3], share: f32) -> [f32; 3] {
    from_fn(|colour| from[colour] + share * (to[colour] - from[colour]))
}

pub(crate) fn level(value: f32) -> u8 {
    (value + 0.5) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_is_scaled_about_black_the_mean_and_grey() {
        let greys = |levels: [u8; 4]| Pixels {
            width: 2,
            height: 2,
            rgb: levels.map(|level| [level; 3]).concat(),
        };
        let mut view = greys([10, 20, 30, 40]);
        recolour(&mut view, [2.0, 0.5, 3.0], 40.0);
        assert_eq!(view, greys([35, 45, 55, 65]));
        let mut red = Pixels { width: 1, height: 1, rgb: vec![200, 0, 0] };
        let mut green = red.clone();
        recolour(&mut green, [1.0; 3], 120.0);
        assert_eq!(green.rgb, [0, 200, 0]);
        recolour(&mut red, [1.0, 1.0, 0.0], 0.0);
        assert_eq!(red.rgb, [60; 3]);
    }
}
