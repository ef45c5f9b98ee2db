//! The outputs, from records that are made here, so that every box is known.

use std::{
    fs,
    path::{Path, PathBuf},
};

use image::{ImageEncoder, Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use instar_core::{
    Class, Silent,
    record::{Findings, Insect, Outcome, Rank, Record, Status},
};
use instar_data::{Label, LabelledSet, Photo, Rect, UNNAMED, find_photos};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

const CLASSES: [&str; 6] = ["말벌", "no", "../up: \"x\"", "test", "unseen", UNNAMED];
/// Stored as 200 x 100 with a red patch at 20..60, 10..30, and shown a quarter turn clockwise.
const TURNED: &str = "photos/turned.jpg";
const PATCH: [f32; 4] = [70.0, 20.0, 90.0, 60.0];

struct Field {
    folder: TempDir,
    inputs: Vec<Input>,
    records: Vec<Record>,
    labeller: Labeller,
}

fn insect(class: usize, edges: [f32; 4]) -> Insect {
    let (rect, label) = (Some(edges.into()), Some(CLASSES[class].into()));
    Insect { rect, box_score: Some(0.5), label, rank: Rank::Class, score: 0.9, ..Insect::default() }
}

fn unknown(edges: [f32; 4]) -> Insect {
    Insect { rect: Some(edges.into()), box_score: Some(0.5), ..Insect::default() }
}

fn record(file: &str, outcome: Outcome, insects: Vec<Insect>) -> Record {
    let (width, height) = if file == TURNED { (100, 200) } else { (200, 100) };
    let (taken_at, latitude, longitude, candidates) = (None, None, None, vec![]);
    let findings =
        Findings { outcome, width, height, taken_at, latitude, longitude, candidates, insects };
    Record { file: file.into(), status: Status::Ok(findings) }
}

fn jpeg(orientation: u8, shade: u8) -> Vec<u8> {
    let is_patch = |x, y| (20..60).contains(&x) && (10..30).contains(&y);
    let colour = |x, y| Rgb(if is_patch(x, y) { [255, 0, 0] } else { [0, shade, 255] });
    let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]];
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 95);
    encoder.set_exif_metadata(exif.concat()).unwrap();
    encoder.encode_image(&RgbImage::from_fn(200, 100, colour)).unwrap();
    bytes
}

impl Field {
    fn new() -> Self {
        let found = |file, insects| record(file, Outcome::Insects, insects);
        let pair = vec![insect(0, [0.0, 0.0, 33.5, 20.0]), insect(1, [150.0, 40.0, 200.0, 100.0])];
        let records = vec![
            Record {
                file: "photos/cut.jpg".into(),
                status: Status::Failed { error: "cut".into() },
            },
            found("photos/north/1.jpg", pair),
            record("photos/dark.jpg", Outcome::PoorPhoto, vec![]),
            found("photos/south/1.jpg", vec![insect(2, [10.0, 20.0, 30.0, 60.0])]),
            found("photos/south/1.jpeg", vec![unknown([11.0, 20.0, 30.0, 60.0])]),
            found("photos/논 #1+2&50%41.jpg", vec![insect(3, [5.0, 6.0, 7.0, 8.0])]),
            found(TURNED, vec![insect(0, PATCH)]),
            record("photos/leaf.jpg", Outcome::NoneFound, vec![]),
        ];
        let folder = TempDir::new().unwrap();
        let save = |(shade, record): (u8, &Record)| {
            let path = folder.path().join(&record.file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, jpeg(if record.file == TURNED { 6 } else { 1 }, shade * 9)).unwrap();
            Input::File(path)
        };
        let inputs = (0..).zip(&records).map(save).collect();
        let labeller = Labeller::new(
            "a model".into(),
            &CLASSES[..5].iter().map(|&label| Class::new(label, 1)).collect::<Vec<_>>(),
        );
        Self { folder, inputs, records, labeller }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, format: Format, name: &str) -> Value {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let (mut journal, _) = Journal::open(&path, &Job::default(), false).unwrap();
        self.records.iter().for_each(|record| journal.append(record).unwrap());
        let (addresses, mut bytes) = (Addresses::new(&self.inputs, &path).unwrap(), Vec::new());
        write_results(format, &journal, Some(&addresses), &self.labeller, &mut bytes).unwrap();
        fs::write(path, &bytes).unwrap();
        serde_json::from_slice(&bytes).unwrap()
    }

    fn make(&self, places: Places) {
        let pictures =
            Pictures::open(places, "job", &self.inputs, &self.labeller, &Silent).unwrap();
        for (index, record) in self.records.iter().enumerate() {
            if let Status::Ok(findings) = &record.status {
                pictures.make(index, findings, None).unwrap();
            }
        }
        pictures.finish().unwrap();
    }

