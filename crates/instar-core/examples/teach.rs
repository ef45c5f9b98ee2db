//! Teaches a model from a labelled set, scores it and saves it: `teach DATA MODEL`

use anyhow::{Result, bail};
use instar_core::{
    Existing, Foundation, Framing, LabelledSet, Model, Runtime, RuntimeOptions, Silent, Syllabus,
    evaluate::{Examining, evaluate},
    teach,
};

fn main() -> Result<()> {
    let [_, data, out] = &Vec::from_iter(std::env::args())[..] else {
        bail!("usage: teach DATA MODEL")
    };
    let runtime = Runtime::start(RuntimeOptions::default(), Box::new(Silent))?;
    let sets = vec![("my photos".to_owned(), LabelledSet::read(data.as_ref())?)];
    let syllabus = Syllabus { detector: Model::starter()?.detector, ..Syllabus::default() };

    let model =
        teach(sets.clone(), Foundation::default(), Framing::Auto, &syllabus, &runtime)?.model;
    model.save(out.as_ref(), Existing::Keep)?;
    if let Some(scores) = evaluate(&model, sets, &Examining::default(), &runtime)?.scores {
        println!("{:.1}% of {} photos are named right", 100.0 * scores.accuracy, scores.photos);
    }
    Ok(())
}
