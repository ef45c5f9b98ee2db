//! Each insect of a survey, with all that an export says of it.

use std::collections::HashMap;

use anyhow::Result;
use instar_data::{Rect, Taxon};
use rusqlite::Connection;

use crate::{
    Card,
    names::{Name, Names, PERSON},
    sites::Site,
    store::{Json, Queries},
};

pub struct Shot {
    pub id: i64,
    pub fingerprint: String,
    pub site: Site,
    pub file: String,
    pub whole: Rect,
    pub taken_at: Option<String>,
    /// Its own or else its site's, in degrees north and east.
    pub position: Option<(f64, f64)>,
    pub is_clear: bool,
    pub is_baseline: bool,
}

/// One insect, as it was first seen.
pub struct Observed<'a> {
    pub id: i64,
    pub name: &'a Name,
    pub rect: Rect,
    pub stage: Option<String>,
    /// The model that named it, and its score; `None` if a person did.
    pub model: Option<(&'a str, f64)>,
}

impl Observed<'_> {
    pub fn taxon(&self) -> Option<&Taxon> {
        self.name.class.taxon.as_ref()
    }

    pub fn scientific_name(&self) -> Option<&str> {
        let group = self.name.label().filter(|_| self.name.rank.of_group().is_some());
        group.or_else(|| self.taxon()?.scientific_name.as_deref())
    }
}

/// Hands `take` each photo, by site and time, with the insects that are first seen in it.
pub fn each_photo(
    db: &Connection,
    mut take: impl FnMut(&Shot, &[Observed]) -> Result<()>,
) -> Result<()> {
    let names = Names::read(db)?;
    let models = db.rows::<(i64, String)>(
        "SELECT id, name || ' (' || substr(checksum, 1, 8) || ')' FROM models",
        [],
    )?;
    let models = HashMap::<_, _>::from_iter(models);
    for site in Site::all(db)? {
        for id in
            db.column("SELECT id FROM photos WHERE site = ? ORDER BY taken_at, id", [site.id])?
        {
            let sql = "SELECT insects.id, insects.name, first.box, shown.stage, shown.score FROM insects
                       JOIN sightings first ON first.id = insects.id JOIN sightings shown ON shown.id = insects.shown
                       WHERE insects.site = ? AND insects.photo = ? ORDER BY insects.id";
            let observed = |(id, name, Json(rect), stage, score): (i64, i64, _, _, f64)| {
                let name = &names.by_id[&name];
                let model = (name.model != PERSON)
                    .then(|| (models[&name.model].as_str(), (score * 1e4).round() / 1e4));
                name.is_insect().then_some(Observed { id, name, rect, stage, model })
            };
            let insects =
                Vec::from_iter(db.rows(sql, [site.id, id])?.into_iter().filter_map(observed));
            take(&Shot::read(db, id, &site)?, &insects)?;
        }
    }
    Ok(())
}

impl Shot {
    fn read(db: &Connection, id: i64, site: &Site) -> Result<Self> {
        let sql = "SELECT printf('%016x', fingerprint), file, width, height, taken_at, latitude, longitude, is_poor, card
                   FROM photos WHERE id = ?";
        let (fingerprint, file, width, height, taken_at, north, east, is_poor, card): (
            _,
            _,
            _,
            _,
            _,
            Option<f64>,
            Option<f64>,
            bool,
            Option<Card>,
        ) = db.row("photo", sql, [id])?;
        Ok(Self {
            id,
            fingerprint,
            site: site.clone(),
            file,
            whole: Rect::whole(width, height),
            taken_at,
            position: north.zip(east).or(site.latitude.zip(site.longitude)),
            is_clear: Card::is_clear(card, is_poor),
            is_baseline: card == Some(Card::First),
        })
    }
}
