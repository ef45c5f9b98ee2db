use instar_data::Layout;

use crate::scratch::Scratch;

#[test]
fn deeper_photos_belong_to_the_class_and_litter_is_ignored() {
    let set = Scratch::with_photos(&["thrips/july/1.jpg", "gue\u{302}pe/1.JPG", ".trash/2.jpg"]);
    set.write("thrips/._1.jpg", "");
    let read = set.gives("", &["thrips/july/1.jpg: thrips", "gue\u{302}pe/1.JPG: guêpe"], &[]);
    assert_eq!(read.classes, ["guêpe", "thrips"]);
    assert_eq!(read.layout, Layout::ClassFolders);
}

#[test]
fn splits_lie_above_or_below_the_classes() {
    let set = Scratch::with_photos(&["zip/Training set/mite/1.jpg", "zip/valid/test moth/2.jpg"]);
    let val = "zip/valid/test moth/2.jpg val: test moth";
    set.gives("", &["zip/Training set/mite/1.jpg train: mite", val], &[]);
    set.gives("zip/valid", &[val], &[]);

    let set = Scratch::with_photos(&["mite/train/1.jpg", "moth/test/2.jpg"]);
    set.gives("", &["mite/train/1.jpg train: mite", "moth/test/2.jpg test: moth"], &[]);
}

#[test]
fn the_names_of_folders_above_a_set_mean_nothing() {
    let set = Scratch::with_photos(&["test/mite/1.jpg", "labels/set/2.jpg"]);
    set.gives("test", &["test/mite/1.jpg: mite"], &[]);
    set.write("labels/set/list.csv", "file,label\n2.jpg,moth\n1.jpg,mite");
    let absent = "labels/set/list.csv, line 3: there is no photo 1.jpg";
    set.gives("labels/set", &["labels/set/2.jpg: moth"], &[absent]);
}

#[test]
fn loose_photos_empty_folders_rivals_and_leaks_are_reported() {
    let set = Scratch::with_photos(&["train/Mite/1.jpg", "train/2.jpg"]);
    set.write("test/mite/3.jpg", std::fs::read(set.path("train/Mite/1.jpg")).unwrap());
    set.write("train/moth/notes.txt", "to do");
    set.gives(
        "",
        &["train/Mite/1.jpg train: Mite", "test/mite/3.jpg test: mite"],
        &[
            "test/mite/3.jpg: the same file is in another split as train/Mite/1.jpg",
            "test/mite/3.jpg: \"mite\" and \"Mite\" are read as two classes",
            "train/2.jpg: it has no class folder",
            "train/moth: this folder holds no photos",
        ],
    );
}

#[test]
fn a_set_without_classes_says_what_to_do() {
    Scratch::with_photos(&["train/1.jpg", "test/2.jpg"]).refuses("", "photos but no classes");
    Scratch::with_photos(&[]).refuses("", "it holds no photos");
}

#[test]
fn folders_do_not_stand_in_for_a_broken_label_file() {
    let set = Scratch::with_photos(&["north/1.jpg", "south/2.jpg"]);
    set.write("annotations/export.json", "");
    set.refuses("", "annotations/export.json: it is empty");
}

#[test]
fn a_table_of_something_else_does_not_replace_the_folders() {
    let set = Scratch::with_photos(&["mite/1.jpg", "moth/2.jpg"]);
    set.write("sizes.csv", "file,length\nmite/1.jpg,1\nmoth/2.jpg,20");
    let problem = "sizes.csv: no column is named for the classes";
    set.gives("", &["mite/1.jpg: mite", "moth/2.jpg: moth"], &[problem]);
}
