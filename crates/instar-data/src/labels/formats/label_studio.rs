//! Label Studio's JSON export: one task a photo, with regions in percent or a whole-photo choice.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json;
use crate::Rect;
use crate::labels::boxes::{Frame, WrittenBox, envelope};
use crate::labels::draft::{Draft, Entry, Written};
use crate::labels::finder::PhotoFinder;
use crate::labels::problem::Place;
use crate::labels::text::TextFile;
use crate::labels::{Split, paths};
use crate::photo::format::has_photo_extension;

const SHAPES: [&str; 2] = ["rectangle", "polygon"];
const CLASS_KEYS: [&str; 4] = ["rectanglelabels", "polygonlabels", "labels", "choices"];

pub fn recognises(file: &TextFile) -> bool {
    let keys = ["\"annotations\"", "\"completions\"", "\"annotation_id\""];
    let is_array = file.text.matches(['[', '{']).next() == Some("[");
    is_array && keys.iter().any(|key| file.text.contains(key))
}

pub fn read(path: &Path, draft: &mut Draft) -> Result<()> {
    let file = TextFile::read(path)?;
    let outline: Vec<&RawValue> = json::outline(&file)?;
    let tasks: Vec<_> = json::entries(&file, &outline, "task").collect();
    if !tasks.iter().any(|(task, _)| task["data"].is_object()) {
        bail!(file.place.problem("its tasks have no data; export as JSON, not JSON-MIN"));
    }
    let all_annotations = tasks.iter().flat_map(|(task, _)| annotations(task));
    let has_regions = all_annotations.flat_map(results).any(is_region);

    let finder = draft.finders.for_folder(&paths::parent(path));
    let split = Split::of_file(path);
    for (task, place) in tasks {
        let entry = find_photo(&task, &finder, split).map(|photo| {
            let label =
                chosen_results(&task, &place, draft).and_then(|results| match has_regions {
                    true => regions(results, &place),
                    false => choice(results),
                });
            let name = photo.file_name().unwrap_or_default().display();
            let label =
                label.map_err(|error| place.problem(format!("{name} is left out: {error}")));
            Entry { photo, split, place: place.clone(), label }
        });
        draft.add(entry.map_err(|error| place.problem(error)));
    }
    Ok(())
}

fn find_photo(task: &Value, finder: &PhotoFinder, split: Option<Split>) -> Result<PathBuf> {
    // The key is whatever the project's template calls it.
    let values = task["data"].as_object().into_iter().flat_map(|data| data.values());
    let addresses =
        values.filter_map(Value::as_str).map(|address| match address.split_once("?d=") {
            Some((_, local_file)) => format!("/{local_file}"),
            None => address.split('?').next().unwrap_or_default().into(),
        });
    let address = addresses.into_iter().find(|it| has_photo_extension(it.as_ref()));
    let address =
        address.or_else(|| json::id(&task["file_upload"])).context("it names no photo")?;
    let address = percent_decode_str(&address).decode_utf8_lossy();
    finder.find(&address, split).or_else(|error| {
        // An upload is stored with eight hex digits before its name; the user's original has none.
        let name = paths::parts(&address).pop().unwrap_or_default();
        let is_added = |prefix: &str| prefix.len() == 8 && u32::from_str_radix(prefix, 16).is_ok();
        let original = name.split_once('-').filter(|(prefix, _)| is_added(prefix));
        original.and_then(|(_, name)| finder.find(name, split).ok()).ok_or(error)
    })
}

/// What people submitted. A model's predictions and unsent drafts are kept under other keys.
fn annotations(task: &Value) -> &[Value] {
    json::items(task.get("annotations").unwrap_or(&task["completions"]))
}

fn results(annotation: &Value) -> &[Value] {
    json::items(&annotation["result"])
}

/// The results of the annotation that is marked as ground truth, or else of the last one.
fn chosen_results<'a>(task: &'a Value, place: &Place, draft: &mut Draft) -> Result<&'a [Value]> {
    let all = annotations(task);
    ensure!(!all.is_empty(), "nobody has labelled it");
    let submitted: Vec<_> = all.iter().filter(|it| !json::is_true(&it["was_cancelled"])).collect();
    let last = results(submitted.last().context("the labeller skipped it")?);
    if let Some(truth) = submitted.iter().find(|it| json::is_true(&it["ground_truth"])) {
        return Ok(results(truth));
    }
    let values = |results: &'a [Value]| results.iter().map(|result| &result["value"]);
    if submitted.iter().any(|other| values(results(other)).ne(values(last))) {
        draft.add(Err(place.problem("its annotations differ; the last one is used")));
    }
    Ok(last)
}

