//! Distilling, and the papers' studies, on small pictures.

use instar_core::Model;
use instar_data::Split;

use crate::support::{Desk, PATTERNS, pattern, sample, split_set};

fn text(desk: &Desk, name: &str) -> String {
    String::from_utf8(desk.read(name)).unwrap()
}

#[test]
fn a_pupil_learns_a_class_from_unlabelled_photos_but_not_from_the_test_ones() {
    let desk = split_set();
    desk.run(
        "teach set --detector none --backbone dinov2-small --size 56 --note Mine. --out teacher",
    )
    .exits(0);
    std::fs::rename(desk.path("set/train/rings"), desk.path("loose")).unwrap();
    // Rings are all copies of one another, so none may be left among the held-out photos.
    std::fs::remove_dir_all(desk.path("set/val/rings")).unwrap();
    std::fs::create_dir_all(desk.path("apart/test")).unwrap();
    std::fs::rename(desk.path("set/test/rings"), desk.path("apart/test/rings")).unwrap();
    desk.write("loose/leak.png", desk.read("set/test/dots/11.png"));
    let line = "distill teacher --data set --unlabelled loose --epochs 2 --set size=56 --out pupil";
    desk.run(line).exits(0).says("copies of validation or test photos");
    let info = desk.run("info pupil --format json").exits(0).json();
    assert_eq!(info["namers"][0]["note"], "Mine.");
    assert_eq!(info["namers"][0]["sources"][1]["layout"], "model-labelled");
    let scores = desk.run("evaluate set apart -m pupil --format json --skip-leaks").exits(0).json();
    assert!(
        scores["photos"] == 12
            && scores["seen_photos"] == 0
            && scores["accuracy"].as_f64().unwrap() > 0.9,
        "{scores}"
    );
    desk.run("distill starter --data set --out other").exits(1).says("has no class \"dots\"");
}

#[test]
fn a_pupil_starts_from_its_teachers_tuned_backbone() {
    let (desk, short) =
        (split_set(), "--detector none --backbone resnet18 --epochs 1 --set size=32");
    desk.run(&format!("train set {short} --out teacher")).exits(0);
    desk.save("set/train/unnamed/1.png", pattern("dots", 40));
    desk.run(&format!("distill teacher --data set {short} --set frozen=1 --out pupil")).exits(0);
    let tuned = |name| Model::load(&desk.path(name)).unwrap().namers.remove(0).encoder.weights.own;
    assert!(!tuned("teacher").is_empty() && tuned("pupil") == tuned("teacher"));
}

#[test]
fn photos_that_tuned_a_backbone_neither_validate_nor_test_what_is_built_on_it() {
    let (desk, short) =
        (split_set(), "--detector none --backbone resnet18 --epochs 1 --set size=32");
    desk.run(&format!("train set {short} --out tuned")).exits(0);
    for (from, to) in [("val", "train"), ("train", "val")] {
        std::fs::create_dir_all(desk.path("swapped")).unwrap();
        std::fs::rename(desk.path(&format!("set/{from}")), desk.path(&format!("swapped/{to}")))
            .unwrap();
    }
    for line in [
        "teach swapped --detector none --backbone-of tuned".into(),
        format!("distill tuned --data swapped {short}"),
    ] {
        desk.run(&format!("{line} --out built --overwrite")).exits(0);
        let built = Model::load(&desk.path("built")).unwrap();
        assert_eq!(built.namers[0].calibration.known_trials(), 0);
        assert!(built.seen.values().all(|&split| split == Split::Train));
    }
}

