//! Random changes to a training photo that leave its class alone.

use anyhow::Result;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::{
    Photo, Pixels, Rect, Tint,
    tint::{level, mix},
};

/// How much a view may differ from the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Augmentation {
    /// Whether to mirror half of the views.
    pub flip: bool,
    /// The least share of the region's area that a view keeps; 1 keeps all.
    pub crop: f32,
    /// The most degrees either way.
    pub rotation: f32,
    /// How its colours may change.
    #[serde(flatten)]
    pub tint: Tint,
}

impl Augmentation {
    /// Changes nothing.
    pub const NONE: Self = Self { flip: false, crop: 1.0, rotation: 0.0, tint: Tint::NONE };

    /// A random square view of a region.
    pub fn view(
        &self,
        photo: &Photo,
        region: Rect,
        size: u32,
        random: &mut impl Rng,
    ) -> Result<Pixels> {
        let region = self.cropped(region.clamped(photo.width(), photo.height()), random);
        let mut view = photo.viewer().view(region, size, size)?;
        if self.flip && random.random() {
            view = view.mirrored();
        }
        if self.rotation > 0.0 {
            view = rotated(&view, random.random_range(-self.rotation..=self.rotation));
        }
        self.tint.apply(&mut view, random);
        Ok(view)
    }

    fn cropped(&self, region: Rect, random: &mut impl Rng) -> Rect {
        let area = random.random_range(self.crop..=1.0);
        // The shape varies by up to 4:3, as far as the area leaves room.
        let reach = (4.0_f32 / 3.0).ln().min(-area.ln());
        let stretch = (reach * random.random_range(-1.0..=1.0)).exp();
        let (width, height) =
            (region.width() * (area * stretch).sqrt(), region.height() * (area / stretch).sqrt());
        let left = region.left + random.random::<f32>() * (region.width() - width);
        let top = region.top + random.random::<f32>() * (region.height() - height);
        [left, top, left + width, top + height].into()
    }
}

/// Turned anticlockwise about its centre, bilinearly, with black corners.
fn rotated(view: &Pixels, degrees: f32) -> Pixels {
    let (width, height) = (view.width as i32, view.height as i32);
    let (sin, cos) = degrees.to_radians().sin_cos();
    let centre = [width - 1, height - 1].map(|last| last as f32 / 2.0);
    let pixels = view.rgb.as_chunks::<3>().0;
    let at = |x: i32, y: i32| {
        let is_inside = (0..width).contains(&x) && (0..height).contains(&y);
        if is_inside { pixels[(y * width + x) as usize].map(f32::from) } else { [0.0; 3] }
    };
    let mut rgb = Vec::with_capacity(view.rgb.len());
    for place in 0..width * height {
        let (x, y) = ((place % width) as f32 - centre[0], (place / width) as f32 - centre[1]);
        let (x, y) = (centre[0] + x * cos - y * sin, centre[1] + x * sin + y * cos);
        let (left, top) = (x.floor() as i32, y.floor() as i32);
        let row = |y| mix(at(left, y), at(left + 1, y), x - left as f32);
        rgb.extend(mix(row(top), row(top + 1), y - top as f32).map(level));
    }
    Pixels { rgb, ..*view }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn greys(levels: [u8; 4]) -> Pixels {
        Pixels { width: 2, height: 2, rgb: levels.map(|level| [level; 3]).concat() }
    }

    #[test]
    fn a_quarter_turn_moves_the_corners_anticlockwise() {
        assert_eq!(rotated(&greys([10, 20, 30, 40]), 90.0), greys([20, 40, 10, 30]));
    }

    #[test]
    fn a_crop_stays_in_its_region_and_keeps_its_share() {
        let (region, mut random) =
            (Rect::from([10.0, 20.0, 310.0, 120.0]), ChaCha8Rng::seed_from_u64(1));
        assert_eq!(Augmentation::NONE.cropped(region, &mut random), region);
        for _ in 0..1000 {
            let crop =
                Augmentation { crop: 0.4, ..Augmentation::NONE }.cropped(region, &mut random);
            assert!(
                crop.left >= 9.99
                    && crop.top >= 19.99
                    && crop.right <= 310.01
                    && crop.bottom <= 120.01
            );
            assert!(crop.area() >= 0.399 * region.area());
        }
    }
}
