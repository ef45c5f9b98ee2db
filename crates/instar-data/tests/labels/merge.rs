use instar_data::{LabelledSet, Layout};

use crate::scratch::Scratch;

#[test]
fn classes_are_joined_by_name() {
    let sets = Scratch::with_photos(&[
        "a/gue\u{302}pe/1.jpg",
        "a/red mite/2.jpg",
        "b/Red_Mite/3.jpg",
        "b/aphid/4.jpg",
        "b/guêpe/5.jpg",
    ]);
    let merged = LabelledSet::merge(vec![sets.read("a"), sets.read("b")]);
    assert_eq!(merged.classes, ["guêpe", "red mite", "aphid"]);
    assert_eq!(merged.layout, Layout::ClassFolders);
    sets.check(
        &merged,
        &[
            "a/gue\u{302}pe/1.jpg: guêpe",
            "a/red mite/2.jpg: red mite",
            "b/Red_Mite/3.jpg: red mite",
            "b/aphid/4.jpg: aphid",
            "b/guêpe/5.jpg: guêpe",
        ],
        &["b/Red_Mite/3.jpg: \"Red_Mite\" is read as \"red mite\""],
    );
}

#[test]
fn a_file_in_two_sets_counts_once() {
    let sets = Scratch::with_photos(&["a/mite/1.jpg", "a/moth/2.jpg"]);
    sets.write("b/x.csv", "file,label,split\n../a/mite/1.jpg,mite,test\n../a/moth/2.jpg,mite,");
    let merged = LabelledSet::merge(vec![sets.read("a"), sets.read("b/x.csv"), sets.read("a")]);
    assert_eq!(merged.layout, Layout::Mixed);
    let problem = "b/../a/moth/2.jpg: 2.jpg already has another label";
    sets.check(&merged, &["a/mite/1.jpg test: mite", "a/moth/2.jpg: moth"], &[problem]);
}

#[test]
fn one_set_is_left_as_it_is() {
    let set = Scratch::with_photos(&["1.jpg", "2.jpg"]);
    set.write("labels.csv", "file,label\n1.jpg,Moth\n2.jpg,moth");
    let read = set.gives("", &["1.jpg: Moth", "2.jpg: moth"], &["2.jpg: \"moth\" and \"Moth\""]);
    assert_eq!(LabelledSet::merge(vec![read.clone()]), read);
}
