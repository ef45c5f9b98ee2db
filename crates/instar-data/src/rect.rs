use serde::{Deserialize, Serialize};

/// A box in pixels of the upright photo. In JSON it is `[left, top, right, bottom]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f32; 4]", into = "[f32; 4]")]
#[allow(missing_docs)]
pub struct Rect {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Rect {
    /// The box that covers a photo of this size.
    pub fn whole(width: u32, height: u32) -> Self {
        Self { left: 0.0, top: 0.0, right: width as f32, bottom: height as f32 }
    }

    /// Right minus left.
    pub fn width(&self) -> f32 {
        self.right - self.left
    }

    /// Bottom minus top.
    pub fn height(&self) -> f32 {
        self.bottom - self.top
    }

    /// Width times height.
    pub fn area(&self) -> f32 {
        self.width() * self.height()
    }

    /// The side of a square with its area.
    pub fn size(&self) -> f32 {
        self.area().sqrt()
    }

    /// The middle [`Self::size`] of some boxes.
    pub fn median_size(boxes: impl Iterator<Item = Self>) -> Option<f32> {
        let mut sizes: Vec<f32> = boxes.map(|rect| rect.size()).collect();
        sizes.sort_by(f32::total_cmp);
        sizes.get(sizes.len() / 2).copied()
    }

    /// The part that lies in both boxes; it has no area if they are apart.
    pub fn intersection(&self, other: &Self) -> Self {
        let (left, top) = (self.left.max(other.left), self.top.max(other.top));
        let (right, bottom) = (self.right.min(other.right), self.bottom.min(other.bottom));
        [left, top, right.max(left), bottom.max(top)].into()
    }

    /// The smallest box that holds both.
    pub fn union(&self, other: &Self) -> Self {
        let (left, top) = (self.left.min(other.left), self.top.min(other.top));
        [left, top, self.right.max(other.right), self.bottom.max(other.bottom)].into()
    }

    /// The area that two boxes share, over the area that they cover.
    pub fn iou(&self, other: &Self) -> f32 {
        let shared = self.intersection(other).area();
        shared / (self.area() + other.area() - shared).max(f32::MIN_POSITIVE)
    }

    /// The share of this box that lies in the other.
    pub fn share_in(&self, other: &Self) -> f32 {
        self.intersection(other).area() / self.area().max(f32::MIN_POSITIVE)
    }

    /// Where the box lands when `from` is moved and stretched onto `to`.
    pub fn mapped(&self, from: &Self, to: &Self) -> Self {
        let x = |x: f32| to.left + (x - from.left) * (to.width() / from.width());
        let y = |y: f32| to.top + (y - from.top) * (to.height() / from.height());
        [x(self.left), y(self.top), x(self.right), y(self.bottom)].into()
    }

    /// A box from its top left corner and its sides.
    pub fn at(left: f32, top: f32, width: f32, height: f32) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    /// The box with the same centre and both sides multiplied by `factor`.
    pub fn grown(&self, factor: f32) -> Self {
        let (dx, dy) = (self.width() * (factor - 1.0) / 2.0, self.height() * (factor - 1.0) / 2.0);
        [self.left - dx, self.top - dy, self.right + dx, self.bottom + dy].into()
    }

    /// The part of the box that lies on a photo of this size.
    pub fn clamped(&self, width: u32, height: u32) -> Self {
        let x = |value: f32| value.clamp(0.0, width as f32);
        let y = |value: f32| value.clamp(0.0, height as f32);
        [x(self.left), y(self.top), x(self.right), y(self.bottom)].into()
    }
}

impl From<[f32; 4]> for Rect {
    fn from([left, top, right, bottom]: [f32; 4]) -> Self {
        Self { left, top, right, bottom }
    }
}

impl From<Rect> for [f32; 4] {
    fn from(rect: Rect) -> Self {
        [rect.left, rect.top, rect.right, rect.bottom]
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn overlaps_are_those_of_counting_pixels_and_survive_a_change_of_scale() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut any = || {
            let [left, top, width, height] =
                [(); 4].map(|()| f32::from(random.random_range(1..12_u8)));
            Rect::at(left, top, width, height)
        };
        let holds = |rect: Rect, (x, y): (u8, u8)| {
            (rect.left..rect.right).contains(&x.into())
                && (rect.top..rect.bottom).contains(&y.into())
        };
        for [a, b, from, to] in (0..300).map(|_| [any(), any(), any(), any()]) {
            let pixels = || (0..24).flat_map(|x| (0..24).map(move |y| (x, y)));
            let both = pixels().filter(|&own| holds(a, own) && holds(b, own)).count() as f32;
            let either = pixels().filter(|&own| holds(a, own) || holds(b, own)).count() as f32;
            assert_eq!(
                [a.iou(&b), a.share_in(&b), a.share_in(&a.union(&b))],
                [both / either, both / a.area(), 1.0]
            );
            assert!((a.mapped(&from, &to).iou(&b.mapped(&from, &to)) - both / either).abs() < 1e-4);
            assert!(a.mapped(&from, &to).mapped(&to, &from).iou(&a) > 0.999);
        }
    }
}
