//! The names that insects are given, by a model or a person, and what each could stand for.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use instar_core::{
    Class,
    record::{Insect, NOT_AN_INSECT, Rank},
};
use instar_data::{Role, Taxa, Taxon, UNNAMED, class_key};
use rusqlite::Connection;

use crate::{
    models,
    refusal::{Refusal, typed_name},
    sightings::Answerer,
    store::{Json, Queries},
};

/// In place of a model's id.
pub const PERSON: i64 = 0;

#[derive(Clone, Debug)]
pub struct Name {
    pub model: i64,
    pub rank: Rank,
    /// Its label is empty for the unknown.
    pub class: Class,
}

/// What an insect with some name is to a pest.
#[derive(Clone, Copy, PartialEq)]
pub enum Kin {
    Is,
    CouldBe,
    IsNot,
}

/// All of a survey's names, and the classes of its models.
pub struct Names {
    pub by_id: HashMap<i64, Name>,
    classes: HashMap<i64, Vec<Class>>,
    current: Option<i64>,
}

impl Name {
    pub fn label(&self) -> Option<&str> {
        Some(self.class.label.as_str()).filter(|label| !label.is_empty())
    }

    pub fn is_insect(&self) -> bool {
        self.class.label != NOT_AN_INSECT
    }

    /// Only a class has one.
    pub fn role(&self) -> Option<Role> {
        self.class.taxon.as_ref()?.role.filter(|_| self.rank == Rank::Class)
    }

    /// Whether it is broad enough to cover an insect of this taxon.
    fn covers(&self, narrow: &Taxon) -> bool {
        let holds = |own: &Taxon| {
            own.contains(narrow)
                || own.partial
                    && own.scientific_name.as_ref().is_some_and(|group| narrow.is_in(group))
        };
        self.label().is_none_or(|label| narrow.is_in(label))
            || self.class.taxon.as_ref().is_some_and(holds)
    }
}

impl Names {
    pub fn read(db: &Connection) -> Result<Self> {
        let rows: Vec<(i64, i64, String, String, Json<_>)> =
            db.rows("SELECT id, model, label, rank, taxon FROM names", [])?;
        let name = |(id, model, label, rank, Json(taxon)): (_, _, _, String, _)| {
            Ok((id, Name { model, rank: rank.parse()?, class: Class { label, photos: 0, taxon } }))
        };
        let classes: Vec<(i64, Json<_>)> = db.rows("SELECT id, classes FROM models", [])?;
        Ok(Self {
            by_id: rows.into_iter().map(name).collect::<Result<_>>()?,
            classes: classes.into_iter().map(|(model, Json(classes))| (model, classes)).collect(),
            current: models::current(db)?,
        })
    }

    /// What each name is to the pest of a rule. It is an error if the present model lacks the pest.
    pub fn to_pest(&self, pest: &str) -> Result<HashMap<i64, Kin>> {
        let known = self.current.map_or(&[][..], |model| &self.classes[&model]);
        let meant =
            Vec::from_iter(Class::meant_by(pest, known).into_iter().map(|class| &known[class]));
        ensure!(
            !meant.is_empty(),
            Refusal::Invalid(format!(
                "the survey's model has no class, taxon or crop called {pest:?}, so it cannot count it; teach it first"
            ))
        );
        let (ids, names): (Vec<i64>, Vec<_>) =
            self.by_id.iter().map(|(id, name)| (id, name.class.clone())).unzip();
        let within = Class::meant_by(pest, &[&names, known].concat());
        let is_it = |id: i64| {
            let is_meant = meant
                .iter()
                .any(|own| class_key(&own.label) == class_key(&self.by_id[&id].class.label));
            is_meant || within.iter().any(|&place| ids.get(place) == Some(&id))
        };
        Ok(self.kinship(&meant, Rank::Class, is_it))
    }

    /// The same for exactly one label. A model may have given it to a group, which is no class.
    pub fn to_label(&self, own: &Name) -> HashMap<i64, Kin> {
        let is_it = |id| self.by_id[&id].class.label == own.class.label;
        self.kinship(&[&own.class], own.rank, is_it)
    }

    fn kinship(
        &self,
        meant: &[&Class],
        rank: Rank,
        is_it: impl Fn(i64) -> bool,
    ) -> HashMap<i64, Kin> {
        // A model that was never taught the pest gives it some other name.
        let lacks = |classes: &Vec<Class>| {
            rank == Rank::Class
                && meant.iter().any(|own| Class::labelled(&own.label, classes).is_none())
        };
        let ignorant = Vec::from_iter(
            self.classes.iter().filter(|(_, own)| lacks(own)).map(|(model, _)| *model),
        );
        let kin = |(&id, name): (&i64, &Name)| {
            let could_be = name.label().is_none()
                || name.is_insect() && ignorant.contains(&name.model)
                || meant.iter().filter_map(|own| own.taxon.as_ref()).any(|own| name.covers(own));
            (
                id,
                if is_it(id) {
                    Kin::Is
                } else if could_be {
                    Kin::CouldBe
                } else {
                    Kin::IsNot
                },
            )
        };
        self.by_id.iter().map(kin).collect()
    }
}

/// The id of a model's answer.
pub fn of_answer(db: &Connection, insect: &Insect, (model, classes): Answerer) -> Result<i64> {
    let label = insect.label.as_deref().unwrap_or_default();
    interned(db, model, label, insect.rank, || {
        Ok(match insect.rank {
            Rank::Class => classes()?
                .into_iter()
                .find(|class| class.label == label)
                .and_then(|class| class.taxon),
            Rank::Unknown => None,
            _ => Taxa::built_in().of_class(label),
        })
    })
}

/// The id of what a person typed, spelled as the model or an earlier correction spells it.
pub fn of_person(db: &Connection, typed: &str) -> Result<i64> {
    let typed = typed_name(typed, "a name")?;
    let is_reserved = [UNNAMED, "unknown"].contains(&class_key(typed).as_str());
    ensure!(
        !is_reserved,
        Refusal::Invalid(format!("{typed:?} is not a name; leave the insect as it is"))
    );
    let mut known = models::current(db)?
        .map(|model| models::classes(db, model))
        .transpose()?
        .unwrap_or_default();
    let earlier: Vec<String> = db.column("SELECT label FROM names WHERE model = ?", [PERSON])?;
    known.extend(
        [NOT_AN_INSECT.into()].into_iter().chain(earlier).map(|label| Class::new(label, 0)),
    );
    let mut class = Class::labelled(typed, &known)
        .map_or_else(|| Class::new(typed, 0), |own| known.swap_remove(own));
    class.look_up(Taxa::built_in());
    interned(db, PERSON, &class.label, Rank::Class, || Ok(class.taxon.clone()))
}

fn interned(
    db: &Connection,
    model: i64,
    label: &str,
    rank: Rank,
    taxon: impl FnOnce() -> Result<Option<Taxon>>,
) -> Result<i64> {
    let rank = rank.to_string();
    if let Some(id) = db.first(
        "SELECT id FROM names WHERE model = ? AND label = ? AND rank = ?",
        (model, label, &rank),
    )? {
        return Ok(id);
    }
    db.run(
        "INSERT INTO names (model, label, rank, taxon) VALUES (?, ?, ?, ?)",
        (model, label, rank, Json(taxon()?)),
    )?;
    Ok(db.last_insert_rowid())
}
