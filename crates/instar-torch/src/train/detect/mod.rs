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
    parallel::map_all,
    train::{BoxedPhoto, Detecting},
};
use instar_data::{Piece, Scene, Staging};
use instar_nets::{Anchor, Yolo};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{
    Answer, Learn, Task,
    loader::{Loader, reread},
};
use crate::from_torch;

/// A mosaic takes four photos, so decoded ones are kept, up to about this many bytes.
const KEPT: usize = 2_000_000_000;

pub(super) struct Detect<'a> {
    loader: Loader<'a>,
    settings: &'a Detecting,
    anchors: Vec<Anchor>,
    train: Photos<'a>,
    val: Photos<'a>,
    /// The photo of each training item. One that fills several inputs comes up that often.
    items: Vec<usize>,
}

/// Photos, of which the first so many are decoded only once.
struct Photos<'a> {
    all: &'a [BoxedPhoto],
    kept: Vec<OnceLock<Arc<Piece>>>,
}

impl<'a> Photos<'a> {
    fn new(all: &'a [BoxedPhoto], room: usize) -> Self {
        let totals = all.iter().scan(0, |total, photo| {
            *total += photo.bytes;
            Some(*total)
        });
        Self {
            all,
            kept: totals.take_while(|&total| total <= room).map(|_| OnceLock::new()).collect(),
        }
    }

    fn piece(&self, place: usize) -> Result<Arc<Piece>> {
        let (BoxedPhoto { path, boxes, scale, .. }, kept) =
            (&self.all[place], self.kept.get(place));
        if let Some(piece) = kept.and_then(OnceLock::get) {
            return Ok(piece.clone());
        }
        let piece = Arc::new(reread(path, |photo| Piece::new(photo, boxes, *scale))?);
        Ok(kept.map_or(&piece, |kept| kept.get_or_init(|| piece.clone())).clone())
    }
}

impl<'a> Detect<'a> {
    pub fn new(
        loader: impl FnOnce(Vec<usize>) -> Loader<'a>,
        settings: &'a Detecting,
        train: &'a [BoxedPhoto],
        val: &'a [BoxedPhoto],
    ) -> Self {
        let items: Vec<_> =
            (0..).zip(train).flat_map(|(place, photo)| vec![place; photo.parts]).collect();
        let loader = loader(items.iter().map(|&place| train[place].kind).collect());
        let size = loader.options.recipe.size;
        let (train, val) = (Photos::new(train, KEPT), Photos::new(val, 0));
        Self { loader, settings, anchors: Yolo::anchors(size, size), train, val, items }
    }
}

impl Task for Detect<'_> {
    fn loader(&self) -> &Loader<'_> {
        &self.loader
    }

    fn train_from(&self, step: usize, learn: &mut Learn) -> Result<()> {
        let (recipe, mut staging) = (&self.loader.options.recipe, self.settings.staging);
        if recipe.epochs - step / self.loader.steps() <= self.settings.plain_epochs {
            staging = Staging { mosaic: 0.0, ..staging };
        }
        let (odds, piece) = (self.loader.odds()?, |item: usize| self.train.piece(self.items[item]));
        let make = |item, random: &mut ChaCha8Rng| {
            let another = |random: &mut ChaCha8Rng| piece(random.sample(&odds));
            let scene = staging.scene(recipe.size as u32, &*piece(item)?, another, random)?;
            Ok((scene.pixels, Targets::new(scene.boxes, &self.anchors)))
        };
        self.loader.train_from(step, make, |pixels, targets, _| {
            learn(&pixels, &|outputs, rows| loss::loss(outputs, &targets[rows], &self.anchors))
        })
    }

    fn validate(&self, answer: &Answer) -> Result<[Option<f64>; 2]> {
        let (size, threads) = (self.loader.options.recipe.size as u32, self.loader.runtime.threads);
        let mut markings = Vec::new();
        // So many photos at a time keep every core decoding, and memory flat.
        for first in (0..self.val.all.len()).step_by(256) {
            let places = first..self.val.all.len().min(first + 256);
            let scenes =
                map_all(threads, places, |place| Ok(self.val.piece(place)?.plain_scenes(size)))?;
            let make = |Scene { pixels, boxes }| Ok((pixels, boxes));
            self.loader.load(scenes.into_iter().flatten(), make, |pixels, truths| {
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
        }
        let both =
            mean_average_precision(&markings, 0.5).zip(strict_mean_average_precision(&markings));
        Ok([None, both.map(|(loose, strict)| (loose + strict) / 2.0)])
    }
}
