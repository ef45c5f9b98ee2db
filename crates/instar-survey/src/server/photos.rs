//! The survey's photos and their boxes.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, Query, State},
    http::header,
    response::IntoResponse,
};
use instar_data::Rect;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{
    app::{App, Shared},
    failure::Reply,
    identify::invalid,
};
use crate::{
    When,
    corrections::{Drawn, photo_of},
    names::Names,
    photos::{self, Original, PhotoView},
    store::lock,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// A site's id, from `/v1/survey`.
    site: Option<i64>,
    /// The id of the last photo of the page before.
    before: Option<i64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PhotoChange {
    /// Local time, as `2026-07-14T09:12`.
    taken_at: Option<String>,
    /// Overrules what was made of a trap's card.
    is_new_card: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
pub struct Boxed {
    /// Left, top, right and bottom, in pixels of the upright photo.
    #[serde(rename = "box")]
    #[schema(value_type = Vec<f32>, min_items = 4, max_items = 4)]
    rect: Rect,
}

pub fn picture(kind: &'static str, bytes: Vec<u8>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, kind)], bytes)
}

/// The photos that were added last
#[utoipa::path(get, path = "/v1/photos", operation_id = "photos", params(Listing), responses((status = OK, body = [PhotoView])))]
pub async fn list(
    State(app): Shared,
    Query(Listing { site, before }): Query<Listing>,
) -> Reply<Json<Vec<PhotoView>>> {
    Ok(Json(app.read(move |db| PhotoView::page(db, site, before)).await?))
}

/// One photo
#[utoipa::path(get, path = "/v1/photos/{id}", operation_id = "photo", params(("id" = i64, Path)), responses((status = OK, body = PhotoView)))]
pub async fn show(State(app): Shared, Path(id): Path<i64>) -> Reply<Json<PhotoView>> {
    Ok(Json(app.read(move |db| PhotoView::read(db, &Names::read(db)?, id)).await?))
}

/// Sets a photo's time, or says whether it shows a new card
#[utoipa::path(patch, path = "/v1/photos/{id}", operation_id = "change_photo", request_body = PhotoChange, params(("id" = i64, Path)), responses((status = OK, body = PhotoView)))]
pub async fn change(
    State(app): Shared,
    Path(id): Path<i64>,
    Json(change): Json<PhotoChange>,
) -> Reply<Json<PhotoView>> {
    let time = change.taken_at.as_deref().map(str::parse::<When>).transpose().map_err(invalid)?;
    let work = move |db: &_| {
        time.iter().try_for_each(|time| photos::set_time(db, id, time))?;
        change.is_new_card.map_or(Ok(()), |is_new| photos::set_card(db, id, is_new))
    };
    app.clone().with_survey(move |survey| survey.change(|db| work(db))).await?;
    show(State(app), Path(id)).await
}

/// A photo as a JPEG of at most 1,280 pixels
#[utoipa::path(get, path = "/v1/photos/{id}/preview", params(("id" = i64, Path)), responses((status = OK, content_type = "image/jpeg")))]
pub async fn preview(State(app): Shared, Path(id): Path<i64>) -> Reply<impl IntoResponse> {
    Ok(picture("image/jpeg", app.read(move |db| photos::preview(db, id)).await?))
}

/// Boxes an insect that was missed
#[utoipa::path(post, path = "/v1/photos/{id}/boxes", request_body = Boxed, params(("id" = i64, Path)), responses((status = OK, body = PhotoView)))]
pub async fn add_box(
    State(app): Shared,
    Path(id): Path<i64>,
    Json(boxed): Json<Boxed>,
) -> Reply<Json<PhotoView>> {
    draw(app, id, None, boxed.rect).await
}

/// Moves a box
#[utoipa::path(put, path = "/v1/sightings/{id}/box", request_body = Boxed, params(("id" = i64, Path)), responses((status = OK, body = PhotoView)))]
pub async fn move_box(
    State(app): Shared,
    Path(id): Path<i64>,
    Json(boxed): Json<Boxed>,
) -> Reply<Json<PhotoView>> {
    let photo = app.clone().read(move |db| photo_of(db, id)).await?;
    draw(app, photo, Some(id), boxed.rect).await
}

async fn draw(
    app: Arc<App>,
    photo: i64,
    sighting: Option<i64>,
    rect: Rect,
) -> Reply<Json<PhotoView>> {
    let work = move |app: &App| {
        let (original, current) =
            (lock(&app.survey).peek(|db| Original::read(db, photo))?, app.current());
        let drawn = Drawn::new(&original, rect, &current.1)?;
        lock(&app.survey).draw(photo, sighting, &drawn, current.0)
    };
    app.clone().compute(work).await?;
    show(State(app), Path(photo)).await
}
