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
