//! `instar reproduce`

mod outcome;
mod page;
mod plan;
mod round;
mod settings;
mod tables;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::HumanDuration;
use instar_core::{
    Detector, Model, Runtime, Splitting,
    files::{Existing, write_atomically},
    train::Recipe,
};
use instar_data::LabelledSet;
use outcome::Outcome;
use page::Chapter;
use plan::{Network, Source, Study, Table};
use round::{Outcomes, Round};
use settings::{Settings, seconds_to_train};

use crate::{
    Libtorch, html, machine::Machine, paths::name_of, report::Finish, table::Rows, table::cells,
};

/// Run every study of a paper on a set, and write a report; the same command goes on with it
#[derive(Args)]
pub struct Reproduce {
    #[command(flatten)]
    settings: Settings,
    /// The folder for the report, its tables, and each row's model and logits
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Repeat everything with this many seeds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// Only say what it would cost
    #[arg(long)]
    dry_run: bool,
}

/// What is the same in every round.
struct Agenda {
    tables: Vec<Table>,
    /// Each once.
    networks: Vec<Network>,
    /// Why a backbone is not run.
    obstacles: BTreeMap<&'static str, String>,
    /// Photos and a recipe for a detector, where one is trained.
    boxed: Option<(LabelledSet, Recipe)>,
}

impl Reproduce {
    pub fn run(self, machine: &Machine, libtorch: &dyn Libtorch) -> Result<Finish> {
        let (settings, name) = (&self.settings, name_of(&self.settings.data));
        let (set, boxed) = settings.sets()?;
        self.check_folder(&set)?;
        let runtime = machine.start()?;
        let has_resnext = settings.study == Study::LiNet
            && settings.obstacle("resnext50", false, &runtime)?.is_none();
        let backbone = if has_resnext { "resnext50" } else { "resnet50" };
        let detector = boxed.as_ref().map(|_| settings.detector_recipe(&runtime)).transpose()?;
        let (recipe, how_trained) = detector.unzip();
        let mut agenda = Agenda::new(settings.study.tables(backbone), boxed.zip(recipe));
        agenda.find_obstacles(settings, false, &runtime)?;
        runtime.progress.note(&self.cost(&agenda, &set)?);
        if self.dry_run {
            return Ok(Finish::AllDone);
        }
        agenda.find_obstacles(settings, true, &runtime)?;
        let identity = settings.identity(&set);
        write_atomically(&self.marker(), Existing::Replace, |out| {
            Ok(out.write_all(identity.as_bytes())?)
        })?;

        let (mut chapters, mut failures) = (Vec::new(), Vec::new());
        for splitting in settings.splittings(&set) {
            let (mut rounds, mut seeds) = (Vec::new(), Vec::new());
            for seed in 0..self.seeds {
                let (set, folder) = (
                    splitting.apply(&set, seed, &runtime, &mut failures)?,
                    self.folder(splitting, seed),
                );
                let round =
                    Round { name: &name, set, seed, folder, machine, libtorch, runtime: &runtime };
                seeds.push(self.play(&round, &agenda)?);
                rounds.push(round);
            }
            let (study, stem) = (settings.study, &self.out.join(splitting.to_string()));
            let chapter = Chapter {
                study,
                tables: &agenda.tables,
                backbone,
                round: &rounds[0],
                seeds: &seeds,
                stem,
            };
            chapters.push(maud::html! { h1 { "On the " (splitting) " split" } (chapter.write()?) });
        }
        let (report, title) =
            (self.out.join("report.html"), format!("{} on {name}", settings.study.title()));
        let body = maud::html! { (html::table(&self.method(&agenda, how_trained), 2)) @for own in chapters { (own) } };
        html::write(&report, Existing::Replace, &title, body)?;
        writeln!(io::stdout(), "Wrote {}.", report.display())?;
        Ok(Finish::with_failures(failures.len()))
    }

    fn folder(&self, splitting: Splitting, seed: u64) -> PathBuf {
        self.out.join(format!("{splitting}-{seed}"))
    }

    fn marker(&self) -> PathBuf {
        self.out.join("study.id")
    }

    fn check_folder(&self, set: &LabelledSet) -> Result<()> {
        let is_empty = !self.out.exists() || fs::read_dir(&self.out)?.next().is_none();
        ensure!(
            is_empty
                || fs::read_to_string(self.marker())
                    .is_ok_and(|own| own == self.settings.identity(set)),
            "{} holds other files, or a study of other photos or settings; choose another folder",
            self.out.display()
        );
        Ok(())
    }

