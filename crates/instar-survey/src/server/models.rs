//! Teaching and changing models, which go on after their request is answered.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::{Result, anyhow};
use axum::{
    extract::{Path, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use instar_core::{Identifier, Progress, Runtime, Unit};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    app::{App, Shared},
    failure::Reply,
};
use crate::{models, refusal::Refusal, store::lock, teaching};

/// The one long job that may be under way.
#[derive(Default)]
pub struct Job(Mutex<JobState>);

#[derive(Clone, Default, Serialize, ToSchema)]
pub struct JobState {
    is_running: bool,
    stage: String,
    done: u64,
    total: u64,
    /// Why the last one failed.
    error: Option<String>,
}

impl Job {
    pub fn state(&self) -> MutexGuard<'_, JobState> {
        self.0.lock().expect("nothing panics while holding the lock")
    }
}

/// Tells a [`Job`] how it is going.
struct Reporter(Arc<Job>);

impl Progress for Reporter {
    fn begin(&self, stage: &str, _: Unit, done: u64, total: u64) {
        *self.0.state() =
            JobState { is_running: true, stage: stage.into(), done, total, error: None };
    }

    fn advance(&self, units: u64) {
        self.0.state().done += units;
    }
}

fn start(
    app: Arc<App>,
    work: impl FnOnce(&App, &Runtime) -> Result<()> + Send + 'static,
) -> Reply<StatusCode> {
    let mut state = app.job.state();
    if state.is_running {
        return Err(Refusal::Conflict(format!("wait for this to end: {}", state.stage)).into());
    }
    *state = JobState { is_running: true, stage: "starting".into(), ..JobState::default() };
    drop(state);
    std::thread::spawn(move || {
        let runtime =
            Runtime { progress: Arc::new(Reporter(app.job.clone())), ..app.runtime.clone() };
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&app, &runtime)));
        let error = outcome.unwrap_or_else(|_| Err(anyhow!("it crashed"))).err();
        *app.job.state() =
            JobState { error: error.map(|own| format!("{own:#}")), ..JobState::default() };
    });
    Ok(StatusCode::ACCEPTED)
}

fn change_to(app: &App, id: i64, runtime: &Runtime) -> Result<()> {
    if app.current().0 != id {
        let (model, _) = lock(&app.survey).peek(|db| models::load(db, id))?;
        let identifier = Identifier::new(model, &app.answering, &app.runtime)?;
        lock(&app.survey).change(|db| models::make_current(db, id))?;
        app.replace(id, identifier);
    }
    teaching::score_again(&app.survey, (id, &app.current().1), runtime)
}

/// Teaches a model the corrections, and scores the survey again with it; /v1/survey shows how it goes
#[utoipa::path(post, path = "/v1/models", responses((status = ACCEPTED)))]
pub async fn teach(State(app): Shared) -> Reply<StatusCode> {
    start(app, |app, runtime| {
        let old = app.current();
        change_to(
            app,
            teaching::teach(&app.survey, (old.0, &old.1), &app.answering, runtime)?,
            runtime,
        )
    })
}

/// Goes over to one of the survey's models, and scores the survey again with it
#[utoipa::path(post, path = "/v1/models/{id}/use", params(("id" = i64, Path)), responses((status = ACCEPTED)))]
pub async fn adopt(State(app): Shared, Path(id): Path<i64>) -> Reply<StatusCode> {
    app.clone().read(move |db| models::classes(db, id)).await?;
    start(app, move |app, runtime| change_to(app, id, runtime))
}

/// A model's file
#[utoipa::path(get, path = "/v1/models/{id}/file", params(("id" = i64, Path)), responses((status = OK, content_type = "application/octet-stream")))]
pub async fn download(State(app): Shared, Path(id): Path<i64>) -> Reply<impl IntoResponse> {
    let (bytes, _) = app.read(move |db| models::bytes(db, id)).await?;
    Ok((
        [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"model-{id}.safetensors\""))],
        bytes,
    ))
}
