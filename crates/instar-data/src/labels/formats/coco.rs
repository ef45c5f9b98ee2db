//! COCO JSON: lists of images, categories and annotations that refer to each other by id.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json;
use crate::labels::boxes::{Frame, WrittenBox, envelope, from_corner};
use crate::labels::draft::{Draft, Entry, Written};
use crate::labels::problem::{Place, Problem};
use crate::labels::text::TextFile;
use crate::labels::{Split, paths};

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    images: Vec<&'a RawValue>,
    #[serde(borrow)]
    categories: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    annotations: Vec<&'a RawValue>,
}

/// Two of the three lists are enough, so that a file that was cut off is still named as broken.
pub fn recognises(file: &TextFile) -> bool {
    let has = |key: &&str| file.text.contains(key);
    ["\"images\"", "\"categories\"", "\"annotations\""].into_iter().filter(has).count() >= 2
        && !has(&"\"caption\"")
}

pub fn read(path: &Path, draft: &mut Draft) -> Result<()> {
    let file = TextFile::read(path)?;
    let outline: Outline = json::outline(&file)?;
    if outline.annotations.is_empty() {
        draft.add(Err(file.place.problem("it has no annotations, so its photos are left out")));
        return Ok(());
    }
    let categories: Vec<_> = json::entries(&file, &outline.categories, "category").collect();
    let names = names_by_id(&categories)?;
    let images: Vec<_> = json::entries(&file, &outline.images, "image").collect();
    ensure_unique_ids(&images)?;

    let ids = images.iter().filter_map(|(image, _)| json::id(&image["id"]));
    let mut boxes: HashMap<_, Vec<_>> = ids.map(|id| (id, vec![])).collect();
    let mut used = HashSet::new();
    for (annotation, place) in json::entries(&file, &outline.annotations, "annotation") {
        let image = &annotation["image_id"];
        let Some(boxes) = json::id(image).and_then(|id| boxes.get_mut(&id)) else {
            draft.add(Err(place.problem(format!("no image has the id {image}"))));
            continue;
        };
        used.extend(json::id(&annotation["category_id"]));
        boxes.push(insect(&annotation, &names, &place).map_err(|error| place.problem(error)));
    }
    draft.declared.extend(classes(&categories, &used));

    let finder = draft.finders.for_folder(&paths::parent(path));
    let split = Split::of_file(path);
    for (image, place) in images {
        let size = json::number(&image["width"]).ok().zip(json::number(&image["height"]).ok());
        let frame = size.map_or(Frame::Pixels, |size| Frame::Stated(size.into()));
        let boxes = json::id(&image["id"]).and_then(|id| boxes.remove(&id));
        let label = boxes.map(|boxes| Written::Boxes(frame, boxes));
        let label = label.ok_or_else(|| place.problem("it has no id"));
        let photo = finder.find(image["file_name"].as_str().unwrap_or_default(), split);
        let photo = photo.map_err(|error| place.problem(error));
        draft.add(photo.map(|photo| Entry { photo, split, place, label }));
    }
    Ok(())
}

/// With an id used twice, as careless merging leaves it, no annotation can be trusted.
fn ensure_unique_ids(entries: &[(Value, Place)]) -> Result<(), Problem> {
    let mut seen = HashSet::new();
    let is_repeat =
        |(entry, _): &&(Value, _)| json::id(&entry["id"]).is_some_and(|id| !seen.insert(id));
    match entries.iter().find(is_repeat) {
        Some((_, place)) => Err(place.problem("this id is used twice; give each entry its own")),
        None => Ok(()),
    }
}

fn names_by_id(categories: &[(Value, Place)]) -> Result<HashMap<String, String>, Problem> {
    ensure_unique_ids(categories)?;
    let named =
        |(category, _): &(Value, _)| json::id(&category["id"]).zip(json::id(&category["name"]));
    Ok(categories.iter().filter_map(named).collect())
}

/// The categories in order of id, without one that is only the parent of others, as Roboflow adds.
fn classes(categories: &[(Value, Place)], used: &HashSet<String>) -> Vec<String> {
    let mut categories: Vec<_> = categories.iter().map(|(category, _)| category).collect();
    categories.sort_by_key(|category| category["id"].as_i64());
    let has_parent = |category: &&&Value| category["supercategory"] != category["name"];
    let parents: HashSet<_> =
        categories.iter().filter(has_parent).map(|category| &category["supercategory"]).collect();
    let is_class = |category: &&&Value| {
        !parents.contains(&category["name"])
            || json::id(&category["id"]).is_some_and(|id| used.contains(&id))
    };
    categories.iter().filter(is_class).filter_map(|category| json::id(&category["name"])).collect()
}

fn insect(
    annotation: &Value,
    names: &HashMap<String, String>,
    place: &Place,
) -> Result<WrittenBox> {
    let category = &annotation["category_id"];
    let class = json::id(category).and_then(|id| names.get(&id));
    let class = class.with_context(|| format!("no category with a name has the id {category}"))?;
    let bbox = json::items(&annotation["bbox"]).iter().map(json::number);
    let rect = match bbox.collect::<Result<Vec<_>>>()?[..] {
        [left, top, width, height] => from_corner([left, top, width, height]),
        [] => {
            let polygons = json::items(&annotation["segmentation"]).iter().flat_map(json::items);
            let values: Vec<_> = polygons.map(json::number).collect::<Result<_>>()?;
            let (points @ [_, ..], []) = values.as_chunks() else {
                bail!("it has neither a bbox nor a polygon")
            };
            envelope(points.iter().copied())
        }
        _ => bail!("bbox must be four numbers: left, top, width and height"),
    };
    let crowd = json::is_true(&annotation["iscrowd"]);
    Ok(WrittenBox { crowd, ..WrittenBox::new(class, rect, place) })
}
