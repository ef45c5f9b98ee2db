//! When and where a photo was taken.

use exif::{DateTime, Rational, SRational, Tag, Value};

use super::exif::Exif;

/// When and where a photo was taken. What the camera did not record, or recorded as nonsense, is
/// `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Capture {
    /// The camera's local time in ISO 8601, with its offset from UTC if that was recorded.
    pub taken_at: Option<String>,
    /// Degrees north of the equator; south is negative.
    pub latitude: Option<f64>,
    /// Degrees east of Greenwich; west is negative.
    pub longitude: Option<f64>,
}

impl Capture {
    pub(super) fn from_exif(exif: &Exif) -> Self {
        let (latitude, longitude) = position(exif).unzip();
        Self { taken_at: taken_at(exif), latitude, longitude }
    }
}

fn taken_at(exif: &Exif) -> Option<String> {
    let mut time = DateTime::from_ascii(exif.text(Tag::DateTimeOriginal)?).ok()?;
    let DateTime { year, month, day, hour, minute, second, .. } = time;
    // A clock that was never set writes zeros.
    let is_real = year > 0
        && (1..=12).contains(&month)
        && (1..=31).contains(&day)
        && hour < 24
        && minute < 60
        && second < 60;
    let offset = exif
        .text(Tag::OffsetTimeOriginal)
        .and_then(|text| time.parse_offset(text).ok().and(time.offset));
    let offset = offset.map(format_offset).unwrap_or_default();
    is_real
        .then(|| format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{offset}"))
}

fn format_offset(minutes: i16) -> String {
    let sign = if minutes < 0 { '-' } else { '+' };
    format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
}

fn position(exif: &Exif) -> Option<(f64, f64)> {
    let latitude = degrees(exif, Tag::GPSLatitude, Tag::GPSLatitudeRef)?;
    let longitude = degrees(exif, Tag::GPSLongitude, Tag::GPSLongitudeRef)?;
    // A phone with no fix writes zeros, or 0/0, which is NaN and so not on the globe.
    let is_on_globe = latitude.abs() <= 90.0 && longitude.abs() <= 180.0;
    (is_on_globe && (latitude, longitude) != (0.0, 0.0)).then_some((latitude, longitude))
}

fn degrees(exif: &Exif, angle: Tag, hemisphere: Tag) -> Option<f64> {
    let parts: Vec<f64> = match exif.value(angle)? {
        Value::Rational(parts) => parts.iter().map(Rational::to_f64).collect(),
        // Against the standard, but some Android phones write it.
        Value::SRational(parts) => parts.iter().map(SRational::to_f64).collect(),
        _ => return None,
    };
    let degrees: f64 =
        parts.iter().zip([1.0, 60.0, 3600.0]).map(|(part, per_degree)| part / per_degree).sum();
    Some(if matches!(exif.text(hemisphere), Some(b"S" | b"W")) { -degrees.abs() } else { degrees })
}
