//! Storing a box and what a model said of it.

use anyhow::Result;
use instar_core::{Class, record::Insect};
use rusqlite::Connection;

use crate::{
    names,
    store::{Json, Queries},
};

/// A model's id, and a way to get its classes, which are needed only for a name that is new.
pub type Answerer<'a> = (i64, &'a dyn Fn() -> Result<Vec<Class>>);

pub fn add_sighting(
    db: &Connection,
    photo: i64,
    insect: &Insect,
    crop: &[u8],
    model: Answerer,
) -> Result<i64> {
    let name = names::of_answer(db, insect, model)?;
    db.run(
        "INSERT INTO sightings (photo, box, box_score, name, score, candidates, look) VALUES (?, ?, ?, ?, 0, '', x'')",
        (photo, Json(insect.rect), insect.box_score, name),
    )?;
    let sighting = db.last_insert_rowid();
    db.run("INSERT INTO crops VALUES (?, ?)", (sighting, crop))?;
    set_answer(db, sighting, insect, model).map(|()| sighting)
}

pub fn set_answer(db: &Connection, sighting: i64, insect: &Insect, model: Answerer) -> Result<()> {
    let look = Vec::from_iter(insect.look.iter().map(|own| own.cast_unsigned()));
    db.run(
        "UPDATE sightings SET name = ?, score = ?, stage = ?, candidates = ?, look = ? WHERE id = ?",
        (names::of_answer(db, insect, model)?, insect.score, &insect.stage, Json(&insect.candidates), look, sighting),
    )?;
    Ok(())
}
