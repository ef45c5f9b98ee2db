use image::RgbImage;
use serde_json::{Value, json};

use crate::support::{Desk, finish, sample};

fn labels(records: &[Value]) -> Vec<&str> {
    records.iter().map(|record| record["insects"][0]["label"].as_str().unwrap()).collect()
}

#[test]
fn the_starter_names_the_samples_on_every_engine_and_precision() {
    let desk = Desk::with_samples();
    for flags in ["--engine openvino", "--precision float", "--precision f32", "--engine rten"] {
        let line = format!("identify photos --format jsonl {flags}");
        assert_eq!(
            labels(&desk.run(&line).exits(0).records()),
            ["bee", "grasshopper", "ladybird"],
            "{flags}"
        );
    }
}

#[test]
fn a_record_has_the_documented_fields() {
    let record = Desk::with_samples().run("identify photos/bee.jpg --format jsonl").exits(0).json();
    let (candidates, height) =
        (&record["candidates"], image::load_from_memory(&sample("bee.jpg")).unwrap().height());
    assert_eq!(candidates.as_array().unwrap().len(), 5);
    let found = &record["insects"][0];
    assert!(
        found["box"].as_array().unwrap().len() == 4 && found["box_score"].as_f64().unwrap() > 0.3
    );
    let insect = json!({"box": found["box"], "box_score": found["box_score"], "label": "bee", "rank": "class",
        "score": candidates[0]["score"], "scientific_name": "Anthophila", "taxon_rank": "order", "stage": null,
        "role": "beneficial", "unfamiliar": false, "candidates": candidates});
    let expected = json!({"file": "photos/bee.jpg", "status": "ok", "outcome": "insects", "width": 800,
        "height": height, "taken_at": null, "latitude": null, "longitude": null,
        "candidates": candidates, "insects": [insect]});
    assert_eq!(record, expected);
}

#[test]
fn an_answer_depends_on_neither_threads_nor_neighbours_nor_how_the_photo_came() {
    let desk = Desk::with_samples();
    let together = desk.run("identify photos --format jsonl --threads 3").exits(0).records();
    let alone = desk.run("identify photos/ladybird.jpg --format jsonl --threads 1").exits(0).json();
    assert_eq!(together[2], alone);
    let piped = desk.pipe(&sample("ladybird.jpg"), "identify - --format jsonl").exits(0).json();
    assert_eq!((&piped["file"], &piped["insects"]), (&json!("-"), &alone["insects"]));
    for list in [
        "\u{feff}photos/bee.jpg\r\n\r\nphotos/ladybird.jpg",
        "photos/bee.jpg\0photos/ladybird.jpg\0",
    ] {
        assert_eq!(
            desk.pipe(list.as_bytes(), "identify - --format jsonl").exits(0).records()[1],
            alone
        );
    }
}

#[test]
fn a_damaged_photo_is_named_and_the_rest_go_on() {
    let desk = Desk::with_samples();
    desk.write("photos/cut.jpg", &sample("bee.jpg")[..9000]);
    desk.write("photos/Thumbs.db", "");
    let ran = desk
        .run("identify photos absent.jpg --format jsonl")
        .exits(3)
        .says("cut.jpg")
        .says("absent.jpg");
    let statuses: Vec<_> = ran.records().iter().map(|record| record["status"].clone()).collect();
    assert_eq!(statuses, ["ok", "failed", "ok", "ok", "failed"]);
    desk.run("identify photos/cut.jpg").exits(1).says("ends early");
}

#[test]
fn a_covered_lens_is_given_no_name() {
    let desk = Desk::new();
    desk.save("black.jpg", RgbImage::new(320, 240));
    let record = desk.run("identify black.jpg --format jsonl").exits(0).json();
    assert_eq!((&record["outcome"], &record["insects"]), (&json!("poor_photo"), &json!([])));
}

#[test]
fn file_names_stay_text_in_a_spreadsheet_and_a_terminal() {
    let desk = Desk::new();
    desk.write("=1+1,\"말벌\".jpg", sample("bee.jpg"));
    desk.run("identify =1+1,\"말벌\".jpg --out results.CSV").exits(0);
    let bytes = desk.read("results.CSV");
    let row = csv::Reader::from_reader(&bytes[..]).records().next().unwrap().unwrap();
    assert_eq!([&row[0], &row[1], &row[3]], ["'=1+1,\"말벌\".jpg", "ok", "bee"]);

    let ran = desk.run("identify \x1b[2J.jpg").exits(1);
    assert!(ran.out.contains("[2J.jpg") && !(ran.out + &ran.err).contains('\x1b'));
}

#[test]
fn wrong_usage_and_nothing_to_do_have_their_own_statuses() {
    let desk = Desk::new();
    desk.run("identify").exits(2);
    desk.run("identify . --format xml").exits(2);
    desk.run("identify .").exits(1).says("there are no photos in .");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let desk = Desk::with_samples();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = finish(desk.command("identify photos").stdout(writer), b"").exits(0);
    assert!(!ran.err.contains("error"), "{}", ran.err);
}

#[test]
fn where_openvino_cannot_be_installed_the_built_in_engine_takes_over() {
    let desk = Desk::with_samples();
    let bare = |line| {
        finish(desk.command(line).env("PATH", "").env("INSTAR_CACHE", desk.path("cache")), b"")
    };
    let ran =
        bare("identify photos/bee.jpg --format jsonl").exits(0).says("slower built-in engine");
    assert_eq!(labels(&ran.records()), ["bee"]);
    bare("identify photos --engine openvino").exits(1).says("neither uv nor pip");
}

#[test]
fn the_first_run_installs_openvino_and_a_damaged_compiled_network_is_made_again() {
    let desk = Desk::with_samples();
    let line = "identify photos --cache cache --format jsonl --engine openvino";
    let first = desk.run(line).exits(0).says("installing OpenVINO");
    let mut compiled = desk.path("cache/compiled");
    while compiled.is_dir() {
        compiled = compiled.read_dir().unwrap().next().unwrap().unwrap().path();
    }
    let mut bytes = std::fs::read(&compiled).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 100_000].fill(0x7f);
    std::fs::write(compiled, bytes).unwrap();
    for _ in 0..2 {
        let again = desk.run(line).exits(0);
        assert_eq!((&again.out, again.err.as_str()), (&first.out, ""));
    }
}

#[test]
fn what_find_lists_and_overlapping_paths_give_each_photo_once() {
    let desk = Desk::with_samples();
    desk.write("photos/notes.txt", "wet day");
    desk.write("photos/._bee.jpg", "litter");
    let list = b"photos\nphotos/notes.txt\nphotos/._bee.jpg\nphotos/bee.jpg\n./photos/bee.jpg";
    assert_eq!(labels(&desk.pipe(list, "identify - --format jsonl").exits(0).records()), ["bee"]);
    assert_eq!(
        desk.run("identify photos photos/bee.jpg --format jsonl").exits(0).records().len(),
        3
    );
}

#[test]
fn what_needs_libtorch_says_how_to_get_it() {
    let desk = Desk::with_samples();
    std::fs::copy(crate::PROGRAM, desk.path("instar")).unwrap();
    let mut alone = std::process::Command::new(desk.path("instar"));
    alone.env("PATH", "").env("XDG_DATA_HOME", desk.path("data")).env("HOME", desk.path("home"));
    let output = alone.args(["identify", "photos", "--device", "cuda"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("instar install-trainer"));
}
