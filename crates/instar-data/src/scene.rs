//! Scenes for training a detector: photos scaled, moved and set together, with their boxes.

use std::sync::Arc;

use anyhow::Result;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::{LabelledBox, Photo, Pixels, Rect, Tint};

/// An insect of which less shows is no longer one to find.
const LEAST_SHOWN: f32 = 0.3;
/// Four photos share a mosaic, so each is drawn smaller.
const MOSAIC_ZOOM: f32 = 0.7;
/// The long side of an inset, as a share of the scene's.
const INSET_SIDES: std::ops::Range<f32> = 0.08..0.3;

/// A photo whose insects would come out smaller than this, in pixels, makes no inset.
const LEAST_INSET_INSECT: f32 = 8.0;

/// A picture and the insects on it.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Scene {
    pub pixels: Pixels,
    pub boxes: Vec<LabelledBox>,
}

/// A decoded photo that scenes are made from.
pub struct Piece(Scene);

/// How scenes are made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Staging {
    /// The share of scenes that are made of four photos.
    pub mosaic: f32,
    /// The share of scenes that get a few more photos, small, laid over them.
    pub insets: f32,
    /// The most that a photo is scaled by, either way.
    pub zoom: f32,
    /// Whether to mirror half of the scenes.
    pub flip: bool,
    /// Whether to turn them by quarters too.
    pub turn: bool,
    /// How their colours may change.
    #[serde(flatten)]
    pub tint: Tint,
}

impl Piece {
    /// Decodes a photo for scenes with sides of this length.
    pub fn new(photo: &Photo, boxes: &[LabelledBox], side: u32) -> Result<Self> {
        let (whole, scale) = (photo.whole(), Self::kept_scale(photo.whole(), side));
        let [width, height] = [whole.width(), whole.height()].map(|own| pixels(own * scale));
        let mut pixels = photo.viewer().view(whole, width, height)?;
        let (crowds, mut boxes): (Vec<_>, Vec<_>) =
            boxes_shown(boxes, &whole, &pixels.whole(), &pixels.whole()).partition(|own| own.crowd);
        // A crowd's insects have no boxes, and must not be learned as background.
        for crowd in crowds {
            let [left, top, right, bottom] = <[f32; 4]>::from(crowd.rect).map(|edge| edge as u32);
            pixels.paste(&Pixels::blank(right - left, bottom - top), left, top);
            boxes.retain(|insect| insect.rect.share_in(&crowd.rect) < 1.0 - LEAST_SHOWN);
        }
        Ok(Self(Scene { pixels, boxes }))
    }

    /// The scale at which a photo is kept: half as large again as a scene, for zooming in.
    pub fn kept_scale(whole: Rect, side: u32) -> f32 {
        (1.5 * side as f32 / whole.width().max(whole.height())).min(1.0)
    }

    /// The memory that a photo takes.
    pub fn bytes(whole: Rect, side: u32) -> usize {
        (3.0 * whole.area() * Self::kept_scale(whole, side).powi(2)) as usize
    }

    /// The scene that shows just this piece, unchanged.
    pub fn plain_scene(&self, side: u32) -> Scene {
        let (mut scene, [width, height]) = (Scene::blank(side), self.sides(side as f32));
        let [left, top] = [width, height].map(|own| ((side as f32 - own) / 2.0).floor());
        scene.draw(&self.0, Rect::at(left, top, width, height), Rect::whole(side, side));
        scene
    }

    /// Its width and height when the longer is scaled to this length.
    fn sides(&self, longer: f32) -> [f32; 2] {
        let Pixels { width, height, .. } = self.0.pixels;
        [width, height].map(|own| pixels(own as f32 * longer / width.max(height) as f32) as f32)
    }
}

impl Staging {
    /// A random square scene that shows `first`, and whatever others it asks `another` for.
    pub fn scene<R: Rng>(
        &self,
        side: u32,
        first: &Piece,
        another: impl Fn(&mut R) -> Result<Arc<Piece>>,
        random: &mut R,
    ) -> Result<Scene> {
        let (mut scene, length) = (Scene::blank(side), side as f32);
        if random.random::<f32>() < self.mosaic {
            let [x, y] = [(); 2].map(|()| (length * random.random_range(0.25..0.75)).round());
            let quarters = [
                [0.0, 0.0, x, y],
                [x, 0.0, length, y],
                [0.0, y, x, length],
                [x, y, length, length],
            ];
            let own = random.random_range(0..4);
            for (number, quarter) in quarters.into_iter().enumerate() {
                let other = (number != own).then(|| another(random)).transpose()?;
                let piece = other.as_deref().unwrap_or(first);
                scene.place(piece, MOSAIC_ZOOM * self.zoom(random), quarter.into(), random);
            }
        } else {
            scene.place(first, self.zoom(random), Rect::whole(side, side), random);
        }
        if random.random::<f32>() < self.insets {
            for _ in 0..random.random_range(1..=4) {
                let (piece, zoom) = (another(random)?, random.random_range(INSET_SIDES));
                scene.inset(&piece, zoom, random);
            }
        }
        if self.turn && random.random() {
            // With a mirror after it, this gives all eight ways that a square can lie.
            scene = if random.random() { scene.mirrored() } else { scene }.transposed();
        }
        if self.flip && random.random() {
            scene = scene.mirrored();
        }
        self.tint.apply(&mut scene.pixels, random);
        Ok(scene)
    }

