use serde_json::{Value, json};

use crate::scratch::Scratch;

fn task(id: u32, address: &str, results: Value) -> Value {
    json!({"id": id, "data": {"photo": address}, "annotations": [{"result": results}]})
}

fn region(kind: &str, value: Value) -> Value {
    json!({"id": "r1", "type": kind, "original_width": 200, "original_height": 100, "value": value})
}

#[test]
fn regions_are_in_percent_and_turn_about_their_corner() {
    let set = Scratch::with_photos(&["images/0a1b2c3d-말벌.jpg", "b.jpg", "c.jpg", "d.jpg"]);
    let turned = json!({"x": 50, "y": 10, "width": 20, "height": 30, "rotation": 90,
        "rectanglelabels": ["wasp"]});
    let outline = region("polygon", json!({"points": [[10, 10], [30, 20], [20, 60]]}));
    let name = region("labels", json!({"labels": ["mite"]}));
    let mut empty = task(3, "/data/local-files/?d=field/c.jpg", json!([]));
    empty["predictions"] = json!([{"result": [outline, name]}]);
    let mut skipped = task(4, "d.jpg", json!([]));
    skipped["annotations"][0]["was_cancelled"] = json!(true);
    let upload = "/data/upload/1/0a1b2c3d-%EB%A7%90%EB%B2%8C.jpg";
    let tasks = json!([
        task(1, upload, json!([region("rectanglelabels", turned)])),
        task(2, "/data/upload/1/9f8e7d6c-b.jpg", json!([outline, name])),
        empty,
        skipped,
    ]);
    set.write("export.json", tasks.to_string());
    set.gives(
        "",
        &[
            "images/0a1b2c3d-말벌.jpg: [wasp 70 10 100 50]",
            "b.jpg: [mite 20 10 60 60]",
            "c.jpg: []",
        ],
        &["export.json, line 1: task 4: d.jpg is left out: the labeller skipped it"],
    );
}

#[test]
fn one_choice_names_the_whole_photo() {
    let set = Scratch::with_photos(&["a.jpg", "b.jpg", "c.jpg"]);
    let choice = |names: &[&str]| json!([{"type": "choices", "value": {"choices": names}}]);
    let mut disputed = task(1, "a.jpg", choice(&["mite"]));
    disputed["annotations"].as_array_mut().unwrap().push(json!({"result": choice(&["moth"])}));
    let tasks =
        [disputed, task(2, "b.jpg", choice(&["mite", "moth"])), task(3, "c.jpg", json!([]))];
    set.write("export.json", json!(tasks).to_string());
    set.gives(
        "export.json",
        &["a.jpg: moth"],
        &[
            "export.json, line 1: task 1: its annotations differ",
            "export.json, line 1: task 2: b.jpg is left out: more than one class was chosen",
            "export.json, line 1: task 3: c.jpg is left out: no class was chosen",
        ],
    );
}

#[test]
fn the_short_export_is_refused_with_advice() {
    let set = Scratch::with_photos(&["a.jpg"]);
    set.write("export.json", r#"[{"image": "a.jpg", "choice": "mite", "annotation_id": 1}]"#);
    set.refuses("", "export as JSON, not JSON-MIN");
}
