//! Adding photos.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use instar_core::{
    Fingerprint,
    detect::crop_of,
    fingerprint,
    record::{Findings, Insect, Outcome, Record, Status},
};
use instar_data::{Photo, Rect, Viewer, absolute};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{
    Placement, Survey, When, models, refusal::Refusal, sightings::add_sighting, sites::Site,
    store::Queries, when::day_of,
};

/// Why a model that names whole photos cannot add to a survey.
pub const NO_DETECTOR: &str =
    "a survey counts insects, and this model has no detector to find them";

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PREVIEW_SIDE: f32 = 1280.0;
const PREVIEW_QUALITY: u8 = 82;
/// A crop keeps this many pixels across, which is what a namer takes, unless it is long and thin.
const CROP_SIDE: f32 = 224.0;
const CROP_QUALITY: u8 = 90;

/// A photo that is ready to be added. Making one is the slow part, and needs no survey.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    fingerprint: Fingerprint,
    /// Absolute for a file, and a bare name for an upload.
    path: PathBuf,
    findings: Findings,
    preview: Vec<u8>,
    crops: Vec<Vec<u8>>,
    /// The survey may hold the only copy of a photo that has no file.
    upload: Option<Vec<u8>>,
}

/// What became of a photo.
#[derive(Debug)]
pub struct Receipt {
    /// Its id in the survey.
    pub photo: i64,
    /// Whether the survey lacked it.
    pub is_new: bool,
    /// The name of its site.
    pub site: String,
    /// Whether the survey kept its own site or time for it, and not the one that was given.
    pub differs: bool,
    /// Why it has no time, and so is in no count.
    pub time_problem: Option<String>,
}

impl Entry {
    /// For a photo that has been identified. If none can be made, the record says why.
    pub fn of_record(
        record: Record,
        photo: Option<&Photo>,
        path: Option<&Path>,
    ) -> (Record, Option<Self>) {
        let (Status::Ok(findings), Some(photo)) = (record.status.clone(), photo) else {
            return (record, None);
        };
        let entry = match path {
            Some(path) => Self::of_file(photo, path, findings),
            None => Self::of_upload(photo, "photo", findings),
        };
        match entry {
            Ok(entry) => (record, Some(entry)),
            Err(error) => {
                (Record { status: Status::Failed { error: format!("{error:#}") }, ..record }, None)
            }
        }
    }

    /// For a photo in a file.
    fn of_file(photo: &Photo, path: &Path, findings: Findings) -> Result<Self> {
        Self::new(photo, absolute(path), findings, None)
    }

    /// For a photo that has only a name.
    pub fn of_upload(photo: &Photo, name: &str, findings: Findings) -> Result<Self> {
        let name = name.rsplit(['/', '\\']).next().filter(|own| !own.trim_matches('.').is_empty());
        Self::new(photo, name.unwrap_or("photo").into(), findings, Some(photo.bytes().into()))
    }

    fn new(
        photo: &Photo,
        path: PathBuf,
        findings: Findings,
        upload: Option<Vec<u8>>,
    ) -> Result<Self> {
        let (whole, mut viewer) = (photo.whole(), photo.viewer());
        let crop = |insect: &Insect| {
            crop_as_jpeg(
                &mut viewer,
                insect.rect.ok_or_else(|| Refusal::Conflict(NO_DETECTOR.into()))?,
            )
        };
        let crops = findings.insects.iter().map(crop).collect::<Result<_>>()?;
        let preview = jpeg(
            &mut viewer,
            whole,
            PREVIEW_SIDE / whole.width().max(whole.height()),
            PREVIEW_QUALITY,
        )?;
        Ok(Self { fingerprint: fingerprint(photo), path, findings, preview, crops, upload })
    }

    /// For the trip from the machine that made it, with the model of this checksum, to a survey.
    pub fn pack(&self, model: &str) -> Result<Vec<u8>> {
        let looks = Vec::from_iter(self.findings.insects.iter().map(|insect| &insect.look));
        Ok(postcard::to_vec(&(VERSION, model, self, looks))?)
    }

    /// The reverse of [`Self::pack`], for the same version and model alone.
    pub fn unpack(bytes: &[u8], model: &str) -> Result<Self> {
        const DAMAGED: &str = "this entry is damaged";
        let ((version, own_model), rest): ((&str, &str), _) =
            postcard::take_from_bytes(bytes).context(DAMAGED)?;
        ensure!(
            version == VERSION,
            "these results are of instar {version:?}; merge them with that version"
        );
        ensure!(
            own_model == model,
            "these results are of another model; give the one that made them"
        );
        let (mut own, looks): (Self, Vec<Vec<i8>>) = postcard::from_bytes(rest).context(DAMAGED)?;
        own.findings.insects.iter_mut().zip(looks).for_each(|(insect, look)| insect.look = look);
        Ok(own)
    }

    fn file(&self) -> Option<&Path> {
        self.upload.is_none().then_some(&self.path)
    }

