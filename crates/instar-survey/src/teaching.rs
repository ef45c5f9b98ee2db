//! Teaching a model from a survey's corrections, and scoring the survey again with it.

use std::{collections::BTreeMap, fs, sync::Mutex};

use anyhow::{Result, ensure};
use instar_core::{
    Answering, Foundation, Framing, Identifier, Runtime, Syllabus, Unit, Views,
    detect::crop_of,
    parallel::map_in_order,
    record::{Insect, Rank},
};
use instar_data::{Label, LabelledBox, LabelledPhoto, LabelledSet, Layout, Photo, Rect, Split};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Survey,
    insects::settle_that_of,
    models,
    names::PERSON,
    photos,
    refusal::Refusal,
    sightings::set_answer,
    store::lock,
    store::{Json, Queries},
};

/// The newest corrections of each name that are taught.
const MOST_OF_A_NAME: usize = 400;
/// One in this many is held out, to calibrate on and to compare the models.
const HELD_OUT: usize = 5;
/// Sightings are scored again this many at a time, so that others can use the survey between.
const BATCH: usize = 64;

/// How the old and the new model do on corrections that the new one was not taught.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    pub taught: usize,
    pub before: Marks,
    pub after: Marks,
}

/// Counts of insects.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Marks {
    pub right: usize,
    pub wrong: usize,
    /// Given a group, or no name.
    pub unsure: usize,
}

/// A picture that shows a sighting to a namer as its photo did.
struct Exhibit {
    photo: Photo,
    rect: Rect,
}

impl Exhibit {
    /// The preview for an insect that is named with its whole photo, and else the crop.
    fn read(db: &Connection, sighting: i64) -> Result<Self> {
        let sql = "SELECT photo, box, width, height, (SELECT count(*) FROM sightings WHERE photo = photos.id)
                   FROM sightings JOIN photos ON photos.id = photo WHERE sightings.id = ?";
        let (photo, Json(rect), width, height, insects): (_, Json<Rect>, _, _, usize) =
            db.row("sighting", sql, [sighting])?;
        let whole = Rect::whole(width, height);
        let (jpeg, shown) = match Views::of_subject(&[rect], whole).whole {
            Some(whole) if insects == 1 => (photos::preview(db, photo)?, whole),
            _ => (photos::crop(db, sighting)?, crop_of(rect).intersection(&whole)),
        };
        let photo = Photo::from_bytes(jpeg)?;
        Ok(Self { rect: rect.mapped(&shown, &photo.whole()), photo })
    }

    fn named_by(&self, identifier: &Identifier) -> Result<Insect> {
        identifier.name(&self.photo, self.rect)
    }
}

/// Teaches every correction to the model that the present one came from, so that a correction can
/// be changed. The survey keeps the new model; this returns its id.
pub fn teach(
    survey: &Mutex<Survey>,
    (current, old): (i64, &Identifier),
    answering: &Answering,
    runtime: &Runtime,
) -> Result<i64> {
    let (base, (model, name), lessons) = lock(survey).read(|db| {
        let base = db
            .first("SELECT coalesce(base, id) FROM models WHERE id = ?", [current])?
            .unwrap_or(current);
        Ok((base, models::load(db, base)?, corrected(db)?))
    })?;
    ensure!(!lessons.is_empty(), Refusal::Conflict("name some insects first".into()));
    let folder = tempfile::tempdir()?;
    let (mut photos, mut held_out) = (Vec::new(), Vec::new());
    for (class, (label, exhibits)) in lessons.iter().enumerate() {
        for (number, exhibit) in (1..).zip(exhibits) {
            let path = folder.path().join(format!("{class}-{number}.jpg"));
            fs::write(&path, exhibit.photo.bytes())?;
            let split = if number % HELD_OUT == 0 { Split::Val } else { Split::Train };
            held_out.extend((split == Split::Val).then_some((label.as_str(), exhibit)));
            let boxes =
                vec![LabelledBox { class, rect: exhibit.rect, difficult: false, crowd: false }];
            photos.push(LabelledPhoto { path, split: Some(split), label: Label::Boxes(boxes) });
        }
    }
    let (taught, classes) = (photos.len() - held_out.len(), lessons.keys().cloned().collect());
    let set = LabelledSet { layout: Layout::Corrections, classes, photos, problems: Vec::new() };
    let syllabus = Syllabus { detector: model.detector.clone(), ..Syllabus::default() };
    let (sets, foundation) = (vec![("a survey".into(), set)], Foundation::Model(model.into()));
    let model = instar_core::teach(sets, foundation, Framing::Auto, &syllabus, runtime)?.model;

    let new = Identifier::new(model.clone(), answering, runtime)?;
    let trial = Trial { taught, before: marks(old, &held_out)?, after: marks(&new, &held_out)? };
    lock(survey).change(|db| {
        let id = models::keep(db, &model, &format!("{name}, taught {taught} insects"))?;
        db.run(
            "UPDATE models SET base = ?1, trial = ?2 WHERE id = ?3 AND id != ?1",
            (base, Json(trial), id),
        )?;
        Ok(id)
    })
}

