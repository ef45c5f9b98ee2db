//! Photos with their insects boxed and named.

mod canvas;

use std::{cmp::Reverse, collections::BTreeMap};

use canvas::Colour;

use crate::{Pixels, Rect};

/// A photo whose longer side is less than this is enlarged, so that text does not bury it.
const LEAST_SIDE: f32 = 800.0;
/// The height of the smallest text that can be read, in pixels.
const LEAST_TEXT: f32 = 14.0;
/// With more insects than this, names would hide them, so tags give the key's numbers.
const MOST_NAMED: usize = 20;

/// One insect to draw.
pub struct Mark<'a> {
    /// In pixels of the photo.
    pub rect: Rect,
    /// Its class, counted from 0, which gives it the same colour and number on every photo.
    pub class: usize,
    /// The class's name.
    pub label: &'a str,
    /// From 0 to 1, if it has one.
    pub score: Option<f32>,
}

/// The photo with a box and a tag for each mark, above a key that counts each class.
pub fn draw_marks(photo: Pixels, marks: &[Mark]) -> Pixels {
    let scale = (LEAST_SIDE / photo.width.max(photo.height) as f32).max(1.0);
    let [width, height] = [photo.width, photo.height].map(|it| (it as f32 * scale).round() as u32);
    let mut picture = match scale > 1.0 {
        true => photo.resample(photo.whole(), width, height),
        false => photo,
    };
    if marks.is_empty() {
        return picture;
    }
    let enlarged = |mark: &Mark| Rect::from(<[f32; 4]>::from(mark.rect).map(|edge| edge * scale));
    let boxes: Vec<_> = marks.iter().map(|mark| enlarged(mark).clamped(width, height)).collect();

    // A few tags should be legible with the whole photo on a screen; a crowd's, when zoomed in.
    let is_crowded = marks.len() > MOST_NAMED;
    let full_text = (width.max(height) as f32 / 45.0).round();
    let text = match is_crowded {
        true => (median_side(&boxes) / 4.0).clamp(LEAST_TEXT, full_text).round(),
        false => full_text,
    };
    let line = (text / 8.0).round();
    for (mark, &rect) in marks.iter().zip(&boxes) {
        // The dark edge keeps a yellow box visible on a yellow card.
        canvas::frame(&mut picture, rect, line + (line / 3.0).ceil(), [0; 3]);
        canvas::frame(&mut picture, rect, line, colour(mark.class));
    }
    let mut taken = boxes.clone();
    for (mark, &rect) in marks.iter().zip(&boxes) {
        let name = if is_crowded { number(mark) } else { name(mark) };
        let words = mark.score.map_or(name.clone(), |score| format!("{name} {score:.2}"));
        let size = [canvas::tag_width(&words, text), text];
        let place = clearest_place(size, rect, line, &taken, &picture);
        canvas::tag(&mut picture, &words, place, colour(mark.class));
        taken.push(place);
    }
    add_key(&mut picture, marks, full_text);
    picture
}

fn median_side(boxes: &[Rect]) -> f32 {
    let mut sides: Vec<_> = boxes.iter().map(|rect| rect.width().max(rect.height())).collect();
    sides.sort_by(f32::total_cmp);
    sides[sides.len() / 2]
}

fn number(mark: &Mark) -> String {
    format!("#{}", mark.class + 1)
}

/// Letters that the font lacks would all look alike, so such a label goes by its number.
fn name(mark: &Mark) -> String {
    match canvas::can_write(mark.label) {
        true => mark.label.into(),
        false => format!("class {}", mark.class + 1),
    }
}

/// Light, so that black text shows on it. Golden-ratio steps keep the hues of classes apart.
fn colour(class: usize) -> Colour {
    let hue = class as f32 * 0.618_034;
    [0.0, 1.0, 2.0].map(|third| {
        let wave = ((hue - third / 3.0) * std::f32::consts::TAU).cos();
        (190.0 + 110.0 * wave).clamp(80.0, 255.0) as u8
    })
}

