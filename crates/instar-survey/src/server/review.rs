//! Looking at insects, and naming them.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
    response::IntoResponse,
};
use instar_data::{Photo, draw_heat};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{app::Shared, failure::Reply, photos::picture};
use crate::{
    photos,
    refusal::Refusal,
    review::{Filter, Review},
};

#[derive(Deserialize, ToSchema)]
pub struct Naming {
    /// Any sighting of each insect.
    #[schema(min_items = 1)]
    sightings: Vec<i64>,
    /// A class, a new name, or `not an insect`.
    label: String,
}

#[derive(Serialize, ToSchema)]
pub struct Action {
    /// What undoes it.
    action: i64,
}

/// Insects in groups that look alike
#[utoipa::path(get, path = "/v1/review", params(Filter), responses((status = OK, body = Review)))]
pub async fn review(State(app): Shared, Query(filter): Query<Filter>) -> Reply<Json<Review>> {
    Ok(Json(app.read(move |db| Review::read(db, &filter)).await?))
}

/// What is in a box
#[utoipa::path(get, path = "/v1/sightings/{id}/crop", params(("id" = i64, Path)), responses((status = OK, content_type = "image/jpeg")))]
pub async fn crop(State(app): Shared, Path(id): Path<i64>) -> Reply<impl IntoResponse> {
    Ok(picture("image/jpeg", app.read(move |db| photos::crop(db, id)).await?))
}

/// The same, lit where the model looked
#[utoipa::path(get, path = "/v1/sightings/{id}/evidence", params(("id" = i64, Path)), responses((status = OK, content_type = "image/png")))]
pub async fn evidence(State(app): Shared, Path(id): Path<i64>) -> Reply<impl IntoResponse> {
    let crop = Photo::from_bytes(app.clone().read(move |db| photos::crop(db, id)).await?)?;
    Ok(picture(
        "image/png",
        app.compute(move |app| draw_heat(&crop, &app.current().1.evidence(&crop)?)).await?,
    ))
}

/// Gives some insects one name
#[utoipa::path(post, path = "/v1/corrections", request_body = Naming, responses((status = OK, body = Action)))]
pub async fn name(
    State(app): Shared,
    Json(Naming { sightings, label }): Json<Naming>,
) -> Reply<Json<Action>> {
    if sightings.is_empty() {
        return Err(Refusal::Invalid("there are no sightings to name".into()).into());
    }
    Ok(Json(Action {
        action: app.with_survey(move |survey| survey.name(&sightings, &label)).await?,
    }))
}

/// Takes that back
#[utoipa::path(delete, path = "/v1/corrections/{action}", params(("action" = i64, Path)), responses((status = NO_CONTENT)))]
pub async fn undo(State(app): Shared, Path(action): Path<i64>) -> Reply<StatusCode> {
    app.with_survey(move |survey| survey.undo(action)).await.map(|()| StatusCode::NO_CONTENT)
}
