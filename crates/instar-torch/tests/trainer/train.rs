//! Runs the real trainer, on small pictures.

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
};

use image::{Rgb, RgbImage, imageops};
use instar_core::Model;
use instar_nets::Weights;

use crate::support::{Desk, finish, pattern, split_set};

/// Uses everything that is random or has state.
const TRAIN: &str = "train set --detector none --recipe li-net-paper --backbone resnet18 --device cpu --epochs 6 --set size=64 \
                     --set batch=5 --set dropout=0.2 --set averaging=0.5 --set balance=0.5 --set crop=0.7 \
                     --set learning_rate=1e-3";

fn weights(desk: &Desk, name: &str) -> Weights {
    let Model { mut namers, detector, .. } = Model::load(&desk.path(name)).unwrap();
    match namers.pop().map(|namer| namer.encoder.weights) {
        Some(weights) => weights.own,
        None => detector.unwrap().weights,
    }
}

/// Signals a run once it has said these words, and returns the rest of what it says.
fn signal_after(desk: &Desk, line: &str, words: &str, signal: i32) -> String {
    let mut child = desk.command(line).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains(words)), "it never said {words:?}");
    // SAFETY: the child has not been waited for, so the number is still its own.
    unsafe { libc::kill(child.id() as i32, signal) };
    let rest = said.collect();
    assert!(!child.wait().unwrap().success());
    rest
}

#[test]
fn a_run_that_is_stopped_and_killed_ends_with_the_weights_of_one_left_alone() {
    let desk = split_set();
    desk.run(&format!("{TRAIN} --out alone")).exits(0).says("training with libtorch on the CPU");
    let line = format!("{TRAIN} --out stopped");
    assert!(signal_after(&desk, &line, "epoch 1 of", libc::SIGINT).contains("with a checkpoint"));
    desk.run(&format!("{line} --seed 1")).exits(1).says("another recipe, seed or photos");
    signal_after(&desk, &line, "epoch 4 of", libc::SIGKILL);
    desk.run(&line).exits(0).says("going on in epoch");
    assert!(weights(&desk, "stopped") == weights(&desk, "alone"));
    let losses = |name| {
        Model::load(&desk.path(name))
            .unwrap()
            .card()
            .training
            .as_ref()
            .unwrap()
            .history
            .iter()
            .map(|epoch| epoch.loss as f32)
            .collect::<Vec<_>>()
    };
    assert_eq!(losses("stopped"), losses("alone"));
    assert!(!desk.path("stopped.checkpoint").exists());
}

#[test]
fn a_trained_model_runs_on_the_cpu_engines_and_can_be_explained() {
    let desk = split_set();
    desk.run(
        "train set --out model --backbone dinov2-small --epochs 2 --set size=56 --set batch=8",
    )
    .exits(0);
    for engine in ["openvino", "rten"] {
        let scores = desk
            .run(&format!("evaluate set --model model --format json --engine {engine}"))
            .exits(0)
            .json();
        assert!(scores["accuracy"].as_f64().unwrap() > 0.9, "{scores}");
    }
    assert_eq!(String::from_utf8(desk.read("model.history.csv")).unwrap().lines().count(), 3);
    let namer = Model::load(&desk.path("model")).unwrap().namers.remove(0);
    assert!(namer.head.regression.is_some() && namer.encoder.network.classifier.is_none());
    // Its backbone has learned the training photos, so they cannot vouch for it.
    assert!(!namer.calibration.cross_validated);
    assert!(String::from_utf8(desk.read("model.history.svg")).unwrap().contains("<polyline"));

    let ran = desk.run("explain set/test/rings/12.png --model model --out why.png").exits(0);
    assert!(ran.out.contains("evidence for rings"));
    assert_eq!(image::open(desk.path("why.png")).unwrap().width(), 96);
}

