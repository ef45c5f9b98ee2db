//! Photos that are sent to the server.

use std::{collections::HashMap, time::Duration};

use anyhow::{Result, bail};
use axum::{
    Json,
    extract::{Multipart, State},
    http::{HeaderMap, StatusCode, header},
};
use instar_core::{
    Identifier, fingerprint,
    record::{Findings, Record, Status},
};
use instar_data::Photo;
use tokio::sync::SemaphorePermit;
use utoipa::ToSchema;

use super::{
    MOST_UPLOAD,
    app::{App, Shared},
    failure::{Failure, Reply},
};
use crate::{
    Entry, Placement,
    names::Names,
    photos::PhotoView,
    refusal::{Refusal, typed_name},
    store::lock,
};

/// An upload that stalls gives up its place in the queue.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct PhotoForm {
    #[schema(format = Binary, content_media_type = "application/octet-stream")]
    photo: String,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct SurveyForm {
    #[schema(format = Binary, content_media_type = "application/octet-stream")]
    photo: String,
    /// Its name. It is made if it is new.
    site: String,
    /// Makes the site a trap.
    trap: Option<bool>,
    /// Local time, as `2026-07-14T09:12`. By default, that in the photo or in its name.
    taken_at: Option<String>,
}

const SURVEY_FIELDS: [&str; 3] = ["site", "trap", "taken_at"];

struct Upload {
    name: String,
    bytes: Vec<u8>,
    fields: HashMap<String, String>,
}

impl Upload {
    async fn receive<'a>(
        app: &'a App,
        headers: &HeaderMap,
        form: Multipart,
    ) -> Reply<(Self, SemaphorePermit<'a>)> {
        let length = headers
            .get(header::CONTENT_LENGTH)
            .and_then(|own| own.to_str().ok()?.parse::<usize>().ok());
        if length.is_some_and(|own| own > MOST_UPLOAD) {
            return Err(Failure(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("an upload may have {} MB", MOST_UPLOAD / 1_000_000),
            ));
        }
        let Ok(place) = app.queue.try_acquire() else {
            // A client that is cut off while it sends would never read the answer.
            let _ = tokio::time::timeout(PATIENCE, drain(form)).await;
            return Err(Failure(
                StatusCode::SERVICE_UNAVAILABLE,
                "too many photos are waiting; try again".into(),
            ));
        };
        let too_slow = |_| Failure(StatusCode::REQUEST_TIMEOUT, "the upload took too long".into());
        Ok((tokio::time::timeout(PATIENCE, Self::read(form)).await.map_err(too_slow)??, place))
    }

    async fn read(mut form: Multipart) -> Result<Self> {
        let (mut photo, mut fields) = (None, HashMap::new());
        while let Some(field) = form.next_field().await? {
            match field.name().unwrap_or_default() {
                "photo" if photo.is_some() => {
                    bail!(Refusal::Invalid("send one photo at a time".into()))
                }
                "photo" => {
                    photo = Some((
                        field.file_name().unwrap_or("photo").into(),
                        field.bytes().await?.into(),
                    ))
                }
                name => drop(fields.insert(name.to_owned(), field.text().await?)),
            }
        }
        let (name, bytes) =
            photo.ok_or(Refusal::Invalid("the form has no field called photo".into()))?;
        Ok(Self { name, bytes, fields })
    }

    fn placement(&self) -> Result<Placement> {
        let field =
            |name: &str| self.fields.get(name).map(|own| own.trim()).filter(|own| !own.is_empty());
        if let Some(name) = self.fields.keys().find(|own| !SURVEY_FIELDS.contains(&own.as_str())) {
            let known = SURVEY_FIELDS.join(", ");
            bail!(Refusal::Invalid(format!("the form takes photo, {known}, and not {name:?}")));
        }
        let site = field("site").ok_or(Refusal::Invalid("the form names no site".into()))?;
        let is_trap = field("trap").map_or(Ok(false), str::parse);
        Ok(Placement {
            site: Some(typed_name(site, "a site's name")?.into()),
            is_trap: is_trap.or(Err(Refusal::Invalid("trap is true or false".into())))?,
            time: field("taken_at").map(str::parse).transpose().map_err(invalid)?,
            ..Placement::default()
        })
    }
}

async fn drain(mut form: Multipart) {
    while let Ok(Some(_)) = form.next_field().await {}
}

pub fn invalid(error: anyhow::Error) -> Refusal {
    Refusal::Invalid(format!("{error:#}"))
}

fn findings(identifier: &Identifier, photo: &Photo) -> Result<Findings> {
    match identifier.identify(String::new(), Ok(photo)).status {
        Status::Ok(findings) => Ok(findings),
        Status::Failed { error } => bail!(Refusal::Invalid(error)),
    }
}

/// Finds and names the insects in a photo, and keeps nothing
#[utoipa::path(post, path = "/v1/identify", request_body(content = inline(PhotoForm), content_type = "multipart/form-data"),
    responses((status = OK, body = Record)))]
pub async fn identify(
    State(app): Shared,
    headers: HeaderMap,
    form: Multipart,
) -> Reply<Json<Record>> {
    let (Upload { name: file, bytes, .. }, _place) = Upload::receive(&app, &headers, form).await?;
    let work = |app: &App| findings(&app.current().1, &Photo::from_bytes(bytes).map_err(invalid)?);
    Ok(Json(Record { file, status: Status::Ok(app.clone().compute(work).await?) }))
}

/// Adds a photo to the survey, unless it is there
#[utoipa::path(post, path = "/v1/photos", request_body(content = inline(SurveyForm), content_type = "multipart/form-data"),
    responses((status = OK, body = PhotoView)))]
pub async fn add(
    State(app): Shared,
    headers: HeaderMap,
    form: Multipart,
) -> Reply<Json<PhotoView>> {
    let (upload, _place) = Upload::receive(&app, &headers, form).await?;
    let placement = upload.placement()?;
    let work = move |app: &App| {
        let (photo, current) = (Photo::from_bytes(upload.bytes).map_err(invalid)?, app.current());
        if let Some(receipt) = lock(&app.survey).revisit(fingerprint(&photo), &placement)? {
            return Ok(receipt);
        }
        let entry = Entry::of_upload(&photo, &upload.name, findings(&current.1, &photo)?)?;
        lock(&app.survey).add(&entry, current.0, &placement)
    };
    let photo = app.clone().compute(work).await?.photo;
    Ok(Json(app.clone().read(move |db| PhotoView::read(db, &Names::read(db)?, photo)).await?))
}
