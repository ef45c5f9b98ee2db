//! Bringing boxes, as a label file gives them, onto the upright photo.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::problem::{Place, Problem};
use crate::{Photo, Rect};

/// Tools round and count pixels from 0 or 1, so a box may pass the edge by this much unremarked.
const EDGE_TOLERANCE: f32 = 1.5;

/// A box as it was written, in the units of its [`Frame`].
pub struct WrittenBox {
    pub class: String,
    pub rect: Rect,
    pub difficult: bool,
    pub crowd: bool,
    pub place: Place,
}

impl WrittenBox {
    pub fn new(class: &str, rect: Rect, place: &Place) -> Self {
        Self { class: class.into(), rect, difficult: false, crowd: false, place: place.clone() }
    }
}

/// What the numbers of a photo's boxes measure.
#[derive(Clone, Copy)]
pub enum Frame {
    /// Fractions of the upright photo.
    Fractions,
    /// Pixels of the upright photo.
    Pixels,
    /// Pixels of a photo that the labelling tool saw at this width and height.
    Stated([f32; 2]),
}

/// The smallest box around these points.
pub fn envelope(points: impl IntoIterator<Item = [f32; 2]>) -> Rect {
    let nothing = [f32::MAX, f32::MAX, f32::MIN, f32::MIN];
    let grow = |[left, top, right, bottom]: [f32; 4], [x, y]: [f32; 2]| {
        [left.min(x), top.min(y), right.max(x), bottom.max(y)]
    };
    points.into_iter().fold(nothing, grow).into()
}

pub fn from_corner([left, top, width, height]: [f32; 4]) -> Rect {
    Rect::at(left, top, width, height)
}

pub fn from_centre([x, y, width, height]: [f32; 4]) -> Rect {
    from_corner([x - width / 2.0, y - height / 2.0, width, height])
}

/// The boxes that can be used, in pixels of the upright photo. Adds to `problems` for the rest,
/// and for each repair.
pub fn place_on_photo(
    boxes: Vec<WrittenBox>,
    frame: Frame,
    photo: &Path,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Result<Vec<WrittenBox>, Problem> {
    let photo = Photo::open(photo)
        .map_err(|error| Problem { is_damaged_photo: true, ..Problem::new(photo, error) })?;
    let (mapping, remark) = Mapping::new(frame, &photo).map_err(|error| place.problem(error))?;
    problems.extend(remark.map(|remark| place.problem(remark)));

    let (width, height) = (photo.width(), photo.height());
    let mut seen = HashSet::new();
    let placed = boxes.into_iter().filter_map(|written| {
        let mut report = |message: &str| problems.push(written.place.problem(message));
        let rect = mapping.upright(written.rect).and_then(|rect| {
            let clipped = rect.clamped(width, height);
            ensure!(clipped.area() > 0.0, "the box lies outside the {width}x{height} photo");
            let edges = <[f32; 4]>::from(rect);
            let is_new = seen.insert((written.class.clone(), edges.map(f32::to_bits)));
            ensure!(is_new, "the box repeats an earlier one");
            let moved = edges.iter().zip(<[f32; 4]>::from(clipped)).map(|(a, b)| (a - b).abs());
            let excess = moved.fold(0.0, f32::max);
            if excess > EDGE_TOLERANCE {
                report(&format!("the box runs {excess:.0} px off the photo, so it is clipped"));
            }
            Ok(clipped)
        });
        let rect = rect.map_err(|error| report(&format!("{error}, so it is left out"))).ok()?;
        Some(WrittenBox { rect, ..written })
    });
    Ok(placed.collect())
}

/// The way from a frame to the upright photo.
struct Mapping {
    from: [f32; 2],
    /// The EXIF orientation that the labelling tool failed to apply, or 1.
    orientation: u32,
    to: [f32; 2],
}

impl Mapping {
    /// Also gives a remark if the stated size is not the photo's.
    fn new(frame: Frame, photo: &Photo) -> Result<(Self, Option<String>)> {
        let to @ [width, height] = [photo.width() as f32, photo.height() as f32];
        let plain = |from| Self { from, orientation: 1, to };
        let from @ [w, h] = match frame {
            Frame::Fractions => return Ok((plain([1.0, 1.0]), None)),
            Frame::Stated(size) if size != to => size,
            Frame::Stated(_) | Frame::Pixels => return Ok((plain(to), None)),
        };
        if w <= 0.0 || h <= 0.0 {
            let remark = format!("no size is given, so the photo's {width}x{height} is used");
            return Ok((plain(to), Some(remark)));
        }
        let sizes = format!("the labels are for {w}x{h} pixels, but the photo is {width}x{height}");
        let has_shape = |aspect: f32| (w / h / aspect - 1.0).abs() < 0.015;
        let orientation = u32::from(photo.orientation());
        if orientation >= 5 && (from == [height, width] || w != h && has_shape(height / width)) {
            let remark = format!("{sizes}: its EXIF rotation was ignored, so the boxes are turned");
            Ok((Self { from, orientation, to }, Some(remark)))
        } else if has_shape(width / height) {
            Ok((plain(from), Some(format!("{sizes}, so the boxes are scaled"))))
        } else {
            bail!("{sizes}, so it is left out; if it was cropped or turned, label it again")
        }
    }

    fn upright(&self, rect: Rect) -> Result<Rect> {
        ensure!(rect.width() >= 0.0 && rect.height() >= 0.0, "the box has a negative size");
        ensure!(rect.area() > 0.0, "the box has no width or no height");
        Ok(envelope([self.point(rect.left, rect.top), self.point(rect.right, rect.bottom)]))
    }

    fn point(&self, x: f32, y: f32) -> [f32; 2] {
        let [w, h] = self.from;
        let (x, y, w, h) = match self.orientation {
            5 => (y, x, h, w),
            6 => (h - y, x, h, w),
            7 => (h - y, w - x, h, w),
            8 => (y, w - x, h, w),
            _ => (x, y, w, h),
        };
        [x * (self.to[0] / w), y * (self.to[1] / h)]
    }
}
