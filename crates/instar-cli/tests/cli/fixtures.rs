//! Files that a release wrote, which every later one must open. They are never made again.

use std::{
    fs,
    path::{Path, PathBuf},
};

use instar_core::Model;
use serde_json::{Value, json};

use crate::support::{Desk, PATTERNS, pattern};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn desk_with(name: &str) -> Desk {
    let desk = Desk::new();
    desk.write(name, fs::read(fixture(name)).unwrap());
    desk
}

#[test]
fn a_model_of_format_1_opens_whole_and_names_its_classes() {
    let model = Model::load(&fixture("model.safetensors")).unwrap();
    assert_eq!((model.namers.len(), model.seen.len(), model.namers[0].stages.len()), (2, 45, 2));
    assert_eq!(model.ensemble.unwrap().members, ["small", "large"]);

    let desk = desk_with("model.safetensors");
    PATTERNS.iter().for_each(|name| desk.save(&format!("{name}.png"), pattern(name, 3)));
    let records =
        desk.run("identify . --model model.safetensors --format jsonl").exits(0).records();
    assert_eq!(Vec::from_iter(records.iter().map(|own| &own["candidates"][0]["label"])), PATTERNS);
}

#[test]
fn a_survey_of_format_1_opens_whole_and_takes_more() {
    let desk = desk_with("survey.sqlite");
    desk.run("export survey.sqlite --format csv --out insects.csv").exits(0);
    let table = String::from_utf8(desk.read("insects.csv")).unwrap();
    assert!(
        table.lines().count() == 3 && table.contains("ladybird") && table.contains("mason bee"),
        "{table}"
    );

    desk.write("new.png", crate::support::sample("grasshopper.png"));
    desk.run(
        "identify new.png --into survey.sqlite --site north --time 2026-07-16 --model starter",
    )
    .exits(0);
    let counts = desk.run("counts survey.sqlite --format json").exits(0).json();
    let dates = |site: &Value| {
        Value::from_iter(site["days"].as_array().unwrap().iter().map(|day| day["date"].clone()))
    };
    assert_eq!(dates(&counts["sites"][0]), json!(["2026-07-14", "2026-07-15", "2026-07-16"]));
}
