//! The survey as a whole: its sites, counts and rules.

use std::collections::BTreeSet;

use axum::{
    Json,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{app::Shared, failure::Reply, models::JobState};
use crate::{
    Survey,
    counts::Counts,
    models::{self, ModelSummary},
    names::PERSON,
    rules::Rule,
    sites::Site,
    store::Queries,
};

#[derive(Serialize, ToSchema)]
pub struct Overview {
    sites: Vec<Site>,
    /// The newest first.
    models: Vec<ModelSummary>,
    /// The present model's classes, and the names that people have given.
    labels: BTreeSet<String>,
    /// How many insects a person has named.
    reviewed: usize,
    /// Whether some insects still have the answers of another model.
    has_old_answers: bool,
    job: JobState,
}

#[derive(Deserialize, ToSchema)]
pub struct SiteChange {
    is_trap: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    /// A site's name; by default, all of them.
    site: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CountsAndRules {
    #[serde(flatten)]
    counts: Counts,
    rules: Vec<RuleState>,
}

#[derive(Serialize, ToSchema)]
struct RuleState {
    /// `None` for one from a file.
    id: Option<i64>,
    rule: String,
    /// Why it cannot be answered.
    error: Option<String>,
}

/// Whether the server is up; it needs no token
#[utoipa::path(get, path = "/health", responses((status = OK, body = Object)))]
pub async fn health() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

/// The survey's sites, models and names
#[utoipa::path(get, path = "/v1/survey", responses((status = OK, body = Overview)))]
pub async fn overview(State(app): Shared) -> Reply<Json<Overview>> {
    // Before the rest, so that a job that has ended has left its mark on it.
    let job = app.job.state().clone();
    let model = app.current().0;
    let overview = app.read(move |db| {
        let mut labels =
            BTreeSet::from_iter(db.column("SELECT label FROM names WHERE model = ?", [PERSON])?);
        labels.extend(models::classes(db, model)?.into_iter().map(|class| class.label));
        let sql =
            "SELECT count(*) FROM insects WHERE name IN (SELECT id FROM names WHERE model = ?)";
        let reviewed = db.first(sql, [PERSON])?.unwrap_or(0);
        let sql =
            "SELECT 1 FROM insects WHERE name IN (SELECT id FROM names WHERE model NOT IN (?, ?))";
        let has_old_answers = db.first::<i64>(sql, [PERSON, model])?.is_some();
        Ok(Overview {
            sites: Site::all(db)?,
            models: models::summaries(db)?,
            labels,
            reviewed,
            has_old_answers,
            job,
        })
    });
    Ok(Json(overview.await?))
}

/// Makes a site a trap or a field
#[utoipa::path(patch, path = "/v1/sites/{id}", operation_id = "change_site", request_body = SiteChange, params(("id" = i64, Path)), responses((status = NO_CONTENT)))]
pub async fn change(
    State(app): Shared,
    Path(id): Path<i64>,
    Json(change): Json<SiteChange>,
) -> Reply<StatusCode> {
    app.with_survey(move |survey| survey.set_kind(id, change.is_trap))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Counts by day and taxon, and the answers to the rules
#[utoipa::path(get, path = "/v1/counts", params(Which), responses((status = OK, body = CountsAndRules)))]
pub async fn counts(
    State(app): Shared,
    Query(Which { site }): Query<Which>,
) -> Reply<Json<CountsAndRules>> {
    let given = Vec::from_iter(app.rules.iter().map(|rule| (None, rule.clone())));
    let work = move |survey: &mut Survey| {
        let (mut sound, mut rules) = (Vec::new(), Vec::new());
        // The page must still work when a rule's pest is yet to be taught.
        for (id, rule) in
            survey.rules()?.into_iter().map(|(id, rule)| (Some(id), rule)).chain(given)
        {
            let error = survey.can_answer(&rule).err().map(|own| format!("{own:#}"));
            let is_elsewhere = site.as_ref().is_some_and(|own| !rule.names(own));
            // A fault in the rules' file, such as a misspelt site, shows on every site's page.
            if is_elsewhere && (id.is_some() || error.is_none()) {
                continue;
            }
            sound.extend(error.is_none().then(|| rule.clone()));
            rules.push(RuleState { id, rule: rule.to_string(), error });
        }
        Ok(CountsAndRules { counts: survey.counts(site.as_deref(), &sound)?, rules })
    };
    Ok(Json(app.with_survey(work).await?))
}

/// Every site's counts and insects, as a workbook
#[utoipa::path(get, path = "/v1/survey.xlsx", responses((status = OK, content_type = "application/octet-stream")))]
pub async fn workbook(State(app): Shared) -> Reply<impl IntoResponse> {
    let write = |survey: &mut Survey| {
        let mut bytes = Vec::new();
        survey.write_xlsx(&mut bytes).map(|()| bytes)
    };
    Ok(([(header::CONTENT_DISPOSITION, "attachment")], app.with_survey(write).await?))
}

/// Keeps a rule in the survey
#[utoipa::path(post, path = "/v1/rules", request_body = Rule, responses((status = NO_CONTENT)))]
pub async fn add_rule(State(app): Shared, Json(rule): Json<Rule>) -> Reply<StatusCode> {
    app.with_survey(|survey| survey.add_rule(rule)).await.map(|()| StatusCode::NO_CONTENT)
}

/// Drops one
#[utoipa::path(delete, path = "/v1/rules/{id}", params(("id" = i64, Path)), responses((status = NO_CONTENT)))]
pub async fn remove_rule(State(app): Shared, Path(id): Path<i64>) -> Reply<StatusCode> {
    app.with_survey(move |survey| survey.remove_rule(id)).await.map(|()| StatusCode::NO_CONTENT)
}