/// As IP102 unpacks, with one test photo among the boxed ones.
fn like_ip102() -> Desk {
    let (desk, lists) = (Desk::new(), "ip/Classification/ip102_v1.1");
    desk.write("ip/Classification/classes.txt", "1 dots\r\n2 =rings\r\n3 <b>stripes\r\n");
    for (split, variants) in [("train", 0..4), ("val", 4..6), ("test", 6..8)] {
        let mut list = String::new();
        for (class, variant) in
            (0..3).flat_map(|class| variants.clone().map(move |own| (class, own)))
        {
            desk.save(
                &format!("{lists}/images/{class}{variant}.jpg"),
                pattern(PATTERNS[class], variant),
            );
            list += &format!("{class}{variant}.jpg {class}\n");
        }
        desk.write(&format!("{lists}/{split}.txt"), list);
    }
    let bounds = "<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>70</xmax><ymax>60</ymax></bndbox>";
    let (voc, mut list) = ("ip/Detection/VOC2007", String::new());
    let bee = image::load_from_memory(&sample("bee.jpg")).unwrap();
    for variant in [6, 21, 22, 23, 24, 25, 26] {
        let photo = if variant == 6 {
            pattern("dots", 6)
        } else {
            bee.thumbnail_exact(75 + variant, 80).into()
        };
        desk.save(&format!("{voc}/JPEGImages/IP{variant}.jpg"), photo);
        desk.write(
            &format!("{voc}/Annotations/IP{variant}.xml"),
            format!("<annotation><object><name>0</name>{bounds}</object></annotation>"),
        );
        list += &format!("IP{variant}\n");
    }
    desk.write(&format!("{voc}/ImageSets/Main/trainval.txt"), list);
    desk
}

#[test]
fn li_net_is_studied_on_a_download_and_a_second_run_trains_nothing() {
    let desk = like_ip102();
    let line = "reproduce li-net ip --scale reduced --epochs 1 --set size=32 --set frozen=0.9 --out study \
                --skip vgg16,densenet121,efficientnet-b0,resnext50";
    desk.run(&format!("{line} --dry-run")).exits(0).says("left to train: 10,");
    assert!(!desk.path("study").exists());
    desk.run(line).exits(0).says("left out as copies of test photos: 1");
    let methods = text(&desk, "study/official.methods.csv");
    assert!(
        methods.contains("VGG16,,not run") && methods.contains("MobileNetV3-Small,ResNet-50,"),
        "{methods}"
    );
    assert_eq!(text(&desk, "study/official.centres.csv").lines().count(), 6);
    assert_eq!(text(&desk, "study/official-0/resnet50-crop.logits.csv").lines().count(), 13);
    assert!(text(&desk, "study/official.classes.csv").contains("'=rings,4"));
    let page = text(&desk, "study/report.html");
    assert!(
        page.contains("&lt;b&gt;stripes")
            && !page.contains("<b>")
            && page.contains("data:image/png")
    );

    assert!(!desk.run(line).exits(0).says("left to train: 0,").err.contains("epoch"));
    assert_eq!(text(&desk, "study/official.methods.csv"), methods);
    desk.run(&format!("{line} --set batch=4")).exits(1).says("other photos or settings");
}

#[test]
fn the_ensemble_is_studied_on_a_random_split_that_is_saved_as_a_set() {
    let desk = split_set();
    let line = "reproduce ensemble set --split random --seeds 2 --epochs 1 --set size=32 --set frozen=1 --out study \
                --skip deit-base-distilled,maxvit-tiny,fastervit-0,xcit-small";
    desk.run(line).exits(0);
    let members = text(&desk, "study/random.members.csv");
    assert!(
        members.contains("mean of 2 seeds") && members.contains("MaxViT-T,,not run"),
        "{members}"
    );
    assert!(members.contains("The paper's ensemble,") && !members.contains("ensemble,,not run"));
    assert_ne!(desk.read("study/random-0/split.csv"), desk.read("study/random-1/split.csv"));
    let line = "evaluate study/random-0/split.csv -m study/random-0/vit-base.safetensors --format json --skip-leaks";
    let scores = desk.run(line).exits(0).json();
    assert!(scores["photos"] == 3 && scores["seen_photos"] == 0, "{scores}");
}
