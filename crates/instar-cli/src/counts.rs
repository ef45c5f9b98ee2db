//! `instar counts`

use std::{io, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use instar_core::Progress;
use instar_survey::{
    Survey,
    counts::{Alert, Answer, Count, Day, SiteCounts, Status},
    export::write_csv,
};

use crate::{
    Terminal,
    report::{Finish, ReportFormat, photos},
    surveying::RulesChoice,
    table::{cells, table},
    terminal::printable,
};

/// Count a survey's insects by site, day and taxon, and hold them against your thresholds
#[derive(Args)]
pub struct Counts {
    /// The survey's file
    survey: PathBuf,
    #[command(flatten)]
    rules: RulesChoice,
    /// Only this site
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    /// How to print them
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Record that this photo of a trap shows a new card
    #[arg(long, value_name = "PHOTO")]
    new_card: Vec<PathBuf>,
    /// Record that it shows the same card as the one before
    #[arg(long, value_name = "PHOTO")]
    same_card: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    /// For people
    #[default]
    Table,
    /// For programs
    Json,
    /// For spreadsheets; the rules' answers go to standard error
    Csv,
}

impl Counts {
    pub fn run(self) -> Result<Finish> {
        let (mut rules, mut survey, terminal) =
            (self.rules.read()?, Survey::open(&self.survey)?, Terminal::default());
        for (photos, is_new) in [(&self.new_card, true), (&self.same_card, false)] {
            photos.iter().try_for_each(|photo| survey.overrule(photo, is_new))?;
        }
        rules.extend(survey.rules()?.into_iter().map(|(_, rule)| rule));
        let counts = survey.counts(self.site.as_deref(), &rules)?;
        for SiteCounts { site, undated, .. } in counts.sites.iter().filter(|own| own.undated > 0) {
            terminal.warn(&format!("{site}: not counted for lack of a time: {}", photos(*undated)));
        }
        let alerts = counts
            .sites
            .iter()
            .flat_map(|own| own.alerts.iter().map(|alert| verdict(&own.site, alert)));
        let alerts = Vec::from_iter(alerts);
        let text = |_: &_| {
            Vec::from_iter(counts.sites.iter().map(days).chain([table(&alerts, 4)])).join("\n")
        };
        match self.format {
            Format::Table => ReportFormat::Table.print(&counts, text)?,
            Format::Json => ReportFormat::Json.print(&counts, text)?,
            Format::Csv => {
                alerts.iter().for_each(|alert| terminal.note(&alert.join(": ")));
                // A closed pipe would be lost in the CSV writer's own kind of error.
                let mut text = Vec::new();
                write_csv(counts.rows(), &mut text)?;
                io::Write::write_all(&mut io::stdout(), &text)?;
            }
        }
        Ok(Finish::AllDone)
    }
}

fn days(site: &SiteCounts) -> String {
    let (kind, columns) = match site.is_trap {
        true => ("trap", cells!["date", "note", "insect", "new", "a day"]),
        false => ("field", cells!["date", "note", "insect", "count", "a photo", "% of photos"]),
    };
    let rows = Vec::from_iter(
        [columns].into_iter().chain(site.days.iter().flat_map(|day| rows(day, site.is_trap))),
    );
    format!("{} ({kind})\n{}", printable(&site.site), table(&rows, 3))
}

fn rows(day: &Day, is_trap: bool) -> Vec<Vec<String>> {
    let line = |label: String, Count { insects, rate, infested, .. }: &Count| {
        let [rate, infested] =
            [(rate, 1.0, 1), (infested, 100.0, 0)].map(|(own, scale, digits)| {
                own.map(|own| range(own.map(|end| end * scale), digits)).unwrap_or_default()
            });
        cells!["", "", label, range(insects.map(f64::from), 0), rate, infested]
    };
    let mut rows = Vec::from_iter(day.taxa.iter().map(|own| line(own.label.clone(), own)));
    rows.extend(day.beneficials.iter().map(|own| line(format!("{} (beneficial)", own.label), own)));
    rows.extend((day.unknown > 0).then(|| cells!["", "", "(unknown)", day.unknown]));
    if rows.is_empty() {
        rows.push(if day.status == Status::Counted {
            cells!["", "", "(none)", 0]
        } else {
            cells!["", ""]
        });
    }
    let notes = [
        match day.status {
            Status::Counted => (!is_trap).then(|| photos(day.photos)),
            Status::Baseline => Some("baseline".into()),
            Status::CardChanged => Some("card changed".into()),
            Status::Gap => Some("gap".into()),
        },
        (day.days > 1).then(|| format!("{} days", day.days)),
        (day.removed > 0).then(|| format!("{} removed", day.removed)),
    ];
    rows[0][..2].clone_from_slice(&[
        day.date.to_string(),
        Vec::from_iter(notes.into_iter().flatten()).join(", "),
    ]);
    rows
}

fn verdict(site: &str, Alert { rule, answer, reason, readings, .. }: &Alert) -> Vec<String> {
    let answer = match answer {
        Answer::Over => "OVER",
        Answer::Under => "under",
        Answer::NeedsReview => "needs review",
    };
    let reading = readings.last().map(|last| {
        let count =
            last.range.map(|own| range(own, usize::from(own.iter().any(|end| end.fract() != 0.0))));
        format!("{} as of {}", count.unwrap_or("no count".into()), last.date)
    });
    cells![
        site,
        rule,
        answer,
        Vec::from_iter(reading.as_deref().into_iter().chain(*reason)).join("; ")
    ]
}

fn range([low, high]: [f64; 2], digits: usize) -> String {
    if low == high {
        format!("{low:.digits$}")
    } else {
        format!("{low:.digits$} to {high:.digits$}")
    }
}
