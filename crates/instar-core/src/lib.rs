//! Teaching models, and finding and naming the insects in photos with them.
//!
//! ```no_run
//! use instar_core::{Answering, Identifier, Model, Photo, Runtime, RuntimeOptions, Silent};
//!
//! let runtime = Runtime::start(RuntimeOptions::default(), Box::new(Silent))?;
//! let identifier = Identifier::new(Model::starter()?, &Answering::default(), &runtime)?;
//! let photo = Photo::open("wasp.jpg".as_ref());
//! let record = identifier.identify("wasp.jpg".into(), photo.as_ref());
//! println!("{}", serde_json::to_string(&record)?);
//! # anyhow::Ok(())
//! ```

#[doc(hidden)]
pub mod audit;
mod decide;
#[doc(hidden)]
pub mod detect;
mod encoder;
pub mod engine;
#[doc(hidden)]
pub mod ensemble;
pub mod evaluate;
#[doc(hidden)]
pub mod export;
mod features;
#[doc(hidden)]
pub mod files;
mod head;
#[doc(hidden)]
pub mod hub;
mod identify;
#[doc(hidden)]
pub mod int8;
mod lessons;
mod model;
mod namer;
#[doc(hidden)]
pub mod outside;
#[doc(hidden)]
pub mod packages;
mod panel;
#[doc(hidden)]
pub mod parallel;
mod progress;
mod reading;
pub mod record;
mod runtime;
mod spelling;
mod splitting;
mod teach;
#[doc(hidden)]
pub mod train;
mod untried;
mod views;
mod weights;

pub use decide::Answering;
pub use files::Existing;
pub use identify::Identifier;
pub use instar_data::{LabelledSet, Photo, Rect};
pub use lessons::{Syllabus, Taught};
pub use model::{Card, Class, Model};
pub use progress::{Progress, Silent, Unit};
pub use runtime::{EngineChoice, Runtime, RuntimeOptions};
pub use teach::{Foundation, teach};
pub use views::Framing;
// What instar's other crates need, and what may change in any release.
#[doc(hidden)]
pub use {
    decide::{Calibration, softmax},
    detect::Detector,
    encoder::Encoder,
    ensemble::Ensemble,
    head::{Examples, Head, Kernel, Memory, Regression, StageHead, StageScale, Whitening},
    lessons::Lesson,
    model::{FORMAT_VERSION, Source},
    namer::Namer,
    reading::{Failure, Fingerprint, fingerprint},
    splitting::Splitting,
    views::Views,
    weights::WeightSource,
};
