//! The EXIF block, which is often damaged in photos that are otherwise sound.

use exif::{In, Reader, Tag, Value};

use super::orientation::Orientation;

/// The fields that could be read. A damaged block has fewer fields, and is never an error.
#[derive(Default)]
pub(super) struct Exif(Option<exif::Exif>);

impl Exif {
    /// Parses a block in TIFF layout, or a TIFF file.
    pub(super) fn parse(block: &[u8]) -> Self {
        // Some writers carry JPEG's prefix over into the other formats.
        let block = block.strip_prefix(b"Exif\0\0").unwrap_or(block);
        let parsed = Reader::new().continue_on_error(true).read_raw(block.to_vec());
        Self(parsed.or_else(|error| error.distill_partial_result(drop)).ok())
    }

    /// A field of the main image, as opposed to its thumbnail.
    pub(super) fn value(&self, tag: Tag) -> Option<&Value> {
        Some(&self.0.as_ref()?.get_field(tag, In::PRIMARY)?.value)
    }

    pub(super) fn number(&self, tag: Tag) -> Option<u32> {
        self.value(tag)?.get_uint(0)
    }

    pub(super) fn text(&self, tag: Tag) -> Option<&[u8]> {
        match self.value(tag)? {
            Value::Ascii(strings) => strings.first().map(Vec::as_slice),
            _ => None,
        }
    }

    pub(super) fn orientation(&self) -> Orientation {
        self.number(Tag::Orientation).map(Orientation::from_exif).unwrap_or_default()
    }
}
