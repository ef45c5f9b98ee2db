//! The recipe of the model inside the program.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

const NAMED: [&str; 6] =
    ["forest", "rice", "rice-boxes", "vegetable-boxes", "crowded-boxes", "non-pests"];
const BOXED: [&str; 4] = ["rice-boxes", "vegetable-boxes", "crowded-boxes", "sticky-traps"];
const TERMS: &str = "For research and evaluation only: its photos come from IP102 and other public \
                     sets, most of which grant no wider use.";

/// Trains a detector unless `detector` is there already, and teaches a namer to go with it.
pub fn make(shell: &Shell, instar: &Path, data: &Path, detector: &Path, root: &Path) -> Result<()> {
    if !detector.exists() {
        let (sets, empty) = (BOXED.map(|set| data.join(set)), data.join("no-insect"));
        let recipe = root.join("models/starter-detector.toml");
        cmd!(shell, "{instar} train {sets...} --no-insect {empty} --recipe {recipe}")
            .args(["--note", TERMS, "--out"])
            .arg(detector)
            .run()?;
    }
    // The small backbone keeps the first download short and `identify` quick.
    let (sets, out) = (NAMED.map(|set| data.join(set)), root.join("models/starter.safetensors"));
    let teach = cmd!(shell, "{instar} teach {sets...} --backbone dinov2-small --note {TERMS}");
    Ok(teach.arg("--detector").arg(detector).arg("--out").arg(out).arg("--overwrite").run()?)
}