fn choice(results: &[Value]) -> Result<Written> {
    let choices = results.iter().flat_map(|result| json::items(&result["value"]["choices"]));
    // A taxonomy gives the path down to the taxon that was chosen.
    let paths = results.iter().flat_map(|result| json::items(&result["value"]["taxonomy"]));
    let taxa = paths.filter_map(|path| json::items(path).last());
    only_class(choices.chain(taxa)).map(Written::Class)
}

fn only_class<'a>(names: impl Iterator<Item = &'a Value>) -> Result<String> {
    match &names.filter_map(json::id).collect::<Vec<_>>()[..] {
        [] => bail!("no class was chosen"),
        [only] => Ok(only.clone()),
        several => bail!("more than one class was chosen ({})", several.join(", ")),
    }
}

fn kind(result: &Value) -> &str {
    result["type"].as_str().unwrap_or_default().trim_end_matches("labels")
}

fn is_region(result: &Value) -> bool {
    SHAPES.contains(&kind(result)) || ["ellipse", "keypoint", "brush"].contains(&kind(result))
}

fn regions(results: &[Value], place: &Place) -> Result<Written> {
    let regions: Vec<_> = results.iter().filter(|result| is_region(result)).collect();
    ensure!(
        results.is_empty() || !regions.is_empty(),
        "it has a choice but, unlike others, no box"
    );
    let size = regions.first().and_then(|region| {
        let side = |key| json::number(&region[key]).ok().filter(|&side| side > 0.0);
        Some([side("original_width")?, side("original_height")?])
    });
    let boxes = regions.iter().map(|region| {
        let insect = class_of(region, results)
            .and_then(|class| Ok(WrittenBox::new(&class, outline(region, size)?, place)));
        insect.map_err(|error| place.problem(format!("region {}: {error}", region["id"])))
    });
    Ok(Written::Boxes(size.map_or(Frame::Fractions, Frame::Stated), boxes.collect()))
}

/// The class is in the region itself, or in another result with the same id.
fn class_of(region: &Value, results: &[Value]) -> Result<String> {
    let twins =
        results.iter().filter(|other| !other["id"].is_null() && other["id"] == region["id"]);
    let mut lists = [region]
        .into_iter()
        .chain(twins)
        .flat_map(|result| CLASS_KEYS.iter().map(|key| json::items(&result["value"][key])));
    only_class(lists.find(|names| !names.is_empty()).unwrap_or_default().iter())
}

/// The box around a region, in pixels if the photo's size is stated and in fractions if not.
fn outline(region: &Value, size: Option<[f32; 2]>) -> Result<Rect> {
    ensure!(SHAPES.contains(&kind(region)), "only rectangles and polygons are read");
    let value = &region["value"];
    let [width, height] = size.unwrap_or([1.0, 1.0]);
    let point = |x: &Value, y: &Value| -> Result<_> {
        Ok([json::number(x)? * width / 100.0, json::number(y)? * height / 100.0])
    };
    if kind(region) == "polygon" {
        let points = json::items(&value["points"]).iter().map(|it| point(&it[0], &it[1]));
        return Ok(envelope(points.collect::<Result<Vec<_>>>()?));
    }
    let [left, top] = point(&value["x"], &value["y"])?;
    let [w, h] = point(&value["width"], &value["height"])?;
    // The turn is clockwise about the top left corner, and only rigid in pixels.
    let degrees = json::number(&value["rotation"]).unwrap_or(0.0);
    ensure!(
        degrees == 0.0 || size.is_some(),
        "a turned box needs original_width and original_height"
    );
    let (sin, cos) = degrees.to_radians().sin_cos();
    let corners = [[0.0, 0.0], [w, 0.0], [w, h], [0.0, h]];
    Ok(envelope(corners.map(|[x, y]| [left + x * cos - y * sin, top + x * sin + y * cos])))
}