    fn cost(&self, agenda: &Agenda, set: &LabelledSet) -> Result<String> {
        let (mut count, mut seconds) = (0, 0.0);
        for splitting in self.settings.splittings(set) {
            for folder in (0..self.seeds).map(|seed| self.folder(splitting, seed)) {
                let left =
                    agenda.runnable().filter(|own| !Outcome::is_saved(&folder.join(own.key())));
                let mut jobs = left
                    .map(|own| Ok((set, self.settings.recipe(own)?)))
                    .collect::<Result<Vec<_>>>()?;
                let lacks_detector = !round::model_file(&folder, "detector").exists();
                jobs.extend(
                    agenda
                        .boxed
                        .iter()
                        .filter(|_| lacks_detector)
                        .map(|(set, own)| (set, own.clone())),
                );
                for (set, recipe) in jobs {
                    count += 1;
                    seconds += seconds_to_train(&recipe, set.photos.len() * 7 / 10)?;
                }
            }
        }
        let time = HumanDuration(Duration::from_secs_f64(seconds));
        Ok(format!(
            "networks left to train: {count}, which is roughly {time} on two cores of a recent processor"
        ))
    }

    fn play(&self, round: &Round, agenda: &Agenda) -> Result<Outcomes> {
        round.save_split()?;
        let mut outcomes = Outcomes::new();
        for network in &agenda.networks {
            let (key, stem) = (network.key(), round.folder.join(network.key()));
            if Outcome::is_saved(&stem) {
                outcomes.insert(key, Outcome::load(&stem)?);
            } else if !agenda.obstacles.contains_key(network.backbone) {
                let detector = if network.crops() { self.detector(round, agenda)? } else { None };
                let (recipe, weights) =
                    (self.settings.recipe(network)?, self.settings.weights(network.backbone));
                outcomes.insert(key.clone(), round.outcome(&key, recipe, weights, detector)?);
            }
        }
        for row in agenda.tables.iter().flat_map(|table| &table.rows) {
            let members = Vec::from_iter(
                Network::members().iter().filter_map(|own| outcomes.get(&own.key())),
            );
            if let (&Source::Fused(rule), [_, _, ..]) = (&row.source, &members[..]) {
                let fused = Outcome::fused(&members, rule)?;
                fused.save(&round.folder.join(row.source.key()))?;
                outcomes.insert(row.source.key(), fused);
            }
        }
        Ok(outcomes)
    }

    fn detector(&self, round: &Round, agenda: &Agenda) -> Result<Option<Detector>> {
        match agenda.boxed.clone() {
            Some((set, recipe)) => round.detector(set, recipe).map(Some),
            None => self.settings.detector.or(|| Ok(Model::starter()?.detector)),
        }
    }

    /// All that a reader needs to know of how this run departs from the paper.
    fn method(&self, agenda: &Agenda, how_trained: Option<String>) -> Rows {
        let departures =
            self.settings.departures().into_iter().map(|(key, value)| format!("{key} = {value}"));
        let departures = Some(Vec::from_iter(departures).join(", ")).filter(|own| !own.is_empty());
        let mut rows = vec![
            cells!["method", ""],
            cells!["recipe", self.settings.study.recipe()],
            cells!["changed from the paper", departures.unwrap_or("nothing".into())],
        ];
        if agenda.networks.iter().any(Network::crops) {
            let whose = self
                .settings
                .detector
                .detector
                .as_deref()
                .map_or("the starter model".into(), name_of);
            let given = format!(
                "that of {whose}, whose photos were not checked for copies of the test photos"
            );
            rows.push(cells!["detector", how_trained.unwrap_or(given)]);
        }
        rows.extend(
            agenda
                .obstacles
                .iter()
                .map(|(backbone, why)| cells![format!("{backbone} was not run"), why]),
        );
        rows
    }
}

impl Agenda {
    fn new(tables: Vec<Table>, boxed: Option<(LabelledSet, Recipe)>) -> Self {
        let mut networks = Vec::new();
        for network in tables.iter().flat_map(Table::networks) {
            networks.extend((!networks.contains(network)).then(|| network.clone()));
        }
        Self { tables, networks, obstacles: BTreeMap::new(), boxed }
    }

    fn runnable(&self) -> impl Iterator<Item = &Network> {
        self.networks.iter().filter(|own| !self.obstacles.contains_key(own.backbone))
    }

    fn find_obstacles(
        &mut self,
        settings: &Settings,
        download: bool,
        runtime: &Runtime,
    ) -> Result<()> {
        for backbone in BTreeSet::from_iter(self.runnable().map(|own| own.backbone)) {
            if let Some(why) = settings.obstacle(backbone, download, runtime)? {
                runtime.progress.warn(&format!("{backbone} will not be run: {why}"));
                self.obstacles.insert(backbone, why);
            }
        }
        ensure!(self.runnable().next().is_some(), "none of the study's networks can be had");
        Ok(())
    }
}
