//! What goes into training a classifier, and the model that comes of it.

use anyhow::Result;
use instar_data::{LabelledSet, Piece, Rect};
use instar_nets::{Classifier, checkpoint::Backbone, passes::low_rank};

use super::{Classifying, Course, Job, Picture, TrainOptions, Trained, distill::Advice};
use crate::{
    Card, Class, Encoder, Head, Lesson, Runtime, Taught, Unit, WeightSource,
    evaluate::likeliest,
    head::{MOST_EXAMPLES, Seen, evenly_by_class, fitting},
    int8::training_photos,
    lessons::Lessons,
    parallel::map_all,
    reading::Opened,
    untried::Untried,
};

/// A photo or a crop of one.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Subject {
    pub picture: Picture,
    pub region: Rect,
}

pub fn train(
    sets: Vec<(String, LabelledSet)>,
    options: &TrainOptions,
    settings: &Classifying,
    advice: Option<&Advice>,
    runtime: &Runtime,
    trainer: impl FnOnce(Job) -> Result<Trained>,
) -> Result<Taught> {
    let TrainOptions { recipe, syllabus, .. } = options;
    let (&Classifying { centres, framing, .. }, name) = (settings, recipe.backbone.clone());
    let mut network = settings.network(recipe)?;
    let adviser = advice.and_then(|own| own.encoder_like(&name, &network));
    let first = match adviser.filter(|_| options.weights.is_none()) {
        Some(encoder) => encoder,
        None => {
            Encoder::new(Backbone::named(&name)?, recipe.size, options.weights.as_deref(), runtime)?
        }
    };
    let (licence, hub) = (first.licence(), first.weights.hub.clone());
    let (pretrained, source) = (first.weights.load(runtime)?, first.weights.identity());
    let (mut tuned_on, photos) = (first.tuned_on.clone(), training_photos(&sets));
    drop(first);
    let read = |opened: &Opened, regions: &[Rect]| subjects(opened, regions, recipe.size as u32);
    let mut lessons = Lessons::new(sets, None, framing, syllabus, runtime, read)?;
    advice.inspect(|own| lessons.inherit(own.teacher));
    let Lessons { train, val, detector, framing, origin } = lessons;

    let classes = origin.classes.len();
    network.classifier = Some(Classifier { classes, centres });
    let mut graph = network.graph()?;
    if settings.rank > 0 {
        low_rank::add_updates(&mut graph, settings.rank);
    }
    let start = instar_nets::with_new_layers(&graph, pretrained, syllabus.seed)?;
    let aims =
        advice.map_or_else(|| vec![None; train.len()], |own| own.aims(&train, &origin.classes));
    let identity = options.identity(&(source + advice.map_or("", |own| &own.identity)), &origin);
    let course = Course::Classify { settings, train: &train, val: &val, aims: &aims };
    let trained = trainer(Job { graph, start, course, options, identity })?;

    let weights = WeightSource::trained(hub, trained.weights, runtime)?;
    tuned_on.retain(|label| Class::labelled(label, &origin.classes).is_none());
    tuned_on.extend(origin.classes.iter().map(|class| class.label.clone()));
    let mut encoder = Encoder { name, network, weights, tuned_on, int8: Default::default() };
    if settings.refit && centres == 1 {
        runtime.progress.note("replacing the classifier with a head like `teach`'s");
        encoder = encoder.without_classifier();
    }
    let encoder = encoder.quantised_on(&photos, runtime)?;
    let (head, val) = head_of(&encoder, &train, &val, classes, runtime)?;
    let card = Card {
        training: Some(options.record(trained.history, centre_wins(&encoder, &val))?),
        ..origin.card(licence, &trained.engine, &syllabus.note)
    };
    let namer =
        Untried { encoder, head, framing, card }.calibrated(&val, &origin, &*runtime.progress)?;
    Ok(origin.taught(Some(namer), detector))
}

/// A head that scores the classes itself, unless the network does; and `val` as that sees it.
fn head_of(
    encoder: &Encoder,
    train: &[Lesson<Subject>],
    val: &[Lesson<Subject>],
    classes: usize,
    runtime: &Runtime,
) -> Result<(Head, Vec<Seen>)> {
    let (mut needed, own) = (evenly_by_class(train), encoder.network.classifier);
    if own.is_some() {
        needed.truncate(fitting(&needed, MOST_EXAMPLES.max(2 * classes)));
    }
    let mut train = seen(encoder, needed.into_iter().chain(val).collect(), runtime)?;
    let val = train.split_off(train.len() - val.len());
    let Some(Classifier { centres, .. }) = own else {
        return Ok((Head::fit(&train, &val, classes, &*runtime.progress)?, val));
    };
    let features = |lesson: &Seen| lesson.map(|all| all[..all.len() - classes * centres].to_vec());
    Ok((Head::remembering(&Vec::from_iter(train.iter().map(features)), classes)?, val))
}

fn centre_wins(encoder: &Encoder, val: &[Seen]) -> Vec<Vec<usize>> {
    let Some(Classifier { classes, centres }) = encoder.network.classifier else {
        return Vec::new();
    };
    let mut wins = vec![vec![0; centres]; classes];
    for Lesson { views, class, .. } in val {
        let encoded = views.first();
        let own = &encoded[encoded.len() - (classes - class) * centres..][..centres];
        wins[*class][likeliest(own)[0]] += 1;
    }
    wins
}

/// The lessons as the trained network sees them, on the engine that will serve it.
fn seen(encoder: &Encoder, lessons: Vec<&Lesson<Subject>>, runtime: &Runtime) -> Result<Vec<Seen>> {
    let (loaded, size) = (encoder.load(runtime)?, encoder.network.size as u32);
    runtime.progress.begin("remembering examples", Unit::Photos, 0, lessons.len() as u64);
    let seen = map_all(runtime.threads, lessons.into_iter(), |lesson| {
        let encode = |Subject { picture, region }: &Subject| {
            loaded.encode(&picture.read(|photo| photo.viewer().view(*region, size, size))?)
        };
        let mut encoded = lesson.views.iter().map(encode).collect::<Result<Vec<_>>>()?.into_iter();
        runtime.progress.advance(1);
        Ok(lesson.map(|_| encoded.next().expect("each view was encoded")))
    });
    runtime.progress.end();
    seen
}

/// A photo with more views than a crop and the whole of it has them cut out now.
fn subjects(opened: &Opened, regions: &[Rect], size: u32) -> Result<Vec<Subject>> {
    let (photo, mut viewer) = (&opened.photo, opened.photo.viewer());
    if regions.len() <= 2 {
        photo.decode(0.0)?;
    }
    let subject = |&region: &Rect| {
        if regions.len() <= 2 || region == photo.whole() {
            return Ok(Subject { picture: Picture::File(opened.path.into()), region });
        }
        let region = region.intersection(&photo.whole());
        let (picture, region) = Picture::cut(&mut viewer, region, Piece::kept_scale(region, size))?;
        Ok(Subject { picture, region })
    };
    regions.iter().map(subject).collect()
}