    /// Asserts that the set holds just the photos that were clear, by these names, with their boxes.
    #[track_caller]
    fn is_in(&self, set: &LabelledSet, names: [&str; 6]) {
        assert_eq!(set.photos.len(), names.len(), "{:#?}", set.problems);
        for (index, name) in [1, 3, 4, 5, 6, 7].into_iter().zip(names) {
            let photo = set.photos.iter().find(|photo| photo.path.ends_with(name)).expect(name);
            let (Status::Ok(findings), Label::Boxes(boxes)) =
                (&self.records[index].status, &photo.label)
            else {
                panic!("{name} has no boxes")
            };
            let show =
                |label: &str, rect: Rect| format!("{label} {rect:.2?}").replace("-0.00", "0.00");
            let read = boxes.iter().map(|it| show(&set.classes[it.class], it.rect));
            let written = findings
                .insects
                .iter()
                .map(|it| show(it.label.as_deref().unwrap_or(UNNAMED), it.rect.unwrap()));
            assert_eq!(Vec::from_iter(read), Vec::from_iter(written), "{name}");
        }
    }
}

const CLEAR: [&str; 6] =
    ["north/1.jpg", "south/1.jpg", "south/1.jpeg", "논 #1+2&50%41.jpg", TURNED, "leaf.jpg"];

/// The share of a region that is red.
fn redness(path: &Path, region: Option<[f32; 4]>) -> f32 {
    let pixels = Photo::open(path).unwrap().decode(1.0).unwrap();
    let rgb = region.map_or(pixels.clone(), |region| pixels.cut_out(region.into())).rgb;
    rgb.chunks(3).filter(|it| it[0] > 200 && it[2] < 60).count() as f32 * 3.0 / rgb.len() as f32
}

#[test]
fn coco_is_read_back_from_beside_the_photos_or_from_elsewhere() {
    let field = Field::new();
    for (name, is_relative) in [("coco.json", true), ("elsewhere/coco.json", false)] {
        let coco = field.write(Format::Coco, name);
        let set = LabelledSet::read(&field.path(name)).unwrap();
        field.is_in(&set, CLEAR);
        assert_eq!((set.classes, set.problems), (CLASSES.map(String::from).into(), vec![]));
        assert_eq!(coco["images"][0]["file_name"] == "photos/north/1.jpg", is_relative);
        let second = json!({"id": 2, "image_id": 1, "category_id": 2, "iscrowd": 0, "score": 0.45,
            "bbox": [150.0, 40.0, 50.0, 60.0], "area": 3000.0, "segmentation": []});
        assert_eq!(coco["annotations"][1], second);
        assert!(coco["info"]["description"].as_str().unwrap().starts_with("Model-labelled"));
    }
}

#[test]
fn label_studio_predictions_are_read_back_once_they_are_accepted() {
    let field = Field::new();
    for name in ["tasks.json", "elsewhere/tasks.json"] {
        let mut tasks = field.write(Format::LabelStudio, name);
        let prediction = &tasks[0]["predictions"][0];
        assert_eq!(prediction["model_version"], "a model");
        assert_eq!(prediction["score"], 0.45);
        assert_eq!(prediction["result"][1]["value"]["x"], 75.0);
        for task in tasks.as_array_mut().unwrap() {
            assert!(task["annotations"].is_null());
            task["annotations"] = task["predictions"].clone();
        }
        fs::write(field.path(name), tasks.to_string()).unwrap();
        let set = LabelledSet::read(&field.path(name)).unwrap();
        field.is_in(&set, CLEAR);
        assert_eq!(set.problems, []);
    }
}

#[test]
fn a_yolo_set_is_read_back_and_its_turned_photo_is_stored_upright() {
    let field = Field::new();
    field.make(Places { yolo: Some(&field.path("set")), ..Places::default() });
    let set = LabelledSet::read(&field.path("set")).unwrap();
    let names = [
        "north_1.jpg",
        "south_1.jpg",
        "south_1~2.jpg",
        "논 #1+2&50%41.jpg",
        "turned.jpg",
        "leaf.jpg",
    ];
    field.is_in(&set, names);
    assert_eq!(set.classes, CLASSES);
    std::assert_matches!(&set.problems[..], [only] if only.to_string().contains("read as trainval"));

    let read = |name| fs::read(field.path(name)).unwrap();
    assert_eq!(read("set/images/south_1~2.jpg"), read("photos/south/1.jpeg"));
    let turned = field.path("set/images/turned.jpg");
    assert_eq!(Photo::open(&turned).unwrap().orientation(), 1);
    assert!(redness(&turned, Some(PATCH)) > 0.95);
}

