//! Camtrap DP 1.0: a folder of three tables, their description and the photos' previews.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    path::Path,
};

use anyhow::{Context, Result};
use jiff::civil::Time;
use serde_json::{Value, json};

use super::{
    Publishing, Sheet,
    observed::{Observed, Shot, each_photo},
    write_folder,
};
use crate::{Survey, When, photos, store::now};

const STANDARD: &str = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0";
const NOON: Time = Time::constant(12, 0, 0, 0);
const DEPLOYMENTS: &str = "deploymentID locationID locationName latitude longitude coordinateUncertainty \
    deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth cameraTilt \
    cameraHeading detectionDistance timestampIssues baitUse featureType habitat deploymentGroups deploymentTags \
    deploymentComments";
const MEDIA: &str = "mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype \
    exifData favorite mediaComments";
const OBSERVATIONS: &str = "observationID deploymentID mediaID eventID eventStart eventEnd observationLevel \
    observationType cameraSetupType scientificName count lifeStage sex behavior individualID \
    individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight \
    classificationMethod classifiedBy classificationTimestamp classificationProbability observationTags \
    observationComments";

struct Deployment {
    name: String,
    position: Option<(f64, f64)>,
    start: String,
    end: String,
    lacks_hours: bool,
}

/// A photo's time, as the standard wants it.
struct Stamp {
    time: String,
    /// Only the day is known, and noon stands for it.
    lacks_hour: bool,
}

impl Survey {
    /// Returns how many photos were left out for having no date.
    pub fn write_camtrap(&mut self, path: &Path, publishing: &Publishing) -> Result<usize> {
        let mut undated = 0;
        write_folder(path, |folder| {
            let sheet = |columns, name: &str| Sheet::new(columns, File::create(folder.join(name))?);
            let (mut media, mut observations) =
                (sheet(MEDIA, "media.csv")?, sheet(OBSERVATIONS, "observations.csv")?);
            let (mut deployments, mut taxa) = (BTreeMap::new(), BTreeSet::new());
            self.read(|db| {
                each_photo(db, |shot, insects| {
                    let Some(stamp) = Stamp::of(shot, publishing)? else {
                        undated += 1;
                        return Ok(());
                    };
                    Deployment::extend(&mut deployments, shot, &stamp);
                    let Stamp { time, lacks_hour } = stamp;
                    let file = format!("photos/{}.jpg", shot.fingerprint);
                    fs::write(folder.join(&file), photos::preview(db, shot.id)?)?;
                    media.add(json!({
                        "mediaID": shot.fingerprint, "deploymentID": shot.site.id, "timestamp": time,
                        "captureMethod": shot.site.is_trap.then_some("timeLapse"), "filePath": file,
                        "filePublic": false, "fileName": shot.file, "fileMediatype": "image/jpeg",
                        "mediaComments": lacks_hour.then_some("the time of day is not known"),
                    }))?;
                    taxa.extend(insects.iter().filter_map(|own| own.scientific_name().map(String::from)));
                    observed(shot, insects, &time).into_iter().try_for_each(|row| observations.add(row))
                })
            })?;
            let mut sites = sheet(DEPLOYMENTS, "deployments.csv")?;
            deployments.iter().try_for_each(|(id, own)| sites.add(own.row(*id)?))?;
            let package = package(&Vec::from_iter(deployments.into_values()), taxa, publishing)?;
            fs::write(folder.join("datapackage.json"), serde_json::to_vec_pretty(&package)?)?;
            [media, observations, sites].into_iter().try_for_each(Sheet::finish)
        })?;
        Ok(undated)
    }
}

impl Stamp {
    fn of(shot: &Shot, publishing: &Publishing) -> Result<Option<Self>> {
        let Some(when) = shot.taken_at.as_deref().map(str::parse::<When>).transpose()? else {
            return Ok(None);
        };
        let offset = when.offset.or(publishing.utc_offset.clone()).with_context(|| {
            format!("{} does not say how far its clock is from UTC; add --utc-offset", shot.file)
        })?;
        let whole = When { date: when.date, time: when.time.or(Some(NOON)), offset: Some(offset) };
        Ok(Some(Self { time: whole.to_string(), lacks_hour: when.time.is_none() }))
    }
}

