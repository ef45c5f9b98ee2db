//! What every request shares.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::extract::State;
use instar_core::{Answering, Identifier, Model, Runtime};
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::{failure::Reply, models::Job};
use crate::{Survey, rules::Rule, store::lock};

/// Uploads that may be under way, for each thread and at least.
const QUEUE: [usize; 2] = [8, 48];

pub type Shared = State<Arc<App>>;

pub struct App {
    pub survey: Mutex<Survey>,
    /// The model that answers, and its id in the survey.
    current: Mutex<Arc<(i64, Identifier)>>,
    pub answering: Answering,
    pub runtime: Runtime,
    pub rules: Vec<Rule>,
    pub job: Arc<Job>,
    pub queue: Semaphore,
    cores: Arc<Semaphore>,
}

impl App {
    pub fn new(
        mut survey: Survey,
        (model, name): (Model, String),
        rules: Vec<Rule>,
        answering: Answering,
        runtime: Runtime,
    ) -> Result<Self> {
        let identifier = Identifier::new(model.clone(), &answering, &runtime)?;
        Ok(Self {
            current: Mutex::new(Arc::new((survey.adopt(&model, &name)?, identifier))),
            survey: survey.into(),
            queue: Semaphore::new((QUEUE[0] * runtime.threads).max(QUEUE[1])),
            cores: Semaphore::new(runtime.threads).into(),
            job: Arc::default(),
            answering,
            runtime,
            rules,
        })
    }

    pub fn current(&self) -> Arc<(i64, Identifier)> {
        self.current.lock().expect("nothing panics while holding the lock").clone()
    }

    pub fn replace(&self, model: i64, identifier: Identifier) {
        *self.current.lock().expect("nothing panics while holding the lock") =
            Arc::new((model, identifier));
    }

    /// Runs networks, once a core is free.
    pub async fn compute<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        // The work holds the core, since it goes on even if the client has left.
        let core = self.cores.clone().acquire_owned().await?;
        Ok(tokio::task::spawn_blocking(move || (work(&self), drop(core)).0).await??)
    }

    pub async fn with_survey<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&mut Survey) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        Ok(tokio::task::spawn_blocking(move || work(&mut lock(&self.survey))).await??)
    }

    pub async fn read<T: Send + 'static>(
        self: Arc<Self>,
        read: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        self.with_survey(|survey| survey.read(read)).await
    }
}
