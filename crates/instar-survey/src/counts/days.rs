//! A site's photos and insects, day by day.

use std::collections::HashMap;

use anyhow::Result;
use jiff::civil::Date;
use rusqlite::Connection;

use super::Status;
use crate::{Card, names::Kin, sites::Site, store::Queries, when::day_of};

/// A day on which a site has photos.
pub struct Visit {
    pub date: Date,
    pub status: Status,
    /// On a trap, the days since the last clear photo of an earlier day.
    pub span: i32,
    /// The clear photos.
    pub photos: usize,
    pub removed: usize,
    /// For each of those, the names of the insects that are first seen in it, and how many have each.
    pub insects: Vec<Vec<(usize, u32)>>,
}

/// How many insects are of a pest, and how many could be; and the same of photos that hold one.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub insects: [u32; 2],
    pub photos: [u32; 2],
}

impl Visit {
    /// In order.
    pub fn all(db: &Connection, site: &Site) -> Result<Vec<Self>> {
        let mut insects: HashMap<i64, Vec<(usize, u32)>> = HashMap::new();
        let sql = "SELECT photo, name, count(*) FROM insects WHERE site = ? GROUP BY photo, name";
        for (photo, name, count) in db.rows(sql, [site.id])? {
            insects.entry(photo).or_default().push((name, count));
        }
        let sql = "SELECT id, substr(taken_at, 1, 10), is_poor, card, removed FROM photos
                   WHERE site = ? AND taken_at NOTNULL ORDER BY taken_at, id";
        let photos: Vec<(i64, String, bool, Option<Card>, usize)> = db.rows(sql, [site.id])?;
        let (mut visits, mut last_clear) = (Vec::new(), None);
        for day in photos.chunk_by(|a, b| a.1 == b.1) {
            let (date, has) =
                (day_of(&day[0].1)?, |card| day.iter().any(|photo| photo.3 == Some(card)));
            let clear =
                day.iter().filter(|(_, _, is_poor, card, _)| Card::is_clear(*card, *is_poor));
            let (photos, catching) =
                (clear.clone().count(), clear.filter(|photo| photo.3 != Some(Card::First)));
            let status = match photos {
                0 => Status::Gap,
                _ if has(Card::First) => Status::Baseline,
                _ if has(Card::New) => Status::CardChanged,
                _ => Status::Counted,
            };
            let span = last_clear
                .filter(|_| site.is_trap)
                .map_or(1, |last: Date| (date - last).get_days());
            last_clear = if photos > 0 { Some(date) } else { last_clear };
            let insects = catching.filter_map(|photo| insects.remove(&photo.0)).collect();
            visits.push(Self {
                date,
                status,
                span,
                photos,
                removed: day.iter().map(|photo| photo.4).sum(),
                insects,
            });
        }
        Ok(visits)
    }

    /// `kin` is what each name, by its id, is to the pest.
    pub fn tally(&self, kin: &[Kin]) -> Tally {
        let mut tally = Tally::default();
        for photo in &self.insects {
            let mut own = [0; 2];
            for &(name, count) in photo {
                own[0] += count * u32::from(kin[name] == Kin::Is);
                own[1] += count * u32::from(kin[name] != Kin::IsNot);
            }
            for (end, count) in own.into_iter().enumerate() {
                tally.insects[end] += count;
                tally.photos[end] += u32::from(count > 0);
            }
        }
        tally
    }
}