/// A trap's insect is observed once, in its first photo. So a later photo with none is not blank.
fn observed(shot: &Shot, insects: &[Observed], time: &str) -> Vec<Value> {
    let row = |id: String, kind: &str, own: Value| {
        let mut row = json!({
            "observationID": id, "deploymentID": shot.site.id, "mediaID": shot.fingerprint, "eventStart": time,
            "eventEnd": time, "observationLevel": "media", "observationType": kind,
        });
        own.as_object().into_iter().flatten().for_each(|(field, value)| row[field] = value.clone());
        row
    };
    let of_insect = |insect: &Observed| {
        let rect = insect.rect.mapped(&shot.whole, &[0.0, 0.0, 1.0, 1.0].into());
        let [x, y, width, height] = [rect.left, rect.top, rect.width(), rect.height()]
            .map(|own| (f64::from(own) * 1e6).round() / 1e6);
        // The standard's own stages have no larva or pupa.
        let tags = [("stage", insect.stage.as_deref()), ("label", insect.name.label())];
        let tags = tags
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key}:{}", value?.replace('|', "/"))));
        let (model, score) = insect.model.unzip();
        let own = json!({
            "scientificName": insect.scientific_name(), "count": 1, "individualID": shot.site.is_trap.then_some(insect.id),
            "lifeStage": insect.stage.as_ref().filter(|own| *own == "adult"),
            "bboxX": x, "bboxY": y, "bboxWidth": width, "bboxHeight": height,
            "classificationMethod": if model.is_some() { "machine" } else { "human" }, "classifiedBy": model,
            "classificationProbability": score.filter(|&own| own > 0.0), "observationTags": Vec::from_iter(tags).join("|"),
        });
        row(format!("{}-{}", shot.fingerprint, insect.id), "animal", own)
    };
    match insects {
        [] if !shot.is_clear => vec![row(shot.fingerprint.clone(), "unknown", Value::Null)],
        [] if !shot.site.is_trap => vec![row(shot.fingerprint.clone(), "blank", Value::Null)],
        _ => insects.iter().map(of_insect).collect(),
    }
}

impl Deployment {
    fn extend(
        all: &mut BTreeMap<i64, Self>,
        Shot { site, position, .. }: &Shot,
        Stamp { time, lacks_hour }: &Stamp,
    ) {
        let new = || Self {
            name: site.name.clone(),
            position: site.latitude.zip(site.longitude),
            start: time.into(),
            end: String::new(),
            lacks_hours: false,
        };
        let own = all.entry(site.id).or_insert_with(new);
        own.position = own.position.or(*position);
        own.start = time.min(&own.start).clone();
        own.end = time.max(&own.end).clone();
        own.lacks_hours |= lacks_hour;
    }

    fn row(&self, id: i64) -> Result<Value> {
        let Self { name, position, start, end, lacks_hours } = self;
        let (north, east) = position.with_context(|| {
            format!(
                "the site {name} has no position; give it one with `identify --into --position`"
            )
        })?;
        Ok(json!({
            "deploymentID": id, "locationID": id, "locationName": name, "latitude": north, "longitude": east,
            "deploymentStart": start, "deploymentEnd": end, "timestampIssues": lacks_hours,
        }))
    }
}

fn package(
    deployments: &[Deployment],
    taxa: BTreeSet<String>,
    publishing: &Publishing,
) -> Result<Value> {
    let resource = |name: &str| {
        json!({
            "name": name, "path": format!("{name}.csv"), "profile": "tabular-data-resource", "format": "csv",
            "mediatype": "text/csv", "encoding": "utf-8", "schema": format!("{STANDARD}/{name}-table-schema.json"),
        })
    };
    let start =
        deployments.iter().map(|own| &own.start[..10]).min().context("no photo has a date")?;
    let points =
        deployments.iter().filter_map(|own| own.position).map(|(north, east)| [east, north]);
    Ok(json!({
        "profile": format!("{STANDARD}/camtrap-dp-profile.json"),
        "resources": (["deployments", "media", "observations"].map(resource)),
        "created": now(),
        "title": publishing.title,
        "contributors": [{"title": publishing.author, "role": "contact"}],
        "sources": [{"title": "instar", "version": env!("CARGO_PKG_VERSION")}],
        "project": {
            "title": publishing.title, "samplingDesign": "targeted", "captureMethod": ["timeLapse"],
            "individualAnimals": false, "observationLevel": ["media"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": Vec::from_iter(points)},
        "temporal": {"start": start, "end": deployments.iter().map(|own| &own.end[..10]).max()},
        "taxonomic": Vec::from_iter(taxa.iter().map(|name| json!({"scientificName": name}))),
    }))
}
