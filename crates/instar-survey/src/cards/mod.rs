//! Following the insects on a trap from photo to photo, and from card to card.

mod align;

use align::{Motion, Place};
use instar_data::Rect;
use rusqlite::{
    ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::review::likeness;

/// A photo that does not match its card is only unclear, if one of this many after it does.
pub const LOOK_AHEAD: usize = 8;
/// An insect that is missing from this many clear photos in a row was removed.
const ABSENCES: usize = 3;
/// Unless something that is this like it turns up in its place.
const SAME_LOOK: f32 = 0.6;

/// How a trap's photo stands to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Card {
    /// The site's first, whose insects came at some unknown time.
    First,
    /// Of the same card.
    Same,
    /// Of a new card.
    New,
    /// Fogged, dark or otherwise of no use.
    Unclear,
}

impl Card {
    /// Whether a photo counts. On a trap its card says, and elsewhere its quality.
    pub(crate) fn is_clear(card: Option<Self>, is_poor: bool) -> bool {
        card.map_or(!is_poor, |own| own != Self::Unclear)
    }
}

/// One box in one photo.
#[derive(Clone, Debug)]
pub struct Spot {
    pub sighting: i64,
    place: Place,
    look: Vec<u8>,
}

/// A photo of a trap.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub spots: Vec<Spot>,
    pub is_poor: bool,
    /// What the user says, if anything.
    pub is_new_card: Option<bool>,
}

/// What was made of a [`Frame`].
#[derive(Clone, Debug, PartialEq)]
pub struct Followed {
    pub card: Card,
    /// For each spot, the first sighting of its insect; empty if the photo is unclear.
    pub insects: Vec<i64>,
    /// How many insects were here last time, and are gone.
    pub removed: usize,
}

/// An insect on the present card.
struct Resident<'a> {
    first: i64,
    /// Where it would be in the latest photo.
    place: Place,
    look: &'a [u8],
    sightings: usize,
    /// The clear photos since it was last seen.
    missing_from: Vec<usize>,
}

impl Spot {
    pub fn new(sighting: i64, rect: Rect, side: f32, look: Vec<u8>) -> Self {
        let [x, y] = [rect.left + rect.right, rect.top + rect.bottom].map(|sum| sum / 2.0 / side);
        Self { sighting, place: Place { x, y, size: rect.size() / side }, look }
    }
}

impl Frame {
    fn places(&self) -> Vec<Place> {
        self.spots.iter().map(|spot| spot.place).collect()
    }
}

/// `opening` is what the first clear photo is taken for.
pub fn follow(frames: &[Frame], opening: Card) -> Vec<Followed> {
    let mut all =
        vec![Followed { card: Card::Unclear, insects: Vec::new(), removed: 0 }; frames.len()];
    let mut residents: Option<Vec<Resident>> = None;
    for (number, frame) in frames.iter().enumerate() {
        let (card, motion) = match &residents {
            _ if frame.is_poor && frame.is_new_card.is_none() => continue,
            None => (opening, Motion::NONE),
            Some(residents) => judge(residents, &frames[number..]),
        };
        match card {
            Card::Unclear => continue,
            Card::Same => {}
            Card::First | Card::New => {
                note_removals(&residents.replace(Vec::new()).unwrap_or_default(), &mut all)
            }
        }
        let residents = residents.as_mut().expect("a card has begun");
        (all[number].card, all[number].insects) = (card, admit(residents, frame, number, motion));
    }
    note_removals(&residents.unwrap_or_default(), &mut all);
    all
}

/// What the first of these photos is, and how the card has moved in it.
fn judge(residents: &[Resident], frames: &[Frame]) -> (Card, Motion) {
    let present = residents.iter().filter(|own| own.missing_from.len() < ABSENCES);
    let present = Vec::from_iter(present.map(|own| own.place));
    let motion = |frame: &Frame| Motion::between(&present, &frame.places());
    let mut later =
        frames[1..].iter().take(LOOK_AHEAD).take_while(|own| own.is_new_card != Some(true));
    match (frames[0].is_new_card, motion(&frames[0])) {
        (Some(true), _) => (Card::New, Motion::NONE),
        (_, Some(motion)) => (Card::Same, motion),
        (said, None) if said.is_some() || present.is_empty() => (Card::Same, Motion::NONE),
        _ if later.any(|frame| motion(frame).is_some()) => (Card::Unclear, Motion::NONE),
        _ => (Card::New, Motion::NONE),
    }
}

/// Finds each spot's insect among the residents, or makes it a new one.
fn admit<'a>(
    residents: &mut Vec<Resident<'a>>,
    frame: &'a Frame,
    number: usize,
    motion: Motion,
) -> Vec<i64> {
    let (before, mut insects) =
        (Vec::from_iter(residents.iter().map(|own| own.place)), vec![None; frame.spots.len()]);
    for resident in residents.iter_mut() {
        resident.place = motion.apply(resident.place);
        resident.missing_from.extend((resident.missing_from.len() <= ABSENCES).then_some(number));
    }
    for (old, new) in motion.pairs(&before, &frame.places()) {
        let (resident, Spot { place, look, .. }) = (&mut residents[old], &frame.spots[new]);
        if resident.missing_from.len() <= ABSENCES || likeness(resident.look, look) >= SAME_LOOK {
            let (first, sightings) = (resident.first, resident.sightings + 1);
            *resident =
                Resident { first, place: *place, look, sightings, missing_from: Vec::new() };
            insects[new] = Some(first);
        }
    }
    let mut arrive = |Spot { sighting, place, look }: &'a Spot| {
        residents.push(Resident {
            first: *sighting,
            place: *place,
            look,
            sightings: 1,
            missing_from: Vec::new(),
        });
        *sighting
    };
    frame
        .spots
        .iter()
        .zip(insects)
        .map(|(spot, insect)| insect.unwrap_or_else(|| arrive(spot)))
        .collect()
}

/// What was seen only once may never have been there.
fn note_removals(residents: &[Resident], all: &mut [Followed]) {
    let removed =
        residents.iter().filter(|own| own.missing_from.len() >= ABSENCES && own.sightings > 1);
    removed.for_each(|own| all[own.missing_from[0]].removed += 1);
}

impl ToSql for Card {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        format!("{self:?}").to_lowercase().into_sql(column)
    }
}

impl FromSql for Card {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let word =
            serde::de::value::StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
        Self::deserialize(word).map_err(FromSqlError::other)
    }
}

#[cfg(test)]
mod tests;
