//! The recipe of the model inside the program.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

const NAMED: [&str; 6] =
    ["forest", "rice", "rice-boxes", "vegetable-boxes", "crowded-boxes", "non-pests"];
const BOXED: [&str; 4] = ["rice-boxes", "vegetable-boxes", "crowded-boxes", "sticky-traps"];
const TERMS: &str = "For research and evaluation only: its photos come from IP102 and other public \
                     sets, most of which grant no wider use.";
/// The backbone is not tuned on these, so that they show calibration what true strangers are like.
const UNTUNED: [&str; 10] = [
    "Clanis bilineata",
    "Diaphania perspectalis",
    "Dictyophara sinica",
    "Enmonodia vespertili",
    "Eurostus validus",
    "Locastra muscosalis",
    "Miltochrista striata",
    "Polygonia caureum",
    "Thosea sinensis",
    "Uropyia meticulodina",
];

/// Trains the detector, twice, and tunes the backbone, unless `parts` holds them, and teaches the namer.
pub fn make(shell: &Shell, instar: &Path, data: &Path, parts: &Path, root: &Path) -> Result<()> {
    let [first, detector, backbone] =
        ["first-detector", "detector", "backbone"].map(|part| parts.join(part));
    let recipe = |part: &str| root.join(format!("models/starter-{part}.toml"));
    let named = NAMED.map(|set| data.join(set));
    shell.create_dir(parts)?;
    let (boxed, empty) = (&BOXED.map(|set| data.join(set)), data.join("no-insect"));
    if !first.exists() {
        let recipe = recipe("first-detector");
        cmd!(
            shell,
            "{instar} train {boxed...} --no-insect {empty} --recipe {recipe} --out {first}"
        )
        .args(["--note", TERMS])
        .run()?;
    }
    if !detector.exists() {
        let (forest, recipe) = (&named[0], recipe("detector"));
        cmd!(shell, "{instar} train {boxed...} {forest} --no-insect {empty} --recipe {recipe} --out {detector}")
            .args(["--weights".as_ref(), first.as_path(), "--detector".as_ref(), &first])
            .run()?;
    }
    if !backbone.exists() {
        let (forest, others) = (parts.join("forest"), &named[1..]);
        copy_tuned_species(shell, &named[0], &forest)?;
        cmd!(
            shell,
            "{instar} train {forest} {others...} --detector {first} --out {backbone} --recipe"
        )
        .arg(recipe("backbone"))
        .run()?;
    }
    let out = root.join("models/starter.safetensors");
    let teach =
        cmd!(shell, "{instar} teach {named...} --backbone-of {backbone} --detector {detector}");
    Ok(teach.args(["--note", TERMS, "--overwrite", "--out"]).arg(out).run()?)
}

fn copy_tuned_species(shell: &Shell, forest: &Path, copy: &Path) -> Result<()> {
    for split in ["train", "val"] {
        for species in shell.read_dir(forest.join(split))? {
            if !UNTUNED.iter().any(|name| species.ends_with(name)) {
                let folder = shell.create_dir(copy.join(species.strip_prefix(forest)?))?;
                shell
                    .read_dir(species)?
                    .iter()
                    .try_for_each(|own| shell.copy_file(own, &folder))?;
            }
        }
    }
    Ok(())
}
