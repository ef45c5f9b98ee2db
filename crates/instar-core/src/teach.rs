//! Teaching: a head is fitted on the features of a frozen backbone.

use std::path::PathBuf;

use anyhow::Result;
use instar_data::LabelledSet;
use instar_nets::checkpoint::Backbone;

use crate::{
    Encoder, Framing, Head, Model, Runtime, Syllabus, Taught,
    features::Features,
    int8::training_photos,
    lessons::{Lessons, Origin},
    untried::Untried,
};

/// Where a taught model's backbone comes from.
#[derive(Clone, Debug)]
pub enum Foundation {
    /// A pretrained network.
    Backbone {
        /// The name of a [`Backbone`].
        name: String,
        /// The side of its input, in pixels.
        size: usize,
        /// A checkpoint to use in place of the published one.
        weights: Option<PathBuf>,
    },
    /// That of a model, as it was tuned. Nothing else of the model is kept.
    BackboneOf(Box<Model>),
    /// A model, which keeps all that it knows.
    Model(Box<Model>),
}

impl Foundation {
    /// The backbone that is used unless another is named.
    pub const USUAL_BACKBONE: &str = "dinov2-base";
    /// The same for the side of its input.
    pub const USUAL_SIZE: usize = 224;
}

impl Default for Foundation {
    fn default() -> Self {
        Self::Backbone { name: Self::USUAL_BACKBONE.into(), size: Self::USUAL_SIZE, weights: None }
    }
}

/// Teaches a model from named sets: it is fitted on `train` and tuned on `val`; `test` is not used.
pub fn teach(
    sets: Vec<(String, LabelledSet)>,
    foundation: Foundation,
    framing: Framing,
    syllabus: &Syllabus,
    runtime: &Runtime,
) -> Result<Taught> {
    let mut tuned = None;
    let encoder = match foundation {
        Foundation::Backbone { name, size, weights } => {
            Encoder::new(Backbone::named(&name)?, size, weights.as_deref(), runtime)?
                .quantised(runtime)?
        }
        Foundation::BackboneOf(model) => {
            let encoder = model.sole_namer()?.encoder.clone();
            tuned = (!encoder.tuned_on.is_empty()).then_some(model);
            encoder.without_classifier().quantised_on(&training_photos(&sets), runtime)?
        }
        Foundation::Model(model) => return teach_more(sets, &model, syllabus, runtime),
    };
    let mut lessons = read(sets, None, &encoder, framing, syllabus, runtime)?;
    tuned.inspect(|model| lessons.inherit(model));
    let Lessons { train, val, detector, framing, origin } = lessons;
    let head = Head::fit(&train, &val, origin.classes.len(), &*runtime.progress)?;
    let card = origin.card(encoder.licence(), &encoder.engine_on(runtime), &syllabus.note);
    let namer =
        Untried { encoder, head, framing, card }.calibrated(&val, &origin, &*runtime.progress)?;
    Ok(origin.taught(Some(namer), detector))
}

/// The features that a model kept stand in for its photos.
fn teach_more(
    sets: Vec<(String, LabelledSet)>,
    base: &Model,
    syllabus: &Syllabus,
    runtime: &Runtime,
) -> Result<Taught> {
    let old = base.sole_namer()?;
    let encoder = old.encoder.clone().without_classifier();
    let views = if syllabus.detector.is_some() { Framing::Both } else { Framing::Whole };
    let Lessons { train, mut val, detector, origin, .. } =
        read(sets, Some(Origin::of(base)), &encoder, views, syllabus, runtime)?;
    val.extend(old.validation.seen());
    // In the random order that each part had, so that those which are kept are of both.
    val.sort_by_key(|lesson| lesson.photo);
    let head = old.head.taught_more(train, &val, origin.classes.len(), &*runtime.progress)?;
    let card = origin.card("", &encoder.engine_on(runtime), &syllabus.note).bound_by(&[&old.card]);
    let untried = Untried { encoder, head, framing: old.framing, card };
    let namer = untried.calibrated(&val, &origin, &*runtime.progress)?;
    Ok(origin.taught(Some(namer), detector))
}

fn read(
    sets: Vec<(String, LabelledSet)>,
    base: Option<Origin>,
    encoder: &Encoder,
    framing: Framing,
    syllabus: &Syllabus,
    runtime: &Runtime,
) -> Result<Lessons<Vec<f32>>> {
    let features = Features::new(encoder.load(runtime)?, runtime);
    Lessons::new(sets, base, framing, syllabus, runtime, |opened, regions| {
        features.of(opened, regions)
    })
}