#[test]
fn a_low_rank_update_is_small_and_its_backbone_can_be_taught_more() {
    let desk = split_set();
    let line =
        "train set --out model --backbone dinov2-small --epochs 2 --set size=56 --set batch=8";
    desk.run(&format!("{line} --set rank=4 --set learning_rate=1e-3 --set centres=2")).exits(0);
    let own = weights(&desk, "model");
    assert!(own.contains_key("blocks.11.mlp.fc1.weight.low_rank_up"));
    assert!(
        own.keys().all(|name| !name.starts_with("blocks.0.") && name != "blocks.11.mlp.fc1.weight")
    );
    desk.run("evaluate set --model model --report page.html").exits(0);
    assert!(String::from_utf8(desk.read("page.html")).unwrap().contains("rings, centre"));

    desk.save("more/dots/1.png", pattern("dots", 30));
    for line in ["more --from model", "set --backbone-of model"] {
        desk.run(&format!("teach {line} --out taught --overwrite")).exits(0);
        let scores = desk.run("evaluate set --model taught --format json").exits(0).json();
        assert!(scores["accuracy"].as_f64().unwrap() > 0.9, "{scores}");
        assert_eq!(weights(&desk, "taught").len(), own.len() - 2);
    }
}

#[test]
fn a_taught_model_is_explained_for_the_class_that_it_names() {
    let ran = Desk::with_samples().run("explain photos/ladybird.jpg --out why.png").exits(0);
    assert!(ran.out.contains("evidence for ladybird"));
}

#[test]
fn patience_ends_a_run_that_has_stopped_improving() {
    let line = "train set --out model --backbone resnet18 --epochs 9 --set size=32 --set patience=2 --set frozen=1 --set head_rate=0";
    let ran = split_set().run(line).exits(0).says("epoch 3 of 9").says("keeping epoch 1");
    assert!(!ran.err.contains("epoch 4"));
}

#[test]
fn a_loss_that_turns_nan_stops_the_run_and_keeps_the_last_good_checkpoint() {
    // Each step multiplies the classifier's weights by about ten, until they overflow.
    let line = format!(
        "{TRAIN} --out model --set size=32 --set frozen=1 --set learning_rate=1 --set weight_decay=10"
    );
    let (desk, line) = (split_set(), line.replace("--epochs 6", "--epochs 99"));
    desk.run(&line).exits(1).says("epoch 2 of").says("NaN");
    let kept = desk.read("model.checkpoint");
    let weights = instar_nets::checkpoint::safetensors(&kept).unwrap();
    assert!(weights.values().flat_map(|tensor| tensor.values()).all(|value| value.is_finite()));
    desk.run(&line).exits(1).says("going on in epoch");
    assert!(desk.read("model.checkpoint") == kept && !desk.path("model").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn memory_that_runs_out_is_explained_and_keeps_the_checkpoint() {
    let desk = split_set();
    let line = format!("{TRAIN} --out model --set size=512 --set batch=24 --precision f32");
    signal_after(&desk, &format!("{line} --set micro_batch=2"), "epoch 1 of", libc::SIGINT);
    let kept = desk.read("model.checkpoint");
    let mut command = desk.command(&format!("{line} --set micro_batch=24"));
    let limit = libc::rlimit { rlim_cur: 2 << 30, rlim_max: 2 << 30 };
    // SAFETY: `setrlimit` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_DATA, &limit);
            Ok(())
        })
    };
    finish(&mut command, b"").exits(1).says("memory ran out").says("micro_batch");
    assert!(desk.read("model.checkpoint") == kept);
}

#[test]
fn a_device_that_is_absent_is_an_error() {
    let desk = split_set();
    for line in ["train set --out model", "teach set --out model", "identify set", "evaluate set"] {
        let mut command = desk.command(&format!("{line} --device cuda"));
        finish(command.env("CUDA_VISIBLE_DEVICES", ""), b"").exits(1).says("no CUDA device");
    }
}

