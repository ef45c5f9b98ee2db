use std::{fs, path::PathBuf, thread, time::Duration};

use instar_data::{LabelledSet, find_photos};
use serde_json::Value;

use crate::support::{Desk, pattern, sample};

/// Each photo under a folder, with its contents.
fn pictures(desk: &Desk, folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let root = desk.path(folder);
    let read = |path: PathBuf| (path.strip_prefix(&root).unwrap().into(), fs::read(path).unwrap());
    find_photos(&root).map(|found| read(found.unwrap())).collect()
}

fn main_classes(desk: &Desk, name: &str) -> Vec<String> {
    let set = LabelledSet::read(&desk.path(name)).unwrap();
    set.photos.iter().map(|photo| set.classes[photo.label.main_class().unwrap()].clone()).collect()
}

#[test]
fn results_become_sets_without_the_photos_that_failed() {
    let desk = Desk::with_samples();
    desk.write("photos/cut.jpg", &sample("bee.jpg")[..9000]);
    desk.run("identify photos --format coco --out coco.json").exits(3);
    desk.run("identify photos --format yolo --out set/ --crops crops").exits(3);
    desk.run("identify photos --format label-studio --out tasks.json").exits(3).says("_ROOT to");
    let mut tasks: Vec<Value> = serde_json::from_slice(&desk.read("tasks.json")).unwrap();
    assert_eq!(tasks[0]["data"]["image"], "/data/local-files/?d=photos/bee.jpg");
    tasks.iter_mut().for_each(|task| task["annotations"] = task["predictions"].clone());
    desk.write("accepted.json", Value::from(tasks).to_string());
    for name in ["coco.json", "set", "crops", "accepted.json"] {
        assert_eq!(main_classes(&desk, name), ["bee", "grasshopper", "ladybird"], "{name}");
    }
    assert!(!desk.path("set.partial").exists());
}

#[test]
fn label_files_need_a_name_and_photos_that_have_paths() {
    let desk = Desk::with_samples();
    for format in ["coco", "yolo", "label-studio"] {
        desk.run(&format!("identify photos --format {format}")).exits(2).says("--out");
    }
    let bee = sample("bee.jpg");
    desk.pipe(&bee, "identify - --format coco --out coco.json").exits(1).says("save the piped");
    desk.pipe(&bee, "identify - --format yolo --out set").exits(0);
    assert!(desk.read("set/images/photo.jpg") == bee);
}

#[test]
fn overwriting_a_folder_removes_only_what_instar_wrote() {
    let desk = Desk::with_samples();
    desk.run("identify photos --crops crops").exits(0);
    desk.write("crops/ladybird/mine.jpg", "precious");
    let before = pictures(&desk, "crops");
    desk.run("identify photos --crops crops").exits(1).says("--overwrite");
    desk.run("identify photso --crops crops --overwrite").exits(1).says("no photo could be read");
    desk.run("identify crops --crops crops --overwrite").exits(1).says("this command reads");
    desk.run("identify photos --crops crops --draw crops/x --overwrite").exits(1).says("overlap");
    desk.run("identify crops --draw photos --overwrite").exits(1).says("instar did not write");
    assert!(pictures(&desk, "crops") == before);

    desk.write("photos/new.jpg", sample("bee.jpg"));
    desk.write("crops/bee/new-1.jpg", "precious");
    desk.run("identify photos/new.jpg --crops crops --overwrite").exits(0).says("left as it is");
    let kept = ["bee/new-1.jpg", "ladybird/mine.jpg"].map(|name| (name.into(), "precious".into()));
    assert_eq!(pictures(&desk, "crops"), kept);
    assert!(!desk.path("crops/grasshopper").exists());
}

#[test]
fn pictures_among_the_photos_are_not_counted_again() {
    let desk = Desk::with_samples();
    let line =
        "identify photos --format jsonl --draw photos/drawn --crops photos/crops --overwrite";
    let first = desk.run(line).exits(0);
    assert_eq!(desk.run(line).exits(0).says("passing over photos/drawn").out, first.out);
    let asked = desk.run("identify photos/drawn --format jsonl").exits(0).says("made by instar");
    assert_eq!(asked.records().len(), 3);
}

#[test]
fn a_photo_that_cannot_be_drawn_is_named_and_the_rest_go_on() {
    let desk = Desk::with_samples();
    desk.save("photos/a-strip.png", image::RgbImage::new(70_000, 8));
    desk.run("identify photos --draw drawn").exits(3).says("a-strip.png: no JPEG holds");
    assert_eq!(pictures(&desk, "drawn").len(), 3);
}

#[test]
fn a_killed_run_goes_on_and_leaves_whole_folders() {
    let desk = Desk::new();
    (0..24).for_each(|number| desk.save(&format!("many/{number}.png"), pattern("dots", number)));
    let line = |to: &str| {
        format!("identify many --format yolo --out {to}-set --draw {to}-drawn --crops {to}-crops")
    };
    let mut child = desk.command(&line("a")).spawn().unwrap();
    while fs::read_to_string(desk.path("a-set.partial")).map_or(0, |it| it.lines().count()) < 6 {
        assert!(child.try_wait().unwrap().is_none(), "the run ended by itself");
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!desk.path("a-set/data.yaml").exists());
    fs::remove_dir_all(desk.path("a-drawn")).unwrap();

    desk.run(&line("a")).exits(0).says("going on after");
    desk.run(&line("b")).exits(0);
    assert_eq!(pictures(&desk, "a-drawn").len(), 24);
    for folder in ["set", "drawn", "crops"] {
        let [resumed, whole] = ["a", "b"].map(|run| pictures(&desk, &format!("{run}-{folder}")));
        assert!(resumed == whole, "{folder}");
    }
    for (photo, _) in pictures(&desk, "b-set/images") {
        let labels =
            |run| desk.read(&format!("{run}-set/labels/{}", photo.with_extension("txt").display()));
        assert_eq!(labels("a"), labels("b"));
    }
}