#[test]
fn crops_are_a_set_of_class_folders_at_full_resolution() {
    let field = Field::new();
    field.make(Places { crops: Some(&field.path("crops")), ..Places::default() });
    let set = LabelledSet::read(&field.path("crops")).unwrap();
    assert_eq!(set.classes, ["_.._up_ _x_", "no", "test class", UNNAMED, "말벌"]);
    assert_eq!((set.photos.len(), set.problems), (6, vec![]));

    let crop = field.path("crops/말벌/turned-1.jpg");
    assert_eq!(image::image_dimensions(&crop).unwrap(), (22, 44));
    assert!(redness(&crop, Some([1.0, 2.0, 21.0, 42.0])) > 0.95 && redness(&crop, None) < 0.85);
    assert_eq!(image::image_dimensions(field.path("crops/no/north_1-2.jpg")).unwrap(), (53, 63));
}

#[test]
fn every_photo_that_was_read_is_drawn_upright() {
    let field = Field::new();
    field.make(Places { draw: Some(&field.path("drawn")), ..Places::default() });
    assert_eq!(find_photos(&field.path("drawn")).count(), 7);
    let turned = field.path("drawn/turned.jpg");
    assert!(redness(&turned, Some(PATCH.map(|edge| edge * 4.0))) > 0.85);
    assert!(image::image_dimensions(turned).unwrap().1 > 800, "the key is below the photo");
}

#[test]
fn a_list_of_files_that_leads_out_of_its_folder_is_not_followed() {
    let field = Field::new();
    let drawn = field.path("drawn");
    fs::create_dir(&drawn).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(field.path("photos"), drawn.join("link")).unwrap();
    let list = format!("../photos/leaf.jpg\n{}\nlink/dark.jpg\n\n", field.path(TURNED).display());
    fs::write(drawn.join(".instar-files"), list).unwrap();
    folder::OutputFolder::open(&drawn, "job").unwrap();
    assert_eq!(find_photos(&field.path("photos")).count(), 8);
}

fn rows(format: Format, records: &[Record]) -> Vec<String> {
    let (mut writer, mut bytes) = (RowWriter::new(format, &[]), Vec::new());
    records.iter().for_each(|record| writer.write(record, &mut bytes).unwrap());
    String::from_utf8(bytes).unwrap().lines().map(String::from).collect()
}

#[test]
fn the_table_counts_each_label_and_csv_gives_each_box() {
    let mut insects = vec![insect(3, PATCH); 998];
    insects.insert(0, Insect { score: 0.5, ..insect(1, [1.5, 2.0, 3.0, 4.0]) });
    insects.extend([insect(1, PATCH), Insect { stage: Some("larva".into()), ..unknown(PATCH) }]);
    let whole = Insect { rect: None, box_score: None, ..insect(1, PATCH) };
    let records = [
        record("card.jpg", Outcome::Insects, insects),
        record("leaf.jpg", Outcome::NoneFound, vec![]),
        record("whole.jpg", Outcome::Insects, vec![whole]),
    ];
    let table = [
        "insect            rank    stage  count  score  photo",
        "test              class            998   0.90  card.jpg",
        "no                class              2   0.70  card.jpg",
        "(unknown)                 larva      1         card.jpg",
        "(none found)                         0         leaf.jpg",
        "no                class                  0.90  whole.jpg",
    ];
    assert_eq!(rows(Format::Table, &records), table);
    let csv = rows(Format::Csv, &records);
    let header = "file,status,outcome,label,rank,score,scientific_name,taxon_rank,stage,role,unfamiliar,left,";
    assert!(csv[0].starts_with(header));
    assert_eq!(
        csv[1],
        "card.jpg,ok,insects,no,class,0.5,,,,,false,1.5,2.0,3.0,4.0,0.5,200,100,,,,"
    );
    assert!(csv[1001].starts_with("card.jpg,ok,insects,,unknown,0.0,,,larva,"));
    assert_eq!(csv[1002], "leaf.jpg,ok,none_found,,,,,,,,,,,,,,200,100,,,,");
}

#[test]
fn a_csv_is_read_back_with_the_insects_that_have_no_name() {
    let field = Field::new();
    fs::write(field.path("found.csv"), rows(Format::Csv, &field.records).join("\n")).unwrap();
    field.is_in(&LabelledSet::read(&field.path("found.csv")).unwrap(), CLEAR);
}
