use serde_json::{Value, json};

use crate::scratch::Scratch;

fn coco(photos: &[&str], annotations: Value) -> String {
    let image = |(id, name)| json!({"id": id, "file_name": name, "width": 200, "height": 100});
    let set = json!({
        "images": Vec::from_iter((7..).zip(photos).map(image)),
        "annotations": annotations,
        "categories": [
            {"id": 90, "name": "mite", "supercategory": "pests"},
            {"id": 0, "name": "pests", "supercategory": "none"},
            {"id": 3, "name": "moth", "supercategory": "pests"},
        ],
    });
    serde_json::to_string_pretty(&set).unwrap()
}

fn annotation(id: u32, image: u32, category: u32) -> Value {
    json!({"id": id, "image_id": image, "category_id": category, "bbox": [10, 20, 30, 40]})
}

#[test]
fn ids_restart_in_each_split_and_a_parent_category_is_no_class() {
    let set = Scratch::with_photos(&["train/1.jpg", "train/2.jpg", "valid/1.jpg"]);
    let train = coco(&["1.jpg", "2.jpg"], json!([annotation(0, 7, 90)]));
    set.write("train/_annotations.coco.json", train);
    set.write("valid/_annotations.coco.json", coco(&["1.jpg"], json!([annotation(0, 7, 3)])));
    let photos = [
        "train/1.jpg train: [mite 10 20 40 60]",
        "train/2.jpg train: []",
        "valid/1.jpg val: [moth 10 20 40 60]",
    ];
    assert_eq!(set.gives("", &photos, &[]).classes, ["moth", "mite"]);
    set.gives("valid/_annotations.coco.json", &photos[2..], &[]);
}

#[test]
fn crowds_are_flagged_and_bad_entries_are_named() {
    let set = Scratch::with_photos(&["val2017/north/1.jpg"]);
    let crowd = json!({"image_id": "7", "category_id": 3.0, "iscrowd": 1,
        "segmentation": [[5, 5, 50, 9, 20, 70]]});
    let annotations = json!([annotation(11, 99, 3), annotation(12, 7, 5), crowd]);
    let file = "annotations/instances_val2017.json";
    set.write(file, coco(&["north/1.jpg", "south/1.jpg"], annotations).replace('\n', ""));
    for path in ["", file] {
        set.gives(
            path,
            &["val2017/north/1.jpg val: [moth 5 5 50 70 crowd]"],
            &[
                &format!("{file}, line 1: annotation 11: no image has the id 99"),
                &format!("{file}, line 1: image 8: there is no photo south/1.jpg"),
                &format!("{file}, line 1: annotation 12: no category with a name has the id 5"),
            ],
        );
    }
}

#[test]
fn files_that_cannot_be_trusted_are_refused() {
    let set = Scratch::with_photos(&["1.jpg"]);
    let lists = r#"{"categories": [], "annotations": [{}], "images": ["#;
    set.write("set.json", format!("{lists}\n{{\"id\": 1}},\n{{\"id\": 1}}]}}"));
    set.refuses("", "set.json, line 3: image 1: this id is used twice");
    set.write("set.json", format!("{lists}\n{{\"id\""));
    set.refuses("", "set.json, line 2: the JSON cannot be read");
    set.write("set.json", coco(&["1.jpg"], json!([])));
    set.refuses("", "it has no annotations");
}
