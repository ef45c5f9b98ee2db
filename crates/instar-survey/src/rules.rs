//! The user's own thresholds.

use std::{collections::HashMap, fmt, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Survey,
    names::{Kin, Names},
    refusal::Refusal,
    sites::Site,
    store::{Json, Queries},
};

/// A threshold for one pest. It has exactly one of `count`, `per_photo` and `percent_infested`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// A class, any name of its taxon, a group or a crop.
    pub pest: String,
    /// For traps: the new catch that reaches it.
    pub count: Option<u32>,
    /// For fields: the insects a photo that do.
    pub per_photo: Option<f64>,
    /// For fields: the percentage of the photos with the pest that does.
    pub percent_infested: Option<f64>,
    /// How many days are taken together.
    #[serde(default = "one")]
    pub days: i32,
    /// With none, it is for every site of its kind.
    #[serde(default)]
    pub sites: Vec<String>,
}

fn one() -> i32 {
    1
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

impl Rule {
    /// The rules in a TOML file.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let read = || {
            let RuleFile { rule: rules } = toml::from_str(&instar_data::read_text(path)?)?;
            rules.iter().try_for_each(Self::check).map(|()| rules)
        };
        read().with_context(|| format!("cannot read the rules in {}", path.display()))
    }

    fn check(&self) -> Result<()> {
        let invalid = |why: &str| Refusal::Invalid(format!("the rule for {:?} {why}", self.pest));
        ensure!(
            self.thresholds().count() == 1,
            invalid("needs exactly one of count, per_photo and percent_infested")
        );
        ensure!(
            self.threshold() > 0.0 && self.threshold().is_finite(),
            invalid("needs a threshold over 0")
        );
        let is_percentage = self.percent_infested.is_none_or(|own| (1.0..=100.0).contains(&own));
        ensure!(is_percentage, invalid("needs a percentage from 1 to 100, such as 20 and not 0.2"));
        ensure!((1..=366).contains(&self.days), invalid("needs from 1 to 366 days"));
        Ok(())
    }

    /// What each name is to its pest. A rule that could never be reached is an error.
    pub(crate) fn kin(&self, names: &Names, sites: &[Site]) -> Result<HashMap<i64, Kin>> {
        let kin = names.to_pest(&self.pest)?;
        self.sites.iter().try_for_each(|name| Site::ensure_among(name, sites))?;
        let (kind, remedy) = match self.is_for_traps() {
            true => ("trap", "add photos with --trap, or use per_photo"),
            false => ("field", "use count for a trap"),
        };
        let unused = || {
            Refusal::Invalid(format!(
                "the rule \"{self}\" is for a {kind}, and none of its sites is one; {remedy}"
            ))
        };
        ensure!(sites.iter().any(|site| self.applies_to(site)), unused());
        Ok(kin)
    }

    fn thresholds(&self) -> impl Iterator<Item = f64> {
        [self.count.map(f64::from), self.per_photo, self.percent_infested].into_iter().flatten()
    }

    pub(crate) fn threshold(&self) -> f64 {
        self.thresholds().sum()
    }

    pub(crate) fn is_for_traps(&self) -> bool {
        self.count.is_some()
    }

    pub(crate) fn applies_to(&self, site: &Site) -> bool {
        self.names(&site.name) && site.is_trap == self.is_for_traps()
    }

    /// Whether a site is among its own, as every one is if it lists none.
    pub(crate) fn names(&self, site: &str) -> bool {
        self.sites.is_empty() || self.sites.iter().any(|own| own.eq_ignore_ascii_case(site))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { pest, days, .. } = self;
        match (self.count, self.per_photo) {
            (Some(count), _) => write!(f, "{count} {pest}"),
            (_, Some(mean)) => write!(f, "{mean} {pest} a photo"),
            _ => write!(f, "{pest} in {}% of photos", self.threshold()),
        }?;
        if *days == 1 { write!(f, " in a day") } else { write!(f, " within {days} days") }
    }
}

impl Survey {
    /// Those that were set on its page, with their ids.
    pub fn rules(&mut self) -> Result<Vec<(i64, Rule)>> {
        let rules: Vec<(i64, Json<Rule>)> =
            self.peek(|db| db.rows("SELECT id, rule FROM rules", []))?;
        Ok(rules.into_iter().map(|(id, Json(rule))| (id, rule)).collect())
    }

    pub(crate) fn can_answer(&mut self, rule: &Rule) -> Result<()> {
        self.peek(|db| rule.kin(&Names::read(db)?, &Site::all(db)?)).map(drop)
    }

    pub(crate) fn add_rule(&mut self, rule: Rule) -> Result<()> {
        rule.check()?;
        self.can_answer(&rule)?;
        self.change(|db| {
            db.run("INSERT OR IGNORE INTO rules (rule) VALUES (?)", [Json(rule)]).map(drop)
        })
    }

    pub(crate) fn remove_rule(&mut self, id: i64) -> Result<()> {
        ensure!(
            self.change(|db| db.run("DELETE FROM rules WHERE id = ?", [id]))? > 0,
            Refusal::Missing("rule")
        );
        Ok(())
    }
}
