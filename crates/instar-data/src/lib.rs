//! Photos, labelled sets and taxa, as people really save them. It knows nothing of networks.

mod augment;
mod drawing;
mod file_names;
mod heat;
mod labels;
mod photo;
mod quality;
mod rect;
mod saving;
mod scene;
mod spreadsheet;
mod taxa;
mod tint;
mod walk;

pub use augment::Augmentation;
pub use drawing::{Mark, draw_marks};
pub use file_names::FileNames;
pub use heat::draw_heat;
pub use labels::{
    Label, LabelledBox, LabelledPhoto, LabelledSet, Layout, Problem, Split, Stages, UNNAMED,
    USUAL_SHARES, absolute, assign_splits, class_key, first_few, read_names, read_text,
};
pub use photo::{
    Capture, MAX_FILE_BYTES, MAX_MEGAPIXELS, Photo, Pixels, Viewer, format::has_photo_extension,
};
pub use quality::is_too_poor;
pub use rect::Rect;
pub use scene::{Piece, Scene, Staging, boxes_shown};
pub use spreadsheet::inert;
pub use taxa::{Role, Taxa, Taxon, TaxonRank};
pub use tint::Tint;
pub use walk::{find_photos, is_litter};
