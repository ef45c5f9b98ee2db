//! One look at part of a photo.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use instar_data::{Pixels, Rect};
use instar_nets::{Anchor, Yolo};

use super::{Detector, Found, merge::without_repeats};
use crate::{Runtime, engine::Runner, model::hash};

/// Boxes that score less are never looked at again. Scoring a detector needs those this unlikely.
const LEAST_SCORE: f32 = 0.01;
/// In a hurry, the first look is at this share of the detector's size, but at no fewer pixels.
const GLANCE: f32 = 0.6;
const LEAST_GLANCE: usize = 128;

/// A detector that is ready to run.
pub(crate) struct Finder {
    pub detector: Detector,
    pub(super) runtime: Runtime,
    /// Everything but the shape of the input that decides the network's outputs.
    pub identity: String,
    /// The long side of a smaller look that is tried first.
    pub(super) glance: Option<usize>,
    /// Wide, tall and square for each size, smallest first. Each is compiled when a photo needs it.
    inputs: Vec<Input>,
}

struct Input {
    width: u32,
    height: u32,
    anchors: Vec<Anchor>,
    runner: Mutex<Option<Arc<dyn Runner>>>,
}

impl Finder {
    pub fn new(detector: Detector, runtime: &Runtime) -> Result<Self> {
        Self::expecting(None, detector, false, runtime)
    }

    /// It prepares the input that suits a photo of this shape, or else the wide one.
    pub fn expecting(
        first: Option<Rect>,
        detector: Detector,
        is_fast: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let glance =
            ((GLANCE * detector.size as f32) as usize / Yolo::STEP * Yolo::STEP).max(LEAST_GLANCE);
        let glance = (is_fast && glance < detector.size).then_some(glance);
        let shapes = glance
            .into_iter()
            .chain([detector.size])
            .flat_map(|long| [(long, short_side(long)), (short_side(long), long), (long, long)]);
        let inputs = Vec::from_iter(shapes.map(|(width, height)| Input {
            width: width as u32,
            height: height as u32,
            anchors: Yolo::anchors(height, width),
            runner: Mutex::default(),
        }));
        let Detector { yolo, size, weights, guide, .. } = &detector;
        let identity = format!("{yolo:?} {size} {guide:?} {}", hash(weights));
        let finder = Self { detector, runtime: runtime.clone(), identity, glance, inputs };
        // Weights that cannot be had must stop the run, rather than fail each photo.
        let [width, height] = first.map_or([1; 2], |own| {
            let scale = finder.inputs[0].width as f32 / own.width().max(own.height());
            [own.width(), own.height()].map(|side| (side * scale).round() as u32)
        });
        finder.runner(finder.input_for(width, height))?;
        Ok(finder)
    }

    /// The width and height of the usual input.
    pub(super) fn tile(&self) -> [u32; 2] {
        [self.detector.size, short_side(self.detector.size)].map(|side| side as u32)
    }

    /// What is in a view of this region, in pixels of the photo. The view must fit an input.
    pub(super) fn look(&self, view: &Pixels, region: Rect) -> Result<Vec<Found>> {
        let input = self.input_for(view.width, view.height);
        let mut pixels = Pixels::blank(input.width, input.height);
        let (left, top) = ((input.width - view.width) / 2, (input.height - view.height) / 2);
        pixels.paste(view, left, top);
        let outputs = self.runner(input)?.run(&pixels.rgb)?;
        let is_finite = outputs.iter().flat_map(|output| output.values()).all(|v| v.is_finite());
        ensure!(is_finite, "the detector gave NaN or infinity; try --precision f32");

        let place = Rect::at(left as f32, top as f32, view.width as f32, view.height as f32);
        let mut found = found_in(outputs[0].values(), outputs[1].values(), &input.anchors);
        for found in &mut found {
            found.rect = found.rect.mapped(&place, &region).intersection(&region);
        }
        found.retain(|found| found.rect.width().min(found.rect.height()) >= 1.0);
        Ok(found)
    }

    fn input_for(&self, width: u32, height: u32) -> &Input {
        let fits = |input: &&Input| width <= input.width && height <= input.height;
        self.inputs.iter().find(fits).expect("a view fits the square input")
    }

    fn runner(&self, input: &Input) -> Result<Arc<dyn Runner>> {
        let mut runner = input.runner.lock().expect("nothing panics while holding the lock");
        if let Some(runner) = &*runner {
            return Ok(runner.clone());
        }
        let (height, width) = (input.height as usize, input.width as usize);
        let Self { detector, runtime, identity, .. } = self;
        let key = runtime.key(&detector.yolo.graph(height, width)?, identity, &detector.int8);
        let compiled = runtime.compile(&key, &detector.int8, || {
            let mut graph = detector.graph(height, width, runtime)?;
            graph.outputs.truncate(2);
            Ok(graph)
        })?;
        Ok(runner.insert(compiled.into()).clone())
    }
}

fn short_side(long: usize) -> usize {
    (long * 3 / 4).next_multiple_of(Yolo::STEP)
}

/// What one input's class logits and distances say, once each, likeliest first.
pub fn found_in(logits: &[f32], distances: &[f32], anchors: &[Anchor]) -> Vec<Found> {
    let sigmoid = |logit: f32| (1.0 + (-logit).exp()).recip();
    let cells = logits.chunks(logits.len() / anchors.len()).zip(distances.as_chunks().0);
    let found = cells.zip(anchors).filter_map(|((logits, distances), &Anchor { x, y, stride })| {
        let score = sigmoid(logits.iter().copied().fold(f32::MIN, f32::max));
        let [left, up, right, down] = distances.map(|strides| strides * stride);
        (score >= LEAST_SCORE).then(|| Found {
            rect: [x - left, y - up, x + right, y + down].into(),
            score,
            class_scores: logits.iter().copied().map(sigmoid).collect(),
        })
    });
    without_repeats(found.collect())
}
