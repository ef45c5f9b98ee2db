use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use image::{DynamicImage, Rgb, RgbImage};
use serde_json::Value;
use tempfile::TempDir;

pub const SAMPLES: [&str; 3] = ["bee.jpg", "grasshopper.png", "ladybird.jpg"];

/// An empty folder to run commands in.
pub struct Desk(TempDir);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the samples in `photos`.
    pub fn with_samples() -> Self {
        let desk = Self::new();
        SAMPLES.iter().for_each(|name| desk.write(&format!("photos/{name}"), sample(name)));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn save(&self, name: &str, image: impl Into<DynamicImage>) {
        self.write(name, "");
        image.into().to_rgb8().save(self.path(name)).unwrap();
    }

    /// The line is split at its spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(crate::PROGRAM);
        // `instar-torch` must find libtorch by itself.
        command.env_remove("LD_LIBRARY_PATH");
        // Tests run side by side, and threads that spin while they wait would starve one another.
        command.env("OMP_WAIT_POLICY", "passive");
        command.args(line.split(' ')).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.pipe(b"", line)
    }

    pub fn pipe(&self, input: &[u8], line: &str) -> Ran {
        finish(&mut self.command(line), input)
    }
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), out, err }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "no {words:?} in: {}", self.err);
        self
    }

    pub fn records(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name)).unwrap()
}

pub const PATTERNS: [&str; 3] = ["dots", "rings", "stripes"];

/// One of many different pictures of a pattern.
pub fn pattern(name: &str, variant: u32) -> RgbImage {
    let (angle, period) = (variant as f32 * 0.7, 2.0 + (variant % 5) as f32 * 0.6);
    let colour = Rgb([variant * 53, variant * 101, variant * 29].map(|level| (level % 160) as u8));
    RgbImage::from_fn(96, 80, |x, y| {
        let (x, y) = ((x as f32 - 48.0) / period, (y as f32 - 40.0) / period);
        let (along, across) =
            (x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin());
        let level = match name {
            "dots" => along.cos() + across.cos() - 1.0,
            "rings" => x.hypot(y).cos(),
            _ => along.cos(),
        };
        if level > 0.0 { colour } else { Rgb([240; 3]) }
    })
}

/// A desk with pictures of each pattern in `set`, split three ways.
pub fn split_set() -> Desk {
    let desk = Desk::new();
    for class in PATTERNS {
        for (split, variants) in [("train", 0..8), ("val", 8..11), ("test", 11..15)] {
            variants.for_each(|n| {
                desk.save(&format!("set/{split}/{class}/{n}.png"), pattern(class, n))
            });
        }
    }
    desk
}
