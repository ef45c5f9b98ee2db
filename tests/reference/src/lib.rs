//! Asks the scripts in `python/` for reference answers. Run these tests with `cargo xtask test`,
//! which installs the packages that the scripts import.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use instar_cli::{Device, Libtorch};
use instar_core::{EngineChoice, Runtime, RuntimeOptions, Silent, engine::Precision};
use instar_nets::{Tensor, Weights};
use instar_torch::{Hardware, Torch, from_torch, train::Learner};
use serde_json::Value;

/// A running script that answers each line of JSON with another. Importing torch is slow, so one
/// serves a whole test.
pub struct Reference {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Reference {
    /// Starts `python/<name>.py`.
    pub fn start(name: &str) -> Self {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("python/{name}.py"));
        let mut python = Command::new("python");
        python.arg(script).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().expect("python is missing; use `cargo xtask test`");
        let answers = BufReader::new(child.stdout.take().expect("it was piped"));
        Self { child, answers }
    }

    /// The script's answer.
    pub fn ask(&mut self, question: Value) -> Value {
        let mut answer = String::new();
        writeln!(self.child.stdin.as_ref().expect("it was piped"), "{question}")
            .and_then(|()| self.answers.read_line(&mut answer))
            .expect("the script has stopped; use `cargo xtask test`");
        serde_json::from_str(&answer).expect("the script failed; use `cargo xtask test`")
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Every number in a JSON value, however deeply its arrays are nested.
pub fn numbers(value: &Value) -> Vec<f32> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        number => vec![number.as_f64().expect("a number") as f32],
    }
}

/// Fails unless every pair of numbers is within `tolerance`.
#[track_caller]
pub fn assert_close(what: &str, ours: &[f32], theirs: &[f32], tolerance: f32) {
    assert_eq!(difference(what, ours, theirs, tolerance), None);
}

/// Describes the pairs of numbers that are not within `tolerance`, if any. NaN never is.
#[track_caller]
pub fn difference(what: &str, ours: &[f32], theirs: &[f32], tolerance: f32) -> Option<String> {
    assert_eq!(ours.len(), theirs.len(), "{what}: lengths differ");
    assert!(!ours.is_empty(), "{what}: nothing to compare");
    let is_close = |&place: &usize| (ours[place] - theirs[place]).abs() <= tolerance;
    let apart: Vec<_> = (0..ours.len()).filter(|place| !is_close(place)).collect();
    let (&first, count) = (apart.first()?, apart.len());
    Some(format!(
        "{what}: {count} of {} differ; at {first}, ours {}, theirs {}",
        ours.len(),
        ours[first],
        theirs[first]
    ))
}

/// libtorch on the CPU, in f32.
pub fn cpu() -> Hardware {
    Hardware::new(Some(Device::Cpu), Precision::F32).expect("there is a CPU")
}

/// OpenVINO, rten and libtorch, in f32.
pub fn engines() -> [Runtime; 3] {
    let libtorch = Torch.engine(Device::Cpu, Precision::F32).expect("there is a CPU");
    [EngineChoice::OpenVino, EngineChoice::Rten, EngineChoice::Given(libtorch)].map(|engine| {
        let options =
            RuntimeOptions { engine, precision: Precision::F32, ..RuntimeOptions::default() };
        Runtime::start(options, Box::new(Silent)).expect("the engine starts")
    })
}

/// The Euclidean distance.
pub fn distance(a: &Tensor, b: &Tensor) -> f64 {
    a.values().iter().zip(b.values()).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt()
}

/// Each tensor must end within 2% of how far PyTorch moved it. A bias before a norm truly has no
/// gradient, so a tensor may also be off by a ten-thousandth of the whole step.
#[track_caller]
pub fn assert_step_matches(what: &str, ours: &Learner, before: &Weights, after: &Weights) {
    let learned = after.keys().filter(|name| !name.contains("running_"));
    let whole_step =
        learned.map(|name| distance(&before[name], &after[name]).powi(2)).sum::<f64>().sqrt();
    assert!(whole_step > 0.0);
    for (name, theirs) in after {
        let ours = from_torch(&ours.parameters[name]).expect("it is on the CPU");
        let (error, moved) = (distance(&ours, theirs), distance(&before[name], theirs));
        assert!(
            error <= 0.02 * moved + 1e-4 * whole_step,
            "{what}: {name} moved {moved}, and is off by {error}"
        );
    }
}