/// By label, the oldest first, so that more corrections leave the same ones held out.
fn corrected(db: &Connection) -> Result<BTreeMap<String, Vec<Exhibit>>> {
    let mut all = BTreeMap::new();
    for (name, label) in
        db.rows::<(i64, String)>("SELECT id, label FROM names WHERE model = ?", [PERSON])?
    {
        // Within an action, photos go by their content: the order of their upload is a matter of chance.
        let sql = "SELECT shown FROM insects JOIN sightings ON sightings.id = shown
                   JOIN photos ON photos.id = sightings.photo WHERE insects.name = ?
                   ORDER BY (SELECT max(action) FROM corrections WHERE sighting = shown) DESC, fingerprint, shown
                   LIMIT ?";
        let newest: Vec<i64> = db.column(sql, (name, MOST_OF_A_NAME))?;
        let exhibits =
            newest.iter().rev().map(|&own| Exhibit::read(db, own)).collect::<Result<Vec<_>>>()?;
        all.extend((!exhibits.is_empty()).then_some((label, exhibits)));
    }
    Ok(all)
}

fn marks(identifier: &Identifier, held_out: &[(&str, &Exhibit)]) -> Result<Marks> {
    let mut marks = Marks::default();
    for (label, exhibit) in held_out {
        let answer = exhibit.named_by(identifier)?;
        *match answer.rank {
            Rank::Class if answer.label.as_deref() == Some(label) => &mut marks.right,
            Rank::Class => &mut marks.wrong,
            _ => &mut marks.unsure,
        } += 1;
    }
    Ok(marks)
}

/// Has this model answer every sighting that another one answered. Boxes stay as they are.
pub fn score_again(
    survey: &Mutex<Survey>,
    (model, identifier): (i64, &Identifier),
    runtime: &Runtime,
) -> Result<()> {
    let sql = "SELECT id FROM sightings WHERE name IN (SELECT id FROM names WHERE model != ?)";
    let stale: Vec<i64> = lock(survey).read(|db| db.column(sql, [model]))?;
    runtime.progress.begin("scoring the survey again", Unit::Steps, 0, stale.len() as u64);
    for batch in stale.chunks(BATCH) {
        let read = |db: &Connection| {
            batch.iter().map(|&own| Exhibit::read(db, own)).collect::<Result<Vec<_>>>()
        };
        let (exhibits, mut answers) = (lock(survey).peek(read)?, Vec::new());
        let name = |exhibit: &Exhibit| exhibit.named_by(identifier);
        map_in_order(runtime.threads, exhibits.iter(), name, |answer| {
            answer.map(|own| answers.push(own))
        })?;
        lock(survey).change(|db| {
            batch.iter().zip(&answers).try_for_each(|(&sighting, answer)| {
                set_answer(db, sighting, answer, (model, &|| models::classes(db, model)))?;
                settle_that_of(db, sighting)
            })
        })?;
        runtime.progress.advance(batch.len() as u64);
    }
    runtime.progress.end();
    Ok(())
}
