//! The recipe of the model inside the program.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

const SETS: [&str; 6] =
    ["forest", "rice", "rice-boxes", "vegetable-boxes", "crowded-boxes", "non-pests"];
const TERMS: &str = "For research and evaluation only: its photos come from IP102 and other public \
                     sets, most of which grant no wider use.";

/// The small backbone keeps the first download short and `identify` quick.
pub fn teach(shell: &Shell, instar: &Path, data: &Path, root: &Path) -> Result<()> {
    let (sets, out) = (SETS.map(|set| data.join(set)), root.join("models/starter.safetensors"));
    let teach = cmd!(shell, "{instar} teach {sets...} --backbone dinov2-small --note {TERMS}");
    Ok(teach.arg("--out").arg(out).arg("--overwrite").run()?)
}
