//! One look at part of a photo.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use instar_data::{Pixels, Rect};
use instar_nets::{Anchor, Yolo};

use super::{Detector, Found, merge::without_repeats};
use crate::{Runtime, engine::Runner, model::hash};

/// Boxes that score less are never looked at again. Scoring a detector needs those this unlikely.
const LEAST_SCORE: f32 = 0.01;

/// A detector that is ready to run.
pub(crate) struct Finder {
    pub detector: Detector,
    pub(super) runtime: Runtime,
    /// Everything but the shape of the input that decides the network's outputs.
    pub identity: String,
    /// Wide, tall and square, each compiled when a photo first needs it.
    inputs: [Input; 3],
}

struct Input {
    width: u32,
    height: u32,
    anchors: Vec<Anchor>,
    runner: Mutex<Option<Arc<dyn Runner>>>,
}

impl Finder {
    pub fn new(detector: Detector, runtime: &Runtime) -> Result<Self> {
        let (long, short) = (detector.size, (detector.size * 3 / 4).next_multiple_of(Yolo::STEP));
        let inputs = [(long, short), (short, long), (long, long)].map(|(width, height)| Input {
            width: width as u32,
            height: height as u32,
            anchors: Yolo::anchors(height, width),
            runner: Mutex::default(),
        });
        let Detector { yolo, size, weights, guide, .. } = &detector;
        let identity = format!("{yolo:?} {size} {guide:?} {}", hash(weights));
        let finder = Self { detector, runtime: runtime.clone(), identity, inputs };
        // Weights that cannot be had must stop the run, rather than fail each photo.
        finder.runner(&finder.inputs[0])?;
        Ok(finder)
    }

    /// The width and height of the usual input.
    pub(super) fn tile(&self) -> [u32; 2] {
        [self.inputs[0].width, self.inputs[0].height]
    }

    /// What is in a view of this region, in pixels of the photo. The view must fit an input.
    pub(super) fn look(&self, view: &Pixels, region: Rect) -> Result<Vec<Found>> {
        let fits = |input: &&Input| view.width <= input.width && view.height <= input.height;
        let input = self.inputs.iter().find(fits).expect("the view fits the square input");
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
