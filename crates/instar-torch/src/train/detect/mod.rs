//! How a detector is fed and scored.

pub mod assign;
pub mod loss;

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use assign::Targets;
use instar_core::{
    detect::found_in,
    evaluate::{
        boxes::{Guess, Marking, mean_average_precision, strict_mean_average_precision},
        likeliest,
    },
    train::{BoxedPhoto, Detecting},
};
use instar_data::{Piece, Scene, Staging};
use instar_nets::{Anchor, Yolo};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{Answer, Learn, Task, loader::Loader};
use crate::from_torch;

/// A mosaic takes four photos, so decoded ones are kept, up to about this many bytes.
const KEPT: usize = 2_000_000_000;

pub(super) struct Detect<'a> {
    loader: Loader<'a>,
    settings: &'a Detecting,
    anchors: Vec<Anchor>,
    train: &'a [BoxedPhoto],
    val: &'a [BoxedPhoto],
    /// The first so many training photos, once they have been decoded.
    kept: Vec<OnceLock<Arc<Piece>>>,
}

impl<'a> Detect<'a> {
    pub fn new(
        loader: Loader<'a>,
        settings: &'a Detecting,
        train: &'a [BoxedPhoto],
        val: &'a [BoxedPhoto],
    ) -> Self {
        let totals = train.iter().scan(0, |total, photo| {
            *total += photo.bytes;
            Some(*total)
        });
        let kept = totals.take_while(|&total| total <= KEPT).map(|_| OnceLock::new()).collect();
        let size = loader.options.recipe.size;
        Self { loader, settings, anchors: Yolo::anchors(size, size), train, val, kept }
    }

    fn size(&self) -> u32 {
        self.loader.options.recipe.size as u32
    }

    fn piece(&self, place: usize) -> Result<Arc<Piece>> {
        let kept = self.kept.get(place);
        if let Some(piece) = kept.and_then(OnceLock::get) {
            return Ok(piece.clone());
        }
        let piece = Arc::new(self.train[place].piece(self.size())?);
        Ok(kept.map_or(&piece, |kept| kept.get_or_init(|| piece.clone())).clone())
    }
}

impl Task for Detect<'_> {
    fn loader(&self) -> &Loader<'_> {
        &self.loader
    }

    fn train_from(&self, step: usize, learn: &mut Learn) -> Result<()> {
        let (recipe, mut staging) = (&self.loader.options.recipe, self.settings.staging);
        if recipe.epochs - step / self.loader.steps()
            <= self.settings.plain_epochs.min(recipe.epochs / 2)
        {
            staging = Staging { mosaic: 0.0, ..staging };
        }
        let odds = self.loader.draw()?;
        let make = |item, random: &mut ChaCha8Rng| {
            let another = |random: &mut ChaCha8Rng| self.piece(random.sample(&odds));
            let scene = staging.scene(self.size(), &*self.piece(item)?, another, random)?;
            Ok((scene.pixels, Targets::new(scene.boxes, &self.anchors)))
        };
        self.loader.train_from(step, make, |pixels, targets, _| {
            learn(&pixels, &|outputs, rows| loss::loss(outputs, &targets[rows], &self.anchors))
        })
    }

    fn validate(&self, answer: &Answer) -> Result<[Option<f64>; 2]> {
        let make = |photo: &BoxedPhoto| {
            let Scene { pixels, boxes } = photo.piece(self.size())?.plain_scene(self.size());
            Ok((pixels, boxes))
        };
        let mut markings = Vec::new();
        self.loader.load(self.val.iter(), make, |pixels, truths| {
            let outputs = answer(&pixels)?;
            let (logits, distances) = (from_torch(&outputs[0])?, from_torch(&outputs[1])?);
            for (truths, (logits, distances)) in
                truths.into_iter().zip(logits.rows().zip(distances.rows()))
            {
                let guesses =
                    found_in(logits, distances, &self.anchors).into_iter().map(|found| Guess {
                        rect: found.rect,
                        score: found.score,
                        class: likeliest(&found.class_scores)[0],
                    });
                markings.push(Marking { truths, guesses: guesses.collect() });
            }
            Ok(())
        })?;
        let both =
            mean_average_precision(&markings, 0.5).zip(strict_mean_average_precision(&markings));
        Ok([None, both.map(|(loose, strict)| (loose + strict) / 2.0)])
    }
}
