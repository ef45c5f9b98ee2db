//! Rectangles and text on pixels. Whatever falls outside them is cut off.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont, point};

use crate::{Pixels, Rect};

pub type Colour = [u8; 3];

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans_condensed::bold()).expect("the built-in font is sound")
});

pub fn fill(pixels: &mut Pixels, rect: Rect, colour: Colour) {
    let edges = <[f32; 4]>::from(rect.clamped(pixels.width, pixels.height));
    let [left, top, right, bottom] = edges.map(|edge| edge.round() as usize);
    let rows = pixels.rgb.as_chunks_mut().0.chunks_mut(pixels.width as usize);
    for row in rows.take(bottom).skip(top) {
        row[left..right.max(left)].fill(colour);
    }
}

/// The line lies outside the box, so that it hides nothing of a small insect.
pub fn frame(pixels: &mut Pixels, rect: Rect, thickness: f32, colour: Colour) {
    let Rect { left, top, right, bottom } = rect;
    let [x0, y0, x1, y1] =
        [left - thickness, top - thickness, right + thickness, bottom + thickness];
    for side in [[x0, y0, x1, top], [x0, bottom, x1, y1], [x0, y0, left, y1], [right, y0, x1, y1]] {
        fill(pixels, side.into(), colour);
    }
}

/// Whether the font has every letter, and they read from left to right without being joined.
pub fn can_write(text: &str) -> bool {
    let is_right_to_left = |c| ('\u{590}'..='\u{8ff}').contains(&c);
    text.chars().all(|c| FONT.glyph_id(c).0 != 0 && !is_right_to_left(c))
}

/// The width of a [`tag`] that is `height` pixels high.
pub fn tag_width(text: &str, height: f32) -> f32 {
    let font = FONT.as_scaled(height);
    text.chars().map(|c| font.h_advance(font.glyph_id(c))).sum::<f32>() + 2.0 * padding(height)
}

/// Black text on a patch of colour.
pub fn tag(pixels: &mut Pixels, text: &str, place: Rect, colour: Colour) {
    fill(pixels, place, colour);
    let font = FONT.as_scaled(place.height());
    let mut pen = point(place.left + padding(place.height()), (place.top + font.ascent()).round());
    for id in text.chars().map(|c| font.glyph_id(c)) {
        if let Some(glyph) = font.outline_glyph(id.with_scale_and_position(font.scale(), pen)) {
            let corner = glyph.px_bounds().min;
            glyph.draw(|x, y, ink| darken(pixels, corner.x + x as f32, corner.y + y as f32, ink));
        }
        pen.x += font.h_advance(id);
    }
}

fn padding(height: f32) -> f32 {
    height / 6.0
}

fn darken(pixels: &mut Pixels, x: f32, y: f32, ink: f32) {
    if (0.0..pixels.width as f32).contains(&x) && (0.0..pixels.height as f32).contains(&y) {
        let start = 3 * (y as usize * pixels.width as usize + x as usize);
        for level in &mut pixels.rgb[start..start + 3] {
            *level = (f32::from(*level) * (1.0 - ink)) as u8;
        }
    }
}
