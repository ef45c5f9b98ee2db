//! The places that are surveyed.

use anyhow::{Result, ensure};
use instar_data::first_few;
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Placement, Position, Survey,
    refusal::{Refusal, typed_name},
    store::Queries,
};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Site {
    pub id: i64,
    pub name: String,
    /// Whether its photos are of one card after another, and not of different plants.
    pub is_trap: bool,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
}

impl Site {
    /// In order of name.
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        let rows =
            db.rows("SELECT id, name, is_trap, latitude, longitude FROM sites ORDER BY name", [])?;
        let site = |(id, name, is_trap, latitude, longitude)| Self {
            id,
            name,
            is_trap,
            latitude,
            longitude,
        };
        Ok(rows.into_iter().map(site).collect())
    }

    pub fn ensure_among(name: &str, sites: &[Self]) -> Result<()> {
        let is_there = sites.iter().any(|own| own.name.eq_ignore_ascii_case(name));
        let known = || first_few(&Vec::from_iter(sites.iter().map(|own| &own.name)));
        ensure!(
            is_there,
            Refusal::Invalid(format!("the survey has no site called {name:?}; it has:{}", known()))
        );
        Ok(())
    }

    /// The id of the site with this name, whatever its case. It is made if need be, and told the rest.
    pub fn placed(db: &Connection, name: &str, placement: &Placement) -> Result<i64> {
        let name = typed_name(name, "a site's name")?;
        let site = match db.first("SELECT id FROM sites WHERE name = ? COLLATE NOCASE", [name])? {
            Some(site) => site,
            None => db
                .run("INSERT INTO sites (name, is_trap) VALUES (?, 0)", [name])
                .map(|_| db.last_insert_rowid())?,
        };
        if placement.is_trap {
            set_kind(db, site, true)?;
        }
        if let Some(Position(north, east)) = placement.position {
            db.run(
                "UPDATE sites SET latitude = ?, longitude = ? WHERE id = ?",
                (north, east, site),
            )?;
        }
        Ok(site)
    }
}

fn set_kind(db: &Connection, site: i64, is_trap: bool) -> Result<()> {
    if db.run("UPDATE sites SET is_trap = ?1 WHERE id = ?2 AND is_trap != ?1", (is_trap, site))? > 0
    {
        db.run("UPDATE photos SET is_stale = 1 WHERE site = ?", [site])?;
    }
    Ok(())
}

impl Survey {
    pub(crate) fn set_kind(&mut self, site: i64, is_trap: bool) -> Result<()> {
        self.change(|db| {
            db.first::<i64>("SELECT 1 FROM sites WHERE id = ?", [site])?
                .ok_or(Refusal::Missing("site"))?;
            set_kind(db, site, is_trap)
        })
    }
}
