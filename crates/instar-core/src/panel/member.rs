//! One namer at work: an insect gets a second view only if the first leaves doubt.

use anyhow::Result;
use instar_data::{Photo, Pixels, Rect, Viewer};

use crate::{
    Framing, Head, Namer, Runtime, Views,
    encoder::LoadedEncoder,
    head::{CLEAR_LEAD, Impression},
    parallel::map_all,
};

/// With fewer views to a thread, starting it costs more than it saves.
const VIEWS_A_THREAD: usize = 4;
/// In a hurry, the first view is a glance with this share of the network's input size.
const GLANCE: f32 = 0.63;
/// The lead that a glance needs to stand alone.
const GLANCE_LEAD: f32 = 0.2;

pub struct Member {
    encoder: LoadedEncoder,
    glance: Option<LoadedEncoder>,
    head: Head,
    framing: Framing,
    sharpness: f32,
    pub logit_scale: f32,
}

impl Member {
    pub fn new(namer: Namer, is_fast: bool, runtime: &Runtime) -> Result<Self> {
        let smaller = is_fast.then(|| namer.encoder.shrunk(GLANCE)).flatten();
        Ok(Self {
            encoder: namer.encoder.load(runtime)?,
            glance: smaller.map(|own| own.load(runtime)).transpose()?,
            logit_scale: namer.logit_scale(),
            sharpness: namer.calibration.sharpness,
            framing: namer.framing,
            head: namer.head,
        })
    }

    pub fn warm_up(&self) -> Result<()> {
        let first = self.glance.as_ref().unwrap_or(&self.encoder);
        first.encode(&Pixels::blank(first.size, first.size)).map(drop)
    }

    /// The whole photo, as its network takes it.
    pub fn whole(&self, photo: &Photo) -> Result<Pixels> {
        Ok(self
            .encoder
            .views(&mut photo.viewer(), &[photo.whole()])?
            .next()
            .expect("one was asked for"))
    }

    pub fn features(&self, picture: &Photo) -> Result<Vec<f32>> {
        let mut encoded = self.encoder.encode(&self.whole(picture)?)?;
        encoded.truncate(self.head.memory.examples.width());
        Ok(encoded)
    }

    pub fn impression(&self, view: &Pixels) -> Result<Impression> {
        Ok(self.head.impression(&self.encoder.encode(view)?))
    }

    /// As [`Impression::settled`] would make of each insect's views, without taking those that it drops.
    pub fn look<'a>(
        &self,
        viewer: &mut Viewer,
        insects: impl Iterator<Item = &'a Views<Rect>>,
        threads: usize,
    ) -> Result<Vec<Impression>> {
        let insects = Vec::from_iter(insects.map(|views| views.clone().framed(self.framing)));
        let (first, enough) = match &self.glance {
            Some(glance) => (glance, GLANCE_LEAD),
            None => (&self.encoder, CLEAR_LEAD),
        };
        let mut seen =
            self.impressions(first, viewer, insects.iter().map(Views::first), threads)?;

        let has_two = |place: usize| insects[place].iter().count() > 1;
        let can_add = |&place: &usize| has_two(place) || self.glance.is_some();
        let is_open = |&place: &usize| seen[place].lead(self.sharpness) < enough;
        let open = Vec::from_iter((0..insects.len()).filter(can_add).filter(is_open));
        let last = open.iter().filter_map(|&place| insects[place].iter().last());
        for (&place, own) in
            open.iter().zip(self.impressions(&self.encoder, viewer, last, threads)?)
        {
            let both = has_two(place).then(|| Impression::pooled([&seen[place], &own].into_iter()));
            seen[place] = both.unwrap_or(own);
        }
        Ok(seen)
    }

    fn impressions<'a>(
        &self,
        encoder: &LoadedEncoder,
        viewer: &mut Viewer,
        regions: impl Iterator<Item = &'a Rect>,
        threads: usize,
    ) -> Result<Vec<Impression>> {
        let mut regions = Vec::from_iter(regions.copied());
        // In a crowd, the main subject comes last, and its crop is that of the first insect.
        let repeats = matches!(regions[..], [first, .., last] if first == last);
        regions.truncate(regions.len() - usize::from(repeats));
        if regions.is_empty() {
            return Ok(Vec::new());
        }
        let views = encoder.views(viewer, &regions)?;
        let mut seen = map_all(threads.min(regions.len() / VIEWS_A_THREAD), views, |view| {
            Ok(self.head.impression(&encoder.encode(&view)?))
        })?;
        seen.extend_from_within(..usize::from(repeats));
        Ok(seen)
    }
}
