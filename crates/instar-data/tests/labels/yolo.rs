use crate::scratch::Scratch;

const BOX: &str = "1 0.2 0.3 0.2 0.4";

#[test]
fn the_photos_are_found_wherever_the_yaml_was_written() {
    let set = Scratch::with_photos(&["train/images/a.1.JPG", "valid/images/e\u{301}.jpg"]);
    set.write("train/labels/a.1.txt", BOX);
    set.write("valid/labels/é.txt", "");
    set.write("train.txt", "./train/images/a.1.JPG\n");
    let photos =
        ["train/images/a.1.JPG train: [moth 20 10 60 50]", "valid/images/e\u{301}.jpg val: []"];
    for yaml in [
        "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['mite', 'moth']",
        "path: ../sets/x # root\r\ntrain: [train/images]\r\nval: valid/images\r\ntest:\r\n\
         names:\r\n  1: moth\r\n  0: mite",
        "train: train.txt\nval: D:\\pests\\valid\\images\nnames:\n- mite\n- moth",
    ] {
        set.write("data.yaml", yaml);
        for path in ["", "data.yaml"] {
            assert_eq!(set.gives(path, &photos, &[]).classes, ["mite", "moth"]);
        }
    }
}

#[test]
fn polygons_and_oriented_boxes_become_the_boxes_around_them() {
    let set = Scratch::with_photos(&["a.jpg"]);
    set.write("classes.txt", "mite\nmoth\n");
    set.write("a.txt", "0 0.1 0.5 0.3 0.1 0.5 0.9\r\n\r\n1.0 0.5 0 1 0.5 0.5 1 0 0.5\r\n");
    set.gives("", &["a.jpg: [mite 20 10 100 90, moth 0 0 200 100]"], &[]);
}

#[test]
fn key_points_are_not_taken_for_a_polygon() {
    let set = Scratch::with_photos(&["a.jpg"]);
    set.write("data.yaml", "kpt_shape: [1, 2]\nnames: [mite, moth]");
    set.write("a.txt", format!("{BOX} 0.9 0.9"));
    set.gives("", &["a.jpg: [moth 20 10 60 50]"], &[]);
}

#[test]
fn one_split_takes_its_names_from_the_set_above() {
    let set = Scratch::with_photos(&["images/train/a.jpg", "images/val/b.jpg"]);
    set.write("data.yaml", "train: images/train\nval: images/val\nnames: [mite, moth]");
    set.write("labels/val/b.txt", BOX);
    set.gives("images/val", &["images/val/b.jpg val: [moth 20 10 60 50]"], &[]);
}

#[test]
fn faults_are_reported_by_file_and_line() {
    let set = Scratch::with_photos(&["images/a.jpg", "images/b.jpg", "new/c.jpg", "new/d.jpg"]);
    set.write("data.yaml", "train: images\nval: images\ntest: new\nnames: [mite, moth]");
    set.write("labels/a.txt", format!("{BOX}\n7 .5 .5 .1 .1\n0 50 50 10 10\n0 .5 .5 .1 .1 .9"));
    set.write("labels/classes.txt", "moth\nmite");
    set.write("labels/gone.txt", BOX);
    set.gives(
        "",
        &["images/a.jpg trainval: [moth 20 10 60 50]", "images/b.jpg trainval: []"],
        &[
            "data.yaml: train and val are both images",
            "images/b.jpg: it has no label file",
            "labels/a.txt, line 2: class 7, but only 2 names are listed (0 to 1)",
            "labels/a.txt, line 3: the numbers must be fractions",
            "labels/a.txt, line 4: expected 4 numbers",
            "labels/classes.txt, line 1: class 0 is read as \"mite\"",
            "labels/gone.txt: there is no photo of this name",
            "new/c.jpg: 2 photos in this folder have no label file",
        ],
    );
}