    /// The first time that can be believed, or else why there is none.
    fn time(&self, db: &Connection, folder: Option<&str>) -> Result<Result<When, String>> {
        let latest: Option<String> =
            db.first("SELECT max(taken_at) FROM photos WHERE folder = ?", [folder])?.flatten();
        let latest = latest.as_deref().map(day_of).transpose()?;
        let in_exif = self.findings.taken_at.as_ref().and_then(|own| own.parse().ok());
        let in_name = self.path.file_name().and_then(|own| When::within(&own.to_string_lossy()));
        // A folder is named for the day of its photos only if it is the one that holds them.
        let folders =
            Vec::from_iter(self.path.iter().rev().skip(1).take(3).map(|own| own.to_string_lossy()));
        let nested = Vec::from_iter(folders.iter().rev().cloned()).join("/").parse().ok();
        let in_folder = nested.or_else(|| Some(When::within(folders.first()?)?.0));
        let claims = Vec::<When>::from_iter(
            [in_exif, in_name.map(|own| own.0), in_folder].into_iter().flatten(),
        );
        let doubt = claims.first().and_then(|own| own.doubt(latest));
        let sound = claims.into_iter().find(|own| own.doubt(latest).is_none());
        Ok(sound.ok_or(doubt.unwrap_or("neither it nor its name has a time".into())))
    }
}

pub fn crop_as_jpeg(viewer: &mut Viewer, insect: Rect) -> Result<Vec<u8>> {
    let region = crop_of(insect).intersection(&viewer.photo.whole());
    let (short, long) = (region.width().min(region.height()), region.width().max(region.height()));
    jpeg(viewer, region, CROP_SIDE / short.max(long / 2.0), CROP_QUALITY)
}

fn jpeg(viewer: &mut Viewer, region: Rect, scale: f32, quality: u8) -> Result<Vec<u8>> {
    let [width, height] = [region.width(), region.height()]
        .map(|side| (side * scale.min(1.0)).round().max(1.0) as u32);
    viewer.view(region, width, height)?.to_jpeg(quality)
}

impl Survey {
    /// The photos that it holds.
    pub fn fingerprints(&mut self) -> Result<HashSet<Fingerprint>> {
        let all: Vec<i64> = self.peek(|db| db.column("SELECT fingerprint FROM photos", []))?;
        Ok(all.into_iter().map(i64::cast_unsigned).collect())
    }

    /// Adds a photo that the model with this id has identified, unless the survey holds it.
    pub fn add(&mut self, entry: &Entry, model: i64, placement: &Placement) -> Result<Receipt> {
        self.change(|db| {
            let Entry { fingerprint, path, findings, .. } = entry;
            if let Some(receipt) = revisit(db, *fingerprint, placement)? {
                return Ok(receipt);
            }
            let name = placement.site_of(entry.file())?;
            let site = Site::placed(db, &name, placement)?;
            let folder = entry.file().and_then(Path::parent).map(Path::to_string_lossy);
            let time = placement.time.clone().map_or_else(|| entry.time(db, folder.as_deref()), |own| Ok(Ok(own)))?;
            db.run(
                "INSERT INTO photos (site, fingerprint, folder, file, width, height, taken_at, time_problem,
                                     latitude, longitude, model, is_poor)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    site,
                    fingerprint.cast_signed(),
                    folder,
                    path.file_name().unwrap_or_default().to_string_lossy(),
                    findings.width,
                    findings.height,
                    time.as_ref().ok().map(When::to_string),
                    time.as_ref().err(),
                    findings.latitude,
                    findings.longitude,
                    model,
                    findings.outcome == Outcome::PoorPhoto
                ],
            )?;
            let (photo, classes) = (db.last_insert_rowid(), || models::classes(db, model));
            db.run("INSERT INTO pictures VALUES (?, ?, ?)", (photo, &entry.preview, &entry.upload))?;
            for (insect, crop) in findings.insects.iter().zip(&entry.crops) {
                add_sighting(db, photo, insect, crop, (model, &classes))?;
            }
            Ok(Receipt { photo, is_new: true, site: name, differs: false, time_problem: time.err() })
        })
    }

    /// For a photo that it may hold already, which still takes a time that it lacked, and what is
    /// said of its site.
    pub fn revisit(
        &mut self,
        photo: Fingerprint,
        placement: &Placement,
    ) -> Result<Option<Receipt>> {
        self.change(|db| revisit(db, photo, placement))
    }
}

fn revisit(
    db: &Connection,
    fingerprint: Fingerprint,
    placement: &Placement,
) -> Result<Option<Receipt>> {
    let sql =
        "SELECT photos.id, name, taken_at, time_problem FROM photos JOIN sites ON sites.id = site
               WHERE fingerprint = ?";
    let held: Option<(i64, String, Option<String>, Option<String>)> =
        db.rows(sql, [fingerprint.cast_signed()])?.pop();
    let Some((photo, site, taken_at, problem)) = held else { return Ok(None) };
    let is_same_site =
        placement.site.as_ref().is_none_or(|own| own.trim().eq_ignore_ascii_case(&site));
    let is_same_time = placement
        .time
        .as_ref()
        .zip(taken_at)
        .is_none_or(|(given, own)| own.starts_with(&given.to_string()));
    if is_same_site {
        Site::placed(db, &site, placement)?;
    }
    if let (Some(time), Some(_)) = (&placement.time, &problem) {
        crate::photos::set_time(db, photo, time)?;
    }
    Ok(Some(Receipt {
        photo,
        is_new: false,
        site,
        differs: !(is_same_site && is_same_time),
        time_problem: problem.filter(|_| placement.time.is_none()),
    }))
}
