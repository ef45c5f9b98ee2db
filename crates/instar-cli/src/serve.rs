//! `instar serve`

use std::{
    io::{self, Write},
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use instar_survey::{
    Survey,
    server::{Server, Settings},
};

use crate::{
    answering::Asking,
    machine::Machine,
    paths::data_folder,
    report::Finish,
    surveying::{RulesChoice, model_for},
};

const USUAL_PORT: u16 = 8734;

/// Serve a page for adding, reviewing and counting photos, and an HTTP API
#[derive(Args)]
pub struct Serve {
    /// The survey, which is made if need be [default: one in your data folder]
    survey: Option<PathBuf>,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    rules: RulesChoice,
    /// The port; 0 is any that is free
    #[arg(long, value_name = "N", default_value_t = USUAL_PORT)]
    port: u16,
    /// The address to listen on; 0.0.0.0 lets phones in, with a token
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// What requests must carry [default: none on loopback, and elsewhere a new one]
    #[arg(long, env = "INSTAR_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Open the page in your browser
    #[arg(long)]
    open: bool,
}

impl Serve {
    pub fn run(self, machine: &Machine) -> Result<Finish> {
        let (rules, path) = (self.rules.read()?, self.survey.map_or_else(usual_survey, Ok)?);
        let mut survey = Survey::open_or_create(&path)?;
        let (model, answering) = model_for(&mut survey, &self.asking)?;
        let runtime = machine.start()?;
        let progress = runtime.progress.clone();
        progress.note(&format!("the survey is {}, and its model is {}", path.display(), model.1));
        let settings = Settings {
            address: (self.host, self.port).into(),
            token: self.token,
            rules,
            answering,
        };
        let server = Server::bind(survey, model, settings, runtime)?;
        let url = server.url()?;
        writeln!(io::stdout(), "{url}")?;
        if self.host.is_unspecified() {
            progress.note(&format!(
                "on a phone, put this computer's own address in place of {}",
                self.host
            ));
        }
        if self.open && open::that_detached(&url).is_err() {
            progress.warn("no browser could be started; open that link in one");
        }
        server.run().map(|()| Finish::AllDone)
    }
}

/// Opens the page of a server that is running already, if there is one.
pub fn reopen() -> bool {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, USUAL_PORT));
    TcpStream::connect(address).is_ok() && open::that_detached(format!("http://{address}/")).is_ok()
}

fn usual_survey() -> Result<PathBuf> {
    let folder = data_folder().context("name a survey")?;
    std::fs::create_dir_all(&folder)?;
    Ok(folder.join("survey.sqlite"))
}
