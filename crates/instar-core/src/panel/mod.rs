//! A model's namers at work: each insect is shown to one after another, until its scores are settled.

mod member;

use anyhow::Result;
use instar_data::{Photo, Pixels, Rect, Viewer};
use member::Member;

use crate::{
    Ensemble, Namer, Runtime, Views, detect::crop_of, evaluate::likeliest, head::Impression,
    parallel::map_all,
};

pub struct Panel {
    members: Vec<Member>,
    ensemble: Option<Ensemble>,
    threads: usize,
}

impl Panel {
    pub fn new(
        namers: Vec<Namer>,
        ensemble: Option<Ensemble>,
        is_fast: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let member = |namer| Member::new(namer, is_fast, runtime);
        let members = namers.into_iter().map(member).collect::<Result<_>>()?;
        Ok(Self { members, ensemble, threads: runtime.threads })
    }

    /// The impression of each insect, and of the photo's main subject, which is the first.
    pub fn look(
        &self,
        viewer: &mut Viewer,
        insects: &[Rect],
    ) -> Result<(Vec<Impression>, Impression)> {
        // The whole photo can speak for an insect only if that one is alone in it.
        let crowd = if insects.len() > 1 { insects } else { &[] };
        let crops = crowd.iter().map(|&insect| Views { crop: Some(crop_of(insect)), whole: None });
        let all = Vec::from_iter(crops.chain([Views::of_subject(insects, viewer.photo.whole())]));
        let mut seen = self.impressions(viewer, &all)?;
        let subject = seen.pop().expect("the subject is last");
        seen.extend((insects.len() == 1).then(|| subject.clone()));
        Ok((seen, subject))
    }

    pub fn warm_up(&self) -> Result<()> {
        self.members[0].warm_up()
    }

    /// The first member's features of a whole picture.
    pub fn features(&self, picture: &Photo) -> Result<Vec<f32>> {
        self.members[0].features(picture)
    }

    /// How far the first member's best score falls when each of some overlapping squares is hidden.
    pub fn evidence(&self, picture: &Photo) -> Result<Vec<f32>> {
        const PLACES: u32 = 5;
        let (member, view) = (&self.members[0], self.members[0].whole(picture)?);
        let scores = |view: &Pixels| anyhow::Ok(member.impression(view)?.outputs);
        let (plain, step) = (scores(&view)?, view.width / (PLACES + 1));
        let class = likeliest(&plain)[0];
        let falls = map_all(self.threads, 0..PLACES * PLACES, |place| {
            let mut hidden = view.clone();
            hidden.paste(
                &Pixels::blank(2 * step, 2 * step),
                place % PLACES * step,
                place / PLACES * step,
            );
            Ok((plain[class] - scores(&hidden)?[class]).max(0.0))
        })?;
        let largest = falls.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        Ok(falls.iter().map(|fall| fall / largest).collect())
    }

    /// Those of the first member, with an ensemble's scores in place of its own.
    fn impressions(&self, viewer: &mut Viewer, all: &[Views<Rect>]) -> Result<Vec<Impression>> {
        let mut seen = self.members[0].look(viewer, all.iter(), self.threads)?;
        let Some(ensemble) = &self.ensemble else { return Ok(seen) };
        let mut open = Vec::from_iter((0..all.len()).map(|place| (place, Vec::new())));
        for (number, member) in self.members.iter().enumerate() {
            let views = open.iter().map(|(place, _)| &all[*place]);
            let own = if number == 0 {
                seen.clone()
            } else {
                member.look(viewer, views, self.threads)?
            };
            for ((_, logits), own) in open.iter_mut().zip(own) {
                logits.push(own.logits(member.logit_scale));
            }
            open.retain(|(place, logits)| {
                let Some(outputs) = ensemble.settled(logits) else { return true };
                seen[*place] = seen[*place].fused(outputs);
                false
            });
            if open.is_empty() {
                break;
            }
        }
        Ok(seen)
    }
}
