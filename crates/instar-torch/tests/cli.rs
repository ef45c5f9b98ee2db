//! Runs the real trainer, on small pictures.
#![cfg(unix)]

#[path = "../../instar-cli/tests/cli/support.rs"]
#[allow(dead_code)]
mod support;

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
};

use instar_core::{Model, WeightSource};
use instar_nets::Weights;
use support::{Desk, finish, split_set};

const PROGRAM: &str = env!("CARGO_BIN_EXE_instar-torch");

/// Uses everything that is random or has state.
const TRAIN: &str = "train set --recipe li-net-paper --backbone resnet18 --device cpu --epochs 6 --set size=64 \
                     --set batch=5 --set dropout=0.2 --set averaging=0.5 --set balance=0.5 --set crop=0.7 \
                     --set learning_rate=1e-3";

fn weights(desk: &Desk, name: &str) -> Weights {
    match Model::load(&desk.path(name)).unwrap().namer.unwrap().encoder.weights {
        WeightSource::Embedded(weights) => weights,
        WeightSource::Hub(_) => panic!("a trained model carries its weights"),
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
    assert!(String::from_utf8(desk.read("model.history.svg")).unwrap().contains("<polyline"));

    let ran = desk.run("explain set/test/rings/12.png --model model --out why.png").exits(0);
    assert!(ran.out.contains("evidence for rings"));
    assert_eq!(image::open(desk.path("why.png")).unwrap().width(), 96);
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
fn a_loss_that_turns_nan_stops_the_run_and_writes_no_model() {
    let desk = split_set();
    desk.run(&format!("{TRAIN} --out model --set learning_rate=1e30")).exits(1).says("NaN");
    assert!(!desk.path("model").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn memory_that_runs_out_is_explained() {
    let desk = split_set();
    let mut command = desk.command(&format!(
        "{TRAIN} --out model --set size=1024 --set batch=24 --set micro_batch=24 --precision f32"
    ));
    let limit = libc::rlimit { rlim_cur: 2 << 30, rlim_max: 2 << 30 };
    // SAFETY: `setrlimit` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_DATA, &limit);
            Ok(())
        })
    };
    finish(&mut command, b"").exits(1).says("memory ran out").says("micro_batch");
}

#[test]
fn a_device_that_is_absent_is_an_error() {
    let desk = split_set();
    for line in ["train set --out model", "teach set --out model", "identify set", "evaluate set"] {
        let mut command = desk.command(&format!("{line} --device cuda"));
        finish(command.env("CUDA_VISIBLE_DEVICES", ""), b"").exits(1).says("no CUDA device");
    }
}
