//! What a person says of an insect. No model's answer ever replaces it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use instar_core::{Identifier, record::Insect};
use instar_data::Rect;
use rusqlite::Connection;

use crate::{
    Survey,
    insects::settle_that_of,
    intake::crop_as_jpeg,
    models, names,
    photos::Original,
    refusal::Refusal,
    sightings::{add_sighting, set_answer},
    store::{Json, Queries, now},
};

/// A box that a person drew, with what it holds.
pub struct Drawn {
    insect: Insect,
    crop: Vec<u8>,
}

impl Drawn {
    /// `rect` is in pixels of the photo as it was added.
    pub fn new(original: &Original, rect: Rect, identifier: &Identifier) -> Result<Self> {
        let rect = rect.intersection(&original.whole);
        ensure!(
            rect.width() >= 2.0 && rect.height() >= 2.0,
            Refusal::Invalid("a box must cover at least 2 by 2 pixels of its photo".into())
        );
        let shown = rect.mapped(&original.whole, &original.photo.whole());
        let mut insect = identifier.name(&original.photo, shown)?;
        insect.rect = Some(rect);
        Ok(Self { insect, crop: crop_as_jpeg(&mut original.photo.viewer(), shown)? })
    }
}

impl Survey {
    /// Names the insects of these sightings, and returns the number of the action.
    pub fn name(&mut self, sightings: &[i64], label: &str) -> Result<i64> {
        self.refresh()?;
        self.change(|db| {
            let (name, action) = (names::of_person(db, label)?, next_action(db)?);
            for &sighting in &BTreeSet::from_iter(sightings.iter().copied()) {
                photo_of(db, sighting)?;
                let sql =
                    "INSERT INTO corrections (action, sighting, name, made_at) VALUES (?, ?, ?, ?)";
                db.run(sql, (action, sighting, name, now()))?;
                settle_that_of(db, sighting)?;
            }
            Ok(action)
        })
    }

    /// Takes back the names that one action gave.
    pub(crate) fn undo(&mut self, action: i64) -> Result<()> {
        self.change(|db| {
            let sql =
                "DELETE FROM corrections WHERE action = ? AND name NOTNULL RETURNING sighting";
            let sightings: Vec<i64> = db.column(sql, [action])?;
            ensure!(!sightings.is_empty(), Refusal::Missing("correction"));
            sightings.into_iter().try_for_each(|sighting| settle_that_of(db, sighting))
        })
    }

    /// Moves a sighting's box or, with none, adds one that the detector missed.
    pub(crate) fn draw(
        &mut self,
        photo: i64,
        sighting: Option<i64>,
        drawn: &Drawn,
        model: i64,
    ) -> Result<()> {
        let Drawn { insect, crop } = drawn;
        self.change(|db| {
            let model = (model, &(|| models::classes(db, model)) as &dyn Fn() -> _);
            let sighting = match sighting {
                None => add_sighting(db, photo, insect, crop, model)?,
                Some(sighting) => {
                    db.run(
                        "UPDATE sightings SET box = ?, box_score = NULL WHERE id = ?",
                        (Json(insect.rect), sighting),
                    )?;
                    db.run("UPDATE crops SET jpeg = ? WHERE sighting = ?", (crop, sighting))?;
                    set_answer(db, sighting, insect, model).map(|()| sighting)?
                }
            };
            let sql =
                "INSERT INTO corrections (action, sighting, box, made_at) VALUES (?, ?, ?, ?)";
            db.run(sql, (next_action(db)?, sighting, Json(insect.rect), now()))?;
            // A person who sees an insect in it has shown that the photo is clear enough.
            db.run("UPDATE photos SET is_stale = 1, is_poor = 0 WHERE id = ?", [photo]).map(drop)
        })
    }
}

pub fn photo_of(db: &Connection, sighting: i64) -> Result<i64> {
    Ok(db.row::<(i64,)>("sighting", "SELECT photo FROM sightings WHERE id = ?", [sighting])?.0)
}

/// No number is used twice, even after an undo.
fn next_action(db: &Connection) -> Result<i64> {
    Ok(db.first("SELECT seq FROM sqlite_sequence WHERE name = 'corrections'", [])?.unwrap_or(0) + 1)
}
