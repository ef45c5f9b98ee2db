//! Finding insects with the starter model, and naming each.

use image::{DynamicImage, Rgb, RgbImage, imageops};
use instar_core::{Class, Model, files::Existing, record::NOT_AN_INSECT};
use instar_data::Rect;
use serde_json::{Value, json};

use crate::support::{Desk, sample};

/// The insect of a sample, cut out and scaled to fit a square.
fn insect(name: &str, side: u32) -> RgbImage {
    let [left, top, width, height] =
        if name == "bee.jpg" { [90, 120, 320, 380] } else { [240, 160, 310, 280] };
    let photo = image::load_from_memory(&sample(name)).unwrap();
    photo.crop_imm(left, top, width, height).thumbnail(side, side).to_rgb8()
}

/// Blades of green, sharp enough to be a good photo.
fn foliage(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        let blade = (x + y / 5) / (width / 40) * 37 % 90;
        Rgb([30 + blade / 2, 90 + blade, 30].map(|level| level as u8))
    })
}

fn record(desk: &Desk, photo: impl Into<DynamicImage>, flags: &str) -> Value {
    desk.save("photo.jpg", photo);
    desk.run(&format!("identify photo.jpg --format jsonl{flags}")).exits(0).json()
}

/// The label of each insect whose centre lies in this place.
fn labels_in(record: &Value, place: Rect) -> Vec<&Value> {
    let rect = |insect: &Value| serde_json::from_value::<Rect>(insect["box"].clone()).unwrap();
    let insects = record["insects"].as_array().unwrap().iter();
    insects
        .filter(|insect| rect(insect).grown(0.1).share_in(&place) > 0.99)
        .map(|insect| &insect["label"])
        .collect()
}

#[test]
fn each_insect_in_a_scene_is_found_and_named_from_its_own_crop() {
    let mut scene = foliage(1600, 1200);
    imageops::replace(&mut scene, &insect("ladybird.jpg", 200), 100, 700);
    imageops::replace(&mut scene, &insect("bee.jpg", 200), 1200, 100);
    let record = record(&Desk::new(), scene, "");
    assert_eq!(labels_in(&record, Rect::at(100.0, 700.0, 200.0, 200.0)), ["ladybird"]);
    assert_eq!(labels_in(&record, Rect::at(1200.0, 100.0, 200.0, 200.0)), ["bee"]);
    assert_eq!(record["insects"].as_array().unwrap().len(), 2);
}

#[test]
fn a_colony_too_small_for_the_first_look_is_counted_once_across_seams() {
    let (mut scene, ladybird) = (foliage(4000, 3000), insect("ladybird.jpg", 70));
    let places = Vec::from_iter((0..12).map(|step| [300 + 290 * step, 400 + 170 * step]));
    places.iter().for_each(|&[left, top]| imageops::replace(&mut scene, &ladybird, left, top));
    let record = record(&Desk::new(), scene, "");
    let count = |&[left, top]: &[i64; 2]| {
        labels_in(&record, Rect::at(left as f32, top as f32, 70.0, 70.0)).len()
    };
    assert_eq!(Vec::from_iter(places.iter().map(count)), [1; 12]);
}

#[test]
fn a_clear_photo_with_no_insect_is_told_from_a_blurred_or_dark_one() {
    let (desk, clear) = (Desk::new(), foliage(640, 480));
    let dark = RgbImage::from_fn(640, 480, |x, y| Rgb(clear[(x, y)].0.map(|level| level / 6)));
    let blurred = imageops::fast_blur(&clear, 12.0);
    for (photo, outcome) in [(clear, "none_found"), (blurred, "poor_photo"), (dark, "poor_photo")] {
        let record = record(&desk, photo, "");
        assert_eq!((&record["outcome"], &record["insects"]), (&json!(outcome), &json!([])));
        assert_eq!(record["candidates"].as_array().unwrap().len(), 5);
    }
}

#[test]
fn without_a_detector_the_whole_photo_is_named() {
    let record = record(&Desk::new(), insect("bee.jpg", 300), " --detector none");
    assert_eq!(
        [&record["insects"][0]["box"], &record["insects"][0]["label"]],
        [&json!(null), &json!("bee")]
    );
}

#[test]
fn a_taught_model_carries_the_detector_and_its_results_can_be_scored_against() {
    let desk = Desk::new();
    for (class, name) in [("honeybee", "bee.jpg"), ("beetle", "ladybird.jpg")] {
        for (split, width) in [("train", 200), ("train", 240), ("val", 280)] {
            desk.save(&format!("set/{split}/{class}/{width}.png"), insect(name, width));
        }
    }
    desk.run("teach set --out model --backbone dinov2-small").exits(0);
    desk.save("new/1.png", imageops::flip_horizontal(&insect("bee.jpg", 300)));
    desk.write("new/2.jpg", &sample("bee.jpg")[..9000]);
    desk.save("leaves/1.png", foliage(400, 300));
    desk.run("identify new --model model --out found.csv").exits(3);

    let line = "evaluate found.csv --no-insect leaves --model model --format json";
    let scores = desk.run(line).exits(0).says("2.jpg is marked failed").json();
    let (boxes, named) = (&scores["boxes"], &scores["end_to_end"]);
    assert_eq!([&boxes["photos"], &boxes["insects"], &boxes["reported"]], [2, 1, 1]);
    assert_eq!(
        [&boxes["map50"], &named["accuracy"], &boxes["false_alarms"]["value"]],
        [1.0, 1.0, 0.0]
    );
    assert_eq!(scores["classes"][0]["label"], "honeybee");
}

#[test]
fn what_a_model_takes_for_debris_is_neither_reported_nor_scored() {
    let desk = Desk::with_samples();
    let mut model = Model::starter().unwrap();
    let bee = Class::labelled("bee", &model.classes).unwrap();
    model.classes[bee] = Class::new(NOT_AN_INSECT, 1);
    model.save(&desk.path("model"), Existing::Replace).unwrap();
    for flags in ["", " --detector none"] {
        let line = format!("identify photos/bee.jpg --model model --format jsonl{flags}");
        assert_eq!(desk.run(&line).exits(0).json()["outcome"], "none_found");
    }
    desk.write("clean/test/1.jpg", sample("bee.jpg"));
    desk.write("set/test/ladybird/1.jpg", sample("ladybird.jpg"));
    let line = "evaluate set --no-insect clean --model model --format json --skip-leaks";
    assert_eq!(desk.run(line).exits(0).json()["boxes"]["false_alarms"]["value"], 0.0);
}
