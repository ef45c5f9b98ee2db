//! Several namers as one: their logits are fused, and the dear ones see only the hard insects.

mod choice;
mod exits;
mod fusion;
mod members;
mod softmax;

use anyhow::Result;
pub use choice::{Choice, Tried};
pub use exits::Exit;
pub use fusion::{Ballot, Fusion, Rule};
use instar_data::LabelledSet;
use members::Member;

use crate::{
    Calibration, Card, Framing, Lesson, Model, Runtime, Syllabus, Taught, Unit,
    decide::{Kinship, Sitting},
    evaluate::{Share, likeliest},
    features::Features,
    head::Impression,
    lessons::{Lessons, Origin},
    untried::LEAST_STRANGE_CLASSES,
};

/// What makes one answer of several namers' logits.
#[derive(Clone, Debug)]
pub struct Ensemble {
    /// The name of each namer's own file.
    pub members: Vec<String>,
    /// For an insect that every member has seen.
    pub fusion: Fusion,
    /// After the first member, the second and so on; empty if all of them always run.
    pub exits: Vec<Exit>,
    /// The rules that were tried, the best first.
    pub tried: Vec<Tried>,
    /// How far to trust the result.
    pub calibration: Calibration,
    /// Where it came from.
    pub card: Card,
}

/// How an ensemble is fitted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Joining {
    /// With none, cross-validation chooses.
    pub rule: Option<Rule>,
    /// Whether to do without early exit, as the paper's rule always does.
    pub every_member: bool,
}

impl Ensemble {
    /// The ensemble's logits, if those of the first few members are enough.
    pub(crate) fn settled(&self, logits: &[Vec<f32>]) -> Option<Vec<f32>> {
        if logits.len() == self.members.len() {
            return Some(self.fusion.apply(logits));
        }
        self.exits.get(logits.len() - 1)?.taken(logits)
    }
}

/// Joins named models. Their fusion is fitted on the validation photos of named sets.
pub fn ensemble(
    models: Vec<(String, Model)>,
    mut sets: Vec<(String, LabelledSet)>,
    joining: Joining,
    syllabus: &Syllabus,
    runtime: &Runtime,
) -> Result<Taught> {
    let members = members::cheapest_first(&models)?;
    sets.iter_mut().try_for_each(|set| members::keep_validation(set, &models, runtime))?;
    let Lessons { val, detector, mut origin, .. } =
        read(&members, &models[0].1, sets, syllabus, runtime)?;
    let (ballots, leads): (Vec<_>, Vec<_>) =
        val.iter().map(|lesson| ballot(&members, lesson)).unzip();

    runtime.progress.begin("fitting the fusion", Unit::Steps, 0, 1);
    let Choice { fusion, held_out, tried } = Choice::new(joining.rule, &ballots)?;
    let is_paper = joining.rule == Some(Rule::Paper);
    let costs = Vec::from_iter(members.iter().map(|member| member.cost));
    let exits = if joining.every_member || is_paper {
        Vec::new()
    } else {
        Exit::fit(&ballots, &held_out, &costs)?
    };
    let sitting = |((ballot, lead), whole): ((&Ballot, Impression), Vec<f32>)| {
        let early = exits.iter().find_map(|exit| exit.taken(&ballot.logits));
        (lead.fused(early.unwrap_or(whole)), ballot.truth)
    };
    let known = Vec::from_iter(ballots.iter().zip(leads).zip(held_out).map(sitting));
    let calibration = calibrated(&known, &origin);
    runtime.progress.end();

    let card = Card {
        validation: Share::of(
            known.iter().map(|(seen, truth)| likeliest(&seen.outputs)[0] == *truth),
        ),
        ..card(&members, &origin, syllabus, runtime)
    };
    let calibration = if is_paper { calibration.without_rescoring() } else { calibration };
    origin.seen.extend(members::seen_by(&models));
    let (members, namers) = members.into_iter().map(|own| (own.name, own.namer)).unzip();
    let mut taught = origin.taught(None, detector);
    taught.model.namers = namers;
    taught.model.ensemble = Some(Ensemble { members, fusion, exits, tried, calibration, card });
    Ok(taught)
}

/// Each view of each validation insect, as each member sees it.
fn read(
    members: &[Member],
    first: &Model,
    sets: Vec<(String, LabelledSet)>,
    syllabus: &Syllabus,
    runtime: &Runtime,
) -> Result<Lessons<Vec<Impression>>> {
    let load = |member: &Member| Ok(Features::new(member.namer.encoder.load(runtime)?, runtime));
    let features = members.iter().map(load).collect::<Result<Vec<_>>>()?;
    let mut base = Origin::default();
    base.classes.clone_from(&first.classes);
    Lessons::new(sets, Some(base), Framing::Auto, syllabus, runtime, |opened, regions| {
        let mut views = vec![Vec::new(); regions.len()];
        for (member, features) in members.iter().zip(&features) {
            for (view, encoded) in views.iter_mut().zip(features.of(opened, regions)?) {
                view.push(member.namer.head.impression(&encoded));
            }
        }
        Ok(views)
    })
}

/// With it, all that the first member made of the insect.
fn ballot(members: &[Member], lesson: &Lesson<Vec<Impression>>) -> (Ballot, Impression) {
    let impression = |number: usize| {
        let (views, namer) = (lesson.views.as_ref(), &members[number].namer);
        let own = views.map(|&view| &view[number]).framed(namer.framing);
        Impression::settled(own, namer.calibration.sharpness)
    };
    let logits = |number: usize| impression(number).logits(members[number].namer.logit_scale());
    (
        Ballot { logits: (0..members.len()).map(logits).collect(), truth: lesson.class },
        impression(0),
    )
}

fn calibrated(known: &[Sitting], origin: &Origin) -> Calibration {
    let stranger = |(seen, truth): &Sitting| (seen.clone().without(*truth), *truth);
    let strangers = known.iter().filter(|_| origin.classes.len() >= LEAST_STRANGE_CLASSES);
    let strangers = Vec::from_iter(strangers.map(stranger));
    Calibration::fit(known, &strangers, 1.0, false, &Kinship::new(&origin.classes))
}

/// The terms of every member hold for the whole.
fn card(members: &[Member], origin: &Origin, syllabus: &Syllabus, runtime: &Runtime) -> Card {
    let cards = Vec::from_iter(members.iter().map(|member| &member.namer.card));
    let engine = members[0].namer.encoder.engine_on(runtime);
    origin.card("", &engine, &syllabus.note).bound_by(&cards)
}

#[cfg(test)]
mod tests;