/// Red squares and blue bars on grey, with YOLO labels, and some cards with neither.
fn boxed_set() -> Desk {
    let desk = Desk::new();
    desk.write(
        "set/data.yaml",
        "train: images/train\nval: images/val\ntest: images/test\nnames: [red, blue]",
    );
    for number in 0..64_u32 {
        let split = ["val", "test", "train", "train", "train", "train"][number as usize % 6];
        let mut card = RgbImage::from_pixel(96, 96, Rgb([150 + number as u8; 3]));
        desk.save(
            &format!("empty/{}/{number}.png", if number % 8 == 0 { split } else { "test" }),
            card.clone(),
        );
        let mut labels = String::new();
        for (class, colour, width) in [(0, [200, 0, 0], 24), (1, [0, 0, 200], 36)] {
            let (left, top) =
                (number * (7 + 6 * class) % 56, 48 * ((number + class) % 2) + number * 5 % 24);
            imageops::replace(
                &mut card,
                &RgbImage::from_pixel(width, 24, Rgb(colour)),
                left.into(),
                top.into(),
            );
            let [x, y, wide, tall] =
                [left + width / 2, top + 12, width, 24].map(|own| own as f32 / 96.0);
            labels += &format!("{class} {x} {y} {wide} {tall}\n");
        }
        desk.save(&format!("set/images/{split}/{number}.png"), card);
        desk.write(&format!("set/labels/{split}/{number}.txt"), labels);
    }
    desk
}

const DETECTOR: &str =
    "train set --no-insect empty --recipe detector --device cpu --set size=96 --set batch=8";

#[test]
fn a_detector_learns_species_from_scratch_and_can_be_given_to_a_namer() {
    let desk = boxed_set();
    let plain = "--set guide=none --set species=true --set insets=0 --set zoom=0.2";
    desk.run(&format!("{DETECTOR} {plain} --epochs 30 --out found")).exits(0).says("from scratch");
    let scores =
        desk.run("evaluate set --no-insect empty --model found --format json").exits(0).json();
    assert!(scores["end_to_end"]["map50"].as_f64().unwrap() > 0.9, "{}", scores["end_to_end"]);
    assert_eq!(scores["boxes"]["false_alarms"]["value"], 0.0);

    desk.run("teach set --detector found --backbone dinov2-small --size 56 --out both").exits(0);
    let record =
        desk.run("identify set/images/test/1.png --model both --format jsonl").exits(0).json();
    let mut labels = Vec::from_iter(
        record["insects"].as_array().unwrap().iter().map(|own| own["label"].as_str()),
    );
    labels.sort();
    assert_eq!(labels, [Some("blue"), Some("red")]);
    desk.write("plain/train/red/1.png", desk.read("set/images/train/2.png"));
    desk.write("plain/train/red/2.png", desk.read("set/images/train/3.png"));
    let line =
        "train plain --recipe detector --set size=96 --set guide=none --epochs 1 --out pupil";
    desk.run(line).exits(1).says("needs training photos with boxes");
    desk.run(&format!("{line} --detector found")).exits(0);
    desk.run(&format!("{DETECTOR} --weights found --backbone yolov8s --out other"))
        .exits(1)
        .says("of a yolov8n");
}

#[test]
fn a_detector_that_is_tuned_from_the_starters_and_killed_ends_as_one_left_alone() {
    let (desk, line) = (boxed_set(), format!("{DETECTOR} --epochs 4 --set plain_epochs=1"));
    assert!(desk.run(&format!("{line} --out alone")).exits(0).out.contains("research"));
    signal_after(&desk, &format!("{line} --out killed"), "epoch 2 of", libc::SIGKILL);
    desk.run(&format!("{line} --out killed")).exits(0).says("going on in epoch");
    assert!(weights(&desk, "killed") == weights(&desk, "alone"));
    assert!(weights(&desk, "alone").keys().all(|name| !name.starts_with("guide.")));
}
