//! The HTTP API, and the page that uses it.

mod app;
mod failure;
mod guard;
mod identify;
mod models;
mod page;
mod photos;
mod review;
mod sites;

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use anyhow::{Context, Result};
use app::App;
use axum::{Json, Router, extract::DefaultBodyLimit, middleware, routing::get};
use guard::Guard;
use instar_core::{Answering, Model, Runtime};
use utoipa::OpenApi;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{Survey, rules::Rule};

/// The most bytes in an upload. A 200-megapixel phone writes about half of that.
const MOST_UPLOAD: usize = 100_000_000;

/// How a server is set up.
pub struct Settings {
    /// Where it listens.
    pub address: SocketAddr,
    /// What every request must carry. Away from loopback, one is made up if there is none.
    pub token: Option<String>,
    /// Beside the survey's own.
    pub rules: Vec<Rule>,
    /// What the model may answer.
    pub answering: Answering,
}

/// A server that holds its port, and is yet to answer.
pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
    app: Arc<App>,
}

#[derive(OpenApi)]
#[openapi(
    info(title = "instar", description = "Finds, names and counts crop pests in photos."),
    components(schemas(failure::Problem))
)]
struct Api;

impl Server {
    /// The named model becomes the survey's.
    pub fn bind(
        survey: Survey,
        model: (Model, String),
        settings: Settings,
        runtime: Runtime,
    ) -> Result<Self> {
        let Settings { address, token, rules, answering } = settings;
        let guard = Guard::new(address.ip(), token)?.into();
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; try another --port"))?;
        Ok(Self {
            listener,
            guard,
            app: App::new(survey, model, rules, answering, runtime)?.into(),
        })
    }

    /// Where its page is.
    pub fn url(&self) -> Result<String> {
        let query =
            self.guard.token.as_ref().map(|token| format!("?token={token}")).unwrap_or_default();
        Ok(format!("http://{}/{query}", self.listener.local_addr()?))
    }

    /// Answers until the program ends. Whatever it has acknowledged is on the disk by then.
    pub fn run(self) -> Result<()> {
        let Self { listener, guard, app } = self;
        let mut builder = tokio::runtime::Builder::new_current_thread();
        // Each thread keeps memory of its own, so there are only a few more than can compute.
        builder.enable_all().max_blocking_threads(app.runtime.threads + 3).build()?.block_on(
            async {
                listener.set_nonblocking(true)?;
                Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, router(app, guard))
                    .await?)
            },
        )
    }
}

fn router(app: Arc<App>, guard: Arc<Guard>) -> Router {
    let uploads =
        OpenApiRouter::new().routes(routes!(identify::identify)).routes(routes!(identify::add));
    let (router, mut api) = OpenApiRouter::with_openapi(Api::openapi())
        .merge(uploads.layer(DefaultBodyLimit::max(MOST_UPLOAD)))
        .routes(routes!(sites::health))
        .routes(routes!(sites::overview))
        .routes(routes!(sites::change))
        .routes(routes!(sites::counts))
        .routes(routes!(sites::workbook))
        .routes(routes!(sites::add_rule))
        .routes(routes!(sites::remove_rule))
        .routes(routes!(photos::list))
        .routes(routes!(photos::show, photos::change))
        .routes(routes!(photos::preview))
        .routes(routes!(photos::add_box))
        .routes(routes!(photos::move_box))
        .routes(routes!(review::review))
        .routes(routes!(review::crop))
        .routes(routes!(review::evidence))
        .routes(routes!(review::name))
        .routes(routes!(review::undo))
        .routes(routes!(models::teach))
        .routes(routes!(models::adopt))
        .routes(routes!(models::download))
        .split_for_parts();
    failure::document(&mut api);
    router
        .route("/openapi.json", get(async || Json(api)))
        .fallback(page::file)
        .layer(middleware::from_fn(failure::as_json))
        .layer(middleware::from_fn_with_state(guard, guard::check))
        .with_state(app)
}
