//! Asks the scripts in `python/` for reference answers. Run these tests with `cargo xtask test`,
//! which installs the packages that the scripts import.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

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
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

/// Every number in a JSON value, however deeply its arrays are nested.
pub fn numbers(value: &Value) -> Vec<f32> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        number => vec![number.as_f64().expect("a number") as f32],
    }
}

/// Fails unless every pair of numbers is within `tolerance`. NaN is never close.
#[track_caller]
pub fn assert_close(what: &str, ours: &[f32], theirs: &[f32], tolerance: f32) {
    assert_eq!(ours.len(), theirs.len(), "{what}: lengths differ");
    assert!(!ours.is_empty(), "{what}: nothing to compare");
    for (place, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert!(
            (ours - theirs).abs() <= tolerance,
            "{what}[{place}]: ours {ours}, theirs {theirs}"
        );
    }
}
