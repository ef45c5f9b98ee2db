//! YOLO's `data.yaml`: the class names, and where each split's photos are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use yaml_rust2::{Yaml, YamlLoader};

use crate::labels::names::{self, NameList};
use crate::labels::problem::Problem;
use crate::labels::text::{TextFile, whole_number};
use crate::labels::{Split, paths};

pub struct DataYaml {
    pub names: NameList,
    /// Folders of photos, or text files that list them.
    pub parts: Vec<(Split, PathBuf)>,
    /// Whether the numbers after each box are key points, and so not a polygon.
    pub has_key_points: bool,
    pub problems: Vec<Problem>,
}

impl DataYaml {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let file = TextFile::read(path)?;
        let documents = YamlLoader::load_from_str(&file.text).map_err(|error| {
            let message = format!("it is not valid YAML: {}", error.info());
            file.place.line(error.marker().line()).problem(message)
        })?;
        let yaml = documents.first().unwrap_or(&Yaml::BadValue);
        let names = names(&yaml["names"], path, &file)?;
        let has_key_points = !yaml["kpt_shape"].is_badvalue();
        let mut data = Self { names, parts: vec![], has_key_points, problems: vec![] };

        let listed = data.names.names.len();
        if let Some(stated) = yaml["nc"].as_i64().filter(|&stated| stated != listed as i64) {
            let message = format!("nc is {stated}, but the number of names is {listed}");
            data.problems.push(file.place.problem(message));
        }
        let base = scalar(&yaml["path"]).unwrap_or_default();
        for (key, value) in yaml.as_hash().into_iter().flatten() {
            let Some(split) = key.as_str().and_then(|key| key.parse().ok()) else { continue };
            let values = value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice);
            for written in values.iter().filter_map(scalar).filter(|text| !text.is_empty()) {
                match locate(&paths::parent(path), &base, &written) {
                    Some(part) => data.parts.push((split, part)),
                    None => {
                        let message = format!("{split} is {written}, which is not there");
                        data.problems.push(file.place.problem(message));
                    }
                }
            }
        }
        data.parts.sort_by_key(|(split, _)| *split);
        data.join_shared_parts(&file);
        Ok(data)
    }

    /// Ultralytics demands a `val`, so sets without one name their training photos again.
    fn join_shared_parts(&mut self, file: &TextFile) {
        for (split, part) in std::mem::take(&mut self.parts) {
            let Some((first, _)) = self.parts.iter_mut().find(|(_, known)| *known == part) else {
                self.parts.push((split, part));
                continue;
            };
            let both = format!("{first} and {split} are both {}", part.display());
            if (*first, split) == (Split::Train, Split::Val) {
                *first = Split::TrainVal;
            }
            self.problems.push(file.place.problem(format!("{both}, which is read as {first}")));
        }
    }
}

/// `names` is a list, or a map from class numbers.
fn names(yaml: &Yaml, path: &Path, file: &TextFile) -> Result<NameList, Problem> {
    let name = |value| Some((names::tidy(&scalar(value)?), file.place.clone()));
    let names: Option<BTreeMap<_, _>> = match yaml {
        Yaml::Array(list) => (0..).zip(list).map(|(at, value)| Some((at, name(value)?))).collect(),
        Yaml::Hash(map) => map
            .iter()
            .map(|(key, value)| Some((whole_number(&scalar(key)?)?, name(value)?)))
            .collect(),
        _ => None,
    };
    let advice = "\"names\" must list the classes, as in names: [aphid, thrips]";
    let names =
        names.filter(|names| !names.is_empty()).ok_or_else(|| file.place.problem(advice))?;
    Ok(NameList { file: path.into(), names, numbered_from_one: false })
}

fn scalar(yaml: &Yaml) -> Option<String> {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(value) => Some(value.to_string()),
        Yaml::Boolean(value) => Some(value.to_string()),
        _ => None,
    }
}

/// Finds a split's photos. The paths in the file are often those of the machine that wrote it.
fn locate(folder: &Path, base: &str, written: &str) -> Option<PathBuf> {
    let native = |path: &str| path.trim().replace('\\', "/");
    let parts = paths::parts(written);
    // Roboflow writes `../train/images` for the `train/images` beside the file.
    let inside: PathBuf = parts.iter().skip_while(|part| **part == "..").collect();
    let as_written = folder.join(native(base)).join(native(written));
    let mut candidates = match base.is_empty() && parts.first() == Some(&"..") {
        true => vec![folder.join(inside), as_written],
        false => vec![as_written, folder.join(inside)],
    };
    // A bare `images` would be every split at once.
    let tails = (1..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());
    let is_specific = |tail: &PathBuf| tail.iter().count() > 1 || Split::of_file(tail).is_some();
    candidates.extend(tails.filter(is_specific).map(|tail| folder.join(tail)));
    Some(candidates.iter().find(|path| path.exists())?.components().collect())
}
