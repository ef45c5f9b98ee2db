//! Surveys: photos with their sites, times, insects and corrections, in one SQLite file; and the
//! counts, exports and page that are made from one.

mod cards;
mod corrections;
pub mod counts;
pub mod export;
mod insects;
mod intake;
mod models;
mod names;
mod photos;
mod placement;
mod refusal;
mod review;
pub mod rules;
pub mod server;
mod sightings;
mod sites;
mod store;
mod teaching;
mod when;

pub use cards::Card;
pub use intake::{Entry, NO_DETECTOR, Receipt};
pub use placement::{Placement, Position, SiteFrom};
pub use store::Survey;
pub use when::When;
