//! Every backbone agrees with the package that publishes it, on every engine.

use instar_core::{Runtime, Silent};
use instar_nets::{
    Architecture,
    checkpoint::{self, Backbone},
    passes::fold_batch_norms,
};
use instar_reference::{Reference, difference, engines, numbers};
use serde_json::json;

const NONE: [&str; 0] = [];

/// What differs on each engine: seen together, they tell a faulty graph from a faulty engine.
/// Pinned checkpoints are downloaded; for the others the package writes one with random weights.
fn check(reference: &mut Reference, backbone: &Backbone, size: usize, fold: bool) -> Vec<String> {
    let runtimes = engines();
    let folder = tempfile::tempdir().unwrap();
    let random = backbone.checkpoint.sha256.is_none().then(|| folder.path().join("random.pt"));
    let cbam = matches!(&backbone.architecture, Architecture::Resnet(resnet) if resnet.cbam);
    let theirs = reference.ask(
        json!({"backbone": backbone.name, "size": size, "random_checkpoint": random, "cbam": cbam}),
    );
    let pixels: Vec<u8> = numbers(&theirs["pixels"]).into_iter().map(|level| level as u8).collect();

    let path =
        random.unwrap_or_else(|| runtimes[0].hub.fetch(&backbone.checkpoint, &Silent).unwrap());
    let mut graph =
        backbone.network(size).graph().unwrap().bind(&checkpoint::read(&path).unwrap()).unwrap();
    if fold {
        fold_batch_norms(&mut graph);
    }
    let on_engine = |Runtime { engine, .. }| {
        let outputs = engine.compile(graph.clone()).unwrap().run(&pixels).unwrap();
        let ours: Vec<f32> = outputs.iter().flat_map(|output| output.values()).copied().collect();
        let what = format!("{} at {size} on {}", backbone.name, engine.description());
        difference(&what, &ours, &numbers(&theirs["features"]), 1e-3)
    };
    runtimes.into_iter().filter_map(on_engine).collect()
}

#[test]
fn every_backbone_matches_its_reference() {
    let mut reference = Reference::start("networks");
    let differences =
        Backbone::all().iter().flat_map(|backbone| check(&mut reference, backbone, 224, true));
    assert_eq!(Vec::from_iter(differences), NONE);
}

#[test]
fn other_sizes_and_unfolded_norms_match_too() {
    let mut reference = Reference::start("networks");
    for (name, size) in [
        ("dinov2-small", 126),
        ("deit-base", 256),
        ("resnet18", 161),
        ("xcit-tiny", 100),
        ("fastervit-0", 448),
        ("mobilenetv3-small", 97),
    ] {
        assert_eq!(check(&mut reference, Backbone::named(name).unwrap(), size, false), NONE);
    }
}

#[test]
fn cbam_follows_the_papers_equations() {
    let mut reference = Reference::start("networks");
    for name in ["resnet18", "resnext50"] {
        let mut backbone = Backbone::named(name).unwrap().clone();
        let Architecture::Resnet(resnet) = &mut backbone.architecture else {
            panic!("{name} is a ResNet")
        };
        resnet.cbam = true;
        // No published checkpoint has the gates' weights.
        backbone.checkpoint.sha256 = None;
        assert_eq!(check(&mut reference, &backbone, 128, true), NONE);
    }
}