/// Of the places for a tag that touch `rect`, the one that hides the least of what is `taken`.
fn clearest_place(size: [f32; 2], rect: Rect, line: f32, taken: &[Rect], on: &Pixels) -> Rect {
    let [width, height] = size;
    let [left, top, right, bottom] =
        [rect.left - line, rect.top - line, rect.right + line, rect.bottom + line];
    let corners = [
        [left, top - height],
        [left, bottom],
        [right - width, top - height],
        [right - width, bottom],
        [right, top],
        [left - width, top],
    ];
    let places = corners.into_iter().map(|[x, y]| {
        let x = x.min(on.width as f32 - width).max(0.0).round();
        let y = y.min(on.height as f32 - height).max(0.0).round();
        Rect::from([x, y, x + width, y + height])
    });
    let hidden = |place: &Rect| {
        let shared = taken.iter().map(|other| place.intersection(other).area());
        shared.sum::<f32>().round() as u64
    };
    places.min_by_key(hidden).expect("there are six places")
}

/// Adds rows below the photo, with the commonest class first.
fn add_key(picture: &mut Pixels, marks: &[Mark], text: f32) {
    let mut counts = BTreeMap::new();
    marks.iter().for_each(|mark| counts.entry(mark.class).or_insert((mark, 0)).1 += 1);
    let mut counts: Vec<_> = counts.into_values().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));

    let gap = (text / 3.0).round();
    let (mut left, mut top) = (gap, picture.height as f32 + gap);
    for (mark, count) in counts {
        let words = format!("{} {}: {count}", number(mark), name(mark));
        let width = canvas::tag_width(&words, text);
        if left > gap && left + width > picture.width as f32 {
            (left, top) = (gap, top + text + gap);
        }
        picture.height = (top + text + gap) as u32;
        picture.rgb.resize(picture.width as usize * picture.height as usize * 3, 255);
        canvas::tag(
            picture,
            &words,
            [left, top, left + width, top + text].into(),
            colour(mark.class),
        );
        left += width + gap;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GREY: Colour = [128; 3];

    fn drawn(width: u32, height: u32, boxes: &[[f32; 4]], label: &str) -> Pixels {
        let photo = Pixels { width, height, rgb: GREY.repeat((width * height) as usize) };
        let mark =
            |&edges: &[f32; 4]| Mark { rect: edges.into(), class: 2, label, score: Some(0.9) };
        draw_marks(photo, &Vec::from_iter(boxes.iter().map(mark)))
    }

    fn is_all(picture: &Pixels, region: [f32; 4], colour: Colour) -> bool {
        picture.cut_out(region.into()).rgb.chunks(3).all(|pixel| pixel == colour)
    }

    #[test]
    fn a_small_photo_is_enlarged_with_its_boxes_and_tags_keep_off_other_insects() {
        let boxes = [[50.0, 50.0, 100.0, 75.0], [50.0, 25.0, 100.0, 48.0]];
        let picture = drawn(200, 100, &boxes, "aphid");
        assert_eq!(picture.width, 800);
        assert!(is_all(&picture, [198.0, 200.0, 200.0, 300.0], colour(2)));
        assert!(is_all(&picture, [200.0, 200.0, 400.0, 300.0], GREY));
        assert!(is_all(&picture, [200.0, 100.0, 400.0, 192.0], GREY));
        assert!(!is_all(&picture, [200.0, 305.0, 240.0, 315.0], GREY));
    }

    #[test]
    fn a_label_that_cannot_be_written_goes_by_its_number() {
        let with = |label| drawn(800, 600, &[[90.0, 90.0, 200.0, 200.0]], label);
        assert!(with("말벌") == with("class 3") && with("من") == with("class 3"));
        assert!(with("тля") != with("class 3"));
    }

    #[test]
    fn boxes_and_labels_that_do_not_fit_are_cut_off() {
        let boxes = [[-9.0, -9.0, 9e9, 9e9], [5.0, 5.0, 0.0, 0.0], [f32::NAN; 4]];
        for (width, height) in [(1, 1), (1, 2000), (2000, 1)] {
            let picture = drawn(width, height, &boxes, &"long ".repeat(99));
            assert_eq!(picture.rgb.len() as u32, picture.width * picture.height * 3);
        }
    }
}
