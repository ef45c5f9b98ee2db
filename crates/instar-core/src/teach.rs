//! Teaching: a head is fitted on the features of a frozen backbone.

use std::path::PathBuf;

use anyhow::Result;
use instar_data::LabelledSet;
use instar_nets::checkpoint::Backbone;

use crate::{
    Detector, Encoder, Framing, Head, Namer, Runtime, Taught,
    features::Features,
    head::{self, Example},
    lessons::{Lesson, Lessons},
};

/// How to teach.
#[derive(Clone, Debug)]
pub struct TeachOptions {
    /// The name of a [`Backbone`].
    pub backbone: String,
    /// A checkpoint to use in place of the backbone's published one.
    pub weights: Option<PathBuf>,
    /// The side of the network's input, in pixels.
    pub size: usize,
    /// Crops photos that have no boxes, and goes into the model.
    pub detector: Option<Detector>,
    /// Which views to learn from and to name from.
    pub framing: Framing,
    /// Seeds the split of photos that have none.
    pub seed: u64,
    /// Kept in the model's card.
    pub note: Option<String>,
}

impl Default for TeachOptions {
    fn default() -> Self {
        Self {
            backbone: "dinov2-base".into(),
            weights: None,
            size: 224,
            detector: None,
            framing: Framing::Auto,
            seed: 0,
            note: None,
        }
    }
}

/// Teaches a model from named sets: it is fitted on `train` and tuned on `val`; `test` is not used.
pub fn teach(
    sets: Vec<(String, LabelledSet)>,
    options: TeachOptions,
    runtime: &Runtime,
) -> Result<Taught> {
    let TeachOptions { backbone, weights, size, detector, framing, seed, note } = options;
    let encoder = Encoder::new(Backbone::named(&backbone)?, size, weights.as_deref(), runtime)?
        .quantised(runtime)?;
    let features = Features::new(encoder.load(runtime)?, runtime);
    let Lessons { train, val, detector, origin } =
        Lessons::new(sets, seed, framing, detector.as_ref(), runtime, |opened, regions| {
            features.of(opened, regions)
        })?;
    drop(features);

    let head = head::fit(
        &examples(train),
        &examples(val.clone()),
        origin.classes.len(),
        &*runtime.progress,
    )?;
    let head = Head::Kernel(head.into());
    let outputs: Vec<_> = val.iter().map(|lesson| lesson.map(|view| head.outputs(view))).collect();
    let card = origin.card(encoder.licence(), &encoder.engine_on(runtime), &note);
    let namer = Namer { encoder, head, framing, card }.tuned(&outputs, detector.is_some());
    Ok(origin.taught(Some(namer), detector))
}

fn examples(lessons: Vec<Lesson<Vec<f32>>>) -> Vec<Example> {
    let of_lesson = |Lesson { views, class }: Lesson<_>| {
        views.crop.into_iter().chain(views.whole).map(move |features| Example { features, class })
    };
    lessons.into_iter().flat_map(of_lesson).collect()
}
