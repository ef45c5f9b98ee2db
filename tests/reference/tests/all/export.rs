//! Exported files pass ONNX's checker, and give our answers in ONNX Runtime.

use std::ffi::OsString;

use instar_core::evaluate::likeliest;
use instar_data::Rect;
use instar_reference::{Reference, assert_close, numbers};
use instar_torch::Torch;
use serde_json::{Value, json};

use crate::support::{Desk, PATTERNS, SAMPLES, pattern, sample, split_set};

/// Words that begin with `@` are files on the desk.
#[track_caller]
fn run(desk: &Desk, line: &str) {
    let word =
        |word: &str| word.strip_prefix('@').map_or(word.into(), |name| desk.path(name).into());
    let arguments: Vec<OsString> =
        [crate::PROGRAM].into_iter().chain(line.split(' ')).map(word).collect();
    assert_eq!(instar_cli::run(&arguments, Some(&Torch)), 0, "{line}");
}

/// Our records for the photos in a folder, and what ONNX Runtime makes of them.
fn both(
    desk: &Desk,
    runtime: &mut Reference,
    model: &str,
    export: &str,
    identify: &str,
) -> (Vec<Value>, Value) {
    run(desk, &format!("export {model} --format onnx --out @file.onnx --overwrite{export}"));
    run(desk, &format!("identify {identify} --precision f32 --out @ours.jsonl --overwrite"));
    let ours = serde_json::Deserializer::from_slice(&desk.read("ours.jsonl"))
        .into_iter()
        .map(Result::unwrap)
        .collect::<Vec<Value>>();
    let photos = Vec::from_iter(ours.iter().map(|record| &record["file"]));
    let theirs = runtime.ask(json!({"file": desk.path("file.onnx"), "photos": photos}));
    (ours, theirs)
}

/// Returns the scores of the top answers: ours, and then theirs.
#[track_caller]
fn assert_same_answers((ours, theirs): (Vec<Value>, Value)) -> (Vec<f32>, Vec<f32>) {
    let labels: Vec<String> = serde_json::from_str(theirs["labels"].as_str().unwrap()).unwrap();
    let all = numbers(&theirs["probabilities"]);
    assert_eq!(all.len(), ours.len() * labels.len());
    let scores = ours.iter().zip(all.chunks(labels.len())).map(|(record, probabilities)| {
        let (best, top) = (&record["candidates"][0], likeliest(probabilities)[0]);
        assert_eq!(best["label"], labels[top], "{record}");
        (numbers(&best["score"])[0], probabilities[top])
    });
    scores.unzip()
}

/// The best box as instar reports it: the mean, by score, of those that agree with it.
fn refined(boxes: &[[f32; 4]], scores: &[f32]) -> [f32; 4] {
    let best = Rect::from(boxes[likeliest(scores)[0]]);
    let agrees = |&(&own, &score): &(&[f32; 4], &f32)| score >= 0.01 && best.iou(&own.into()) > 0.7;
    let votes = Vec::from_iter(boxes.iter().zip(scores).filter(agrees));
    let total: f32 = votes.iter().map(|(_, score)| *score).sum();
    let side =
        |side: usize| votes.iter().map(|(own, score)| own[side] * *score / total).sum::<f32>();
    [0, 1, 2, 3].map(|place| side(place).clamp(0.0, 384.0))
}

#[test]
fn the_starters_namer_and_detector_give_our_answers() {
    let (desk, mut runtime) = (Desk::new(), Reference::start("exported"));
    for name in SAMPLES {
        let photo = image::load_from_memory(&sample(name)).unwrap();
        desk.save(&format!("photos/{name}.png"), photo.thumbnail_exact(384, 384));
    }
    for export in ["", " --int8"] {
        assert_same_answers(both(
            &desk,
            &mut runtime,
            "starter",
            export,
            "@photos --detector none",
        ));
    }
    let (ours, theirs) = both(&desk, &mut runtime, "starter", " --part detector", "@photos");
    for (place, record) in ours.iter().enumerate() {
        let [scores, boxes] = ["scores", "boxes"].map(|name| numbers(&theirs[name][place]));
        let ours = numbers(&record["insects"][0]["box"]);
        assert_close("box", &ours, &refined(boxes.as_chunks().0, &scores), 1.5);
    }
}

#[test]
fn every_fusion_is_exported() {
    let (desk, mut runtime) = (split_set(), Reference::start("exported"));
    for (backbone, size) in [("dinov2-small", 56), ("resnet18", 64)] {
        run(
            &desk,
            &format!(
                "teach @set --detector none --backbone {backbone} --size {size} --out @{backbone}"
            ),
        );
    }
    for rule in ["sum", "shrunk", "soft", "majority", "weighted", "paper"] {
        run(
            &desk,
            &format!(
                "ensemble @dinov2-small @resnet18 --data @set --fusion {rule} --every-member --out @{rule}"
            ),
        );
        let (model, photos) = (format!("@{rule}"), format!("@set/test --model @{rule}"));
        let (ours, theirs) = assert_same_answers(both(&desk, &mut runtime, &model, "", &photos));
        // Ours are calibrated once more, except the paper's.
        assert_close(rule, &ours, &theirs, if rule == "paper" { 0.01 } else { 0.15 });
    }
    assert_same_answers(both(
        &desk,
        &mut runtime,
        "@sum",
        " --int8 --photos @set/train",
        "@set/test --model @sum",
    ));
}

#[test]
fn the_papers_five_architectures_are_trained_fused_run_and_exported_together() {
    let (desk, mut networks, mut members) =
        (Desk::new(), Reference::start("networks"), String::new());
    for class in &PATTERNS[1..] {
        for (split, variants) in [("train", 0..3), ("val", 3..6), ("test", 6..8)] {
            variants.for_each(|n| {
                desk.save(&format!("set/{split}/{class}/{n}.png"), pattern(class, n))
            });
        }
    }
    for (backbone, size, is_published) in [
        ("vit-base", 32, true),
        ("deit-base", 48, true),
        ("maxvit-tiny", 224, false),
        ("fastervit-0", 224, false),
        ("xcit-small", 64, false),
    ] {
        let mut line = format!(
            "train @set --recipe transformer-paper --backbone {backbone} --set size={size}"
        );
        if !is_published {
            networks.ask(json!({"backbone": backbone, "size": size, "random_checkpoint": desk.path("random.pt")}));
            line += " --weights @random.pt";
        }
        run(
            &desk,
            &format!(
                "{line} --epochs 1 --set frozen=0.8 --set learning_rate=1e-5 --set probe=true --out @{backbone}"
            ),
        );
        members += &format!("@{backbone} ");
    }
    run(
        &desk,
        &format!("ensemble {members}--data @set --fusion paper --precision f32 --out @five"),
    );
    let (ours, theirs) = assert_same_answers(both(
        &desk,
        &mut Reference::start("exported"),
        "@five",
        "",
        "@set/test --model @five",
    ));
    assert_close("scores", &ours, &theirs, 0.02);
}