    fn zoom(&self, random: &mut impl Rng) -> f32 {
        1.0 + random.random_range(-self.zoom..=self.zoom)
    }
}

impl Scene {
    fn blank(side: u32) -> Self {
        Self { pixels: Pixels::blank(side, side), boxes: Vec::new() }
    }

    /// Puts a piece anywhere in a slot that it fits, or any part of it over one that it does not.
    fn place(&mut self, piece: &Piece, zoom: f32, slot: Rect, random: &mut impl Rng) {
        let [width, height] = piece.sides(zoom * self.pixels.width as f32);
        let left = slot.left + (random.random::<f32>() * (slot.width() - width)).round();
        let top = slot.top + (random.random::<f32>() * (slot.height() - height)).round();
        self.draw(&piece.0, Rect::at(left, top, width, height), slot);
    }

    /// Lays a piece over the scene, as an insect would look from afar.
    fn inset(&mut self, piece: &Piece, zoom: f32, random: &mut impl Rng) {
        let side = self.pixels.width as f32;
        let [width, height] = piece.sides(zoom * side);
        let usual = Rect::median_size(piece.0.boxes.iter().map(|insect| insect.rect));
        if usual.is_none_or(|size| size * width / piece.0.pixels.width as f32 >= LEAST_INSET_INSECT)
        {
            let [left, top] =
                [width, height].map(|own| (random.random::<f32>() * (side - own)).floor());
            let slot = Rect::at(left, top, width, height);
            self.boxes.retain(|insect| insect.rect.share_in(&slot) < 1.0 - LEAST_SHOWN);
            self.draw(&piece.0, slot, slot);
        }
    }

    /// Stretches another scene onto `place`, and draws what falls in `slot`. Both are whole pixels.
    fn draw(&mut self, other: &Self, place: Rect, slot: Rect) {
        let (shown, whole) = (place.intersection(&slot), other.pixels.whole());
        let (width, height) = (shown.width() as u32, shown.height() as u32);
        let part = other.pixels.resample(shown.mapped(&place, &whole), width, height);
        self.pixels.paste(&part, shown.left as u32, shown.top as u32);
        self.boxes.extend(boxes_shown(&other.boxes, &whole, &place, &shown));
    }

    fn mirrored(self) -> Self {
        let width = self.pixels.width as f32;
        let pixels = self.pixels.mirrored();
        self.with(pixels, |[left, top, right, bottom]| [width - right, top, width - left, bottom])
    }

    fn transposed(self) -> Self {
        let pixels = self.pixels.transposed();
        self.with(pixels, |[left, top, right, bottom]| [top, left, bottom, right])
    }

    fn with(mut self, pixels: Pixels, moved: impl Fn([f32; 4]) -> [f32; 4]) -> Self {
        self.boxes.iter_mut().for_each(|insect| insect.rect = moved(insect.rect.into()).into());
        Self { pixels, ..self }
    }
}

/// What shows of these boxes in `shown`, once `from` is moved and stretched onto `to`.
pub fn boxes_shown(
    boxes: &[LabelledBox],
    from: &Rect,
    to: &Rect,
    shown: &Rect,
) -> impl Iterator<Item = LabelledBox> {
    boxes.iter().filter_map(|insect| {
        let placed = insect.rect.mapped(from, to);
        let rect = placed.intersection(shown);
        let is_enough = insect.crowd || placed.share_in(shown) >= LEAST_SHOWN;
        (is_enough && rect.width().min(rect.height()) >= 2.0)
            .then_some(LabelledBox { rect, ..*insect })
    })
}

fn pixels(length: f32) -> u32 {
    length.round().max(1.0) as u32
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// A white insect, off centre on black.
    fn piece() -> Arc<Piece> {
        let mut pixels = Pixels { width: 120, height: 90, rgb: vec![0; 120 * 90 * 3] };
        pixels.paste(&Pixels { width: 60, height: 30, rgb: vec![255; 60 * 30 * 3] }, 10, 50);
        let rect = Rect::at(10.0, 50.0, 60.0, 30.0);
        let boxes = vec![LabelledBox { class: 0, rect, difficult: false, crowd: false }];
        Arc::new(Piece(Scene { pixels, boxes }))
    }

    #[test]
    fn boxes_follow_their_insects_through_every_change() {
        let staging = Staging {
            mosaic: 0.5,
            insets: 0.0,
            zoom: 0.5,
            flip: true,
            turn: true,
            tint: Tint::NONE,
        };
        let (mut random, mut boxes) = (ChaCha8Rng::seed_from_u64(0), 0);
        for _ in 0..100 {
            let scene = staging.scene(160, &piece(), |_| Ok(piece()), &mut random).unwrap();
            for insect in &scene.boxes {
                let mean = scene.pixels.resample(insect.rect.grown(0.5), 2, 2).rgb[0];
                assert!(mean > 230, "{:?} holds {mean}", insect.rect);
                assert!(insect.rect.share_in(&scene.pixels.whole()) > 0.999);
            }
            boxes += scene.boxes.len();
        }
        assert!(boxes > 150, "{boxes}");
    }
}
