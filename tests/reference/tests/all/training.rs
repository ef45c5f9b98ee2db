//! Losses, gradients, optimisers and Grad-CAM agree with PyTorch.

use std::fs;

use instar_cli::{Device, Libtorch};
use instar_core::{
    Encoder, EngineChoice, Head, Model, Namer, Runtime, RuntimeOptions, Silent, WeightSource,
    engine::Engine,
    train::{Recipe, Task},
};
use instar_data::Pixels;
use instar_nets::{
    Architecture, Classifier, Network, Weights,
    checkpoint::{self, Backbone},
    with_new_layers,
};
use instar_reference::{Reference, assert_close, assert_step_matches, cpu, distance, numbers};
use instar_torch::{
    Torch, from_torch,
    train::{Learner, Loss, classify::loss},
};
use serde_json::{Value, json};
use tch::Tensor;

/// What PyTorch made of a network, and its weights before and after.
struct Theirs {
    recipe: Recipe,
    network: Network,
    pixels: Vec<f32>,
    result: Vec<f32>,
    before: Weights,
    after: Weights,
}

fn recipe(changes: &str) -> Recipe {
    let changes = changes.split(' ').map(|change| change.split_once('=').unwrap());
    let changes: Vec<_> = [("cbam", "false"), ("centres", "2")]
        .into_iter()
        .chain(changes)
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    Recipe::load("li-net-paper".as_ref(), &changes).unwrap()
}

fn ask(reference: &mut Reference, recipe: Recipe, task: &str, settings: Value) -> Theirs {
    let folder = tempfile::tempdir().unwrap();
    let answer = reference.ask(json!({"folder": folder.path(), "backbone": recipe.backbone,
        "size": recipe.size, "cbam": json!(recipe)["cbam"], "task": task, "settings": settings}));
    let [before, after] = ["before", "after"].map(|when| {
        let mut weights = checkpoint::read(&folder.path().join(when).join("backbone")).unwrap();
        weights.extend(
            checkpoint::safetensors(&fs::read(folder.path().join(when).join("head")).unwrap())
                .unwrap(),
        );
        weights
    });
    let mut network =
        Network { classifier: Some(Classifier { classes: 3, centres: 2 }), ..network(&recipe) };
    // timm builds its position table for the size that it is given.
    if let Architecture::Vit(vit) = &mut network.architecture {
        vit.grid = before["pos_embed"].shape()[1].isqrt();
    }
    Theirs {
        recipe,
        network,
        pixels: numbers(&answer["pixels"]),
        result: numbers(&answer["result"]),
        before,
        after,
    }
}

fn network(recipe: &Recipe) -> Network {
    let Task::Classify(settings) = &recipe.task else { panic!("it trains a classifier") };
    settings.network(recipe).unwrap()
}

fn against(targets: &Tensor) -> Box<Loss<'_>> {
    Box::new(move |outputs, rows| {
        let own = targets.narrow(0, rows.start as i64, rows.len() as i64);
        Ok(loss::cross_entropy(&outputs[0], &own)? / targets.size()[0])
    })
}

fn check_steps(reference: &mut Reference, changes: &str, rates: &[f64]) {
    let recipe = recipe(changes);
    let settings =
        json!({"optimiser": recipe.optimiser, "rates": rates, "decay": recipe.weight_decay});
    let Theirs { recipe, network, pixels, result, before, after } =
        ask(reference, recipe, "steps", settings);
    let mut learner =
        Learner::new(network.graph().unwrap(), before.clone(), &recipe, cpu()).unwrap();
    let size = recipe.size as i64;
    let pixels = loss::mixed(&Tensor::from_slice(&pixels).view([3, size, size, 3]), 0.7).unwrap();
    let targets =
        loss::mixed(&loss::smoothed(&Tensor::from_slice(&[0_i64, 2, 1]), 3, 0.1).unwrap(), 0.7)
            .unwrap();
    // A step fails if any parameter gets no gradient.
    let mut step = |(number, &rate)| {
        learner.step(&pixels, &against(&targets), number, rate).unwrap().double_value(&[]) as f32
    };
    assert_close(
        changes,
        &rates.iter().enumerate().map(&mut step).collect::<Vec<_>>(),
        &result,
        2e-3,
    );
    assert_step_matches(changes, &learner, &before, &after);
}

#[test]
fn one_step_matches_for_every_backbone() {
    let mut reference = Reference::start("training");
    // These differ from a smaller row only in width and depth.
    let larger = [
        "dinov2-base",
        "dinov2-base-registers",
        "bioclip-2",
        "maxvit-small",
        "maxvit-base",
        "xcit-small",
        "deit-base",
        "vit-base-21k",
    ];
    for backbone in
        Backbone::all().iter().filter(|backbone| !larger.contains(&backbone.name.as_str()))
    {
        let is_resizable = !matches!(backbone.name.as_str(), "vit-base" | "bioclip");
        let size = [112, 224]
            .into_iter()
            .find(|&size| size == 224 || is_resizable && backbone.network(size).graph().is_ok())
            .unwrap();
        let cbam =
            matches!(&backbone.architecture, Architecture::Resnet(resnet) if resnet.groups > 1);
        let changes = format!(
            "backbone={} size={size} cbam={cbam} optimiser=sgd weight_decay=0",
            backbone.name
        );
        check_steps(&mut reference, &changes, &[0.1]);
    }
}

#[test]
fn several_steps_match_for_every_optimiser() {
    let mut reference = Reference::start("training");
    for optimiser in ["adamw", "adam", "sgd"] {
        let changes = format!("backbone=resnet18 size=64 optimiser={optimiser} weight_decay=5");
        check_steps(&mut reference, &changes, &[1e-5, 3e-5, 2e-5]);
    }
}

#[test]
fn a_batch_taken_in_parts_gives_the_same_step() {
    let theirs = ask(
        &mut Reference::start("training"),
        recipe("backbone=dinov2-small size=56 optimiser=sgd"),
        "steps",
        json!({"optimiser": "sgd", "rates": [], "decay": 0}),
    );
    let pixels = Tensor::from_slice(&theirs.pixels)
        .view([3, 56, 56, 3])
        .repeat([3, 1, 1, 1])
        .narrow(0, 0, 7);
    let targets = loss::smoothed(&Tensor::from_slice(&[0_i64, 2, 1, 1, 0, 0, 2]), 3, 0.1).unwrap();
    let [whole, parts] = [7, 3].map(|photos| {
        let recipe = Recipe { micro_batch: photos, ..theirs.recipe.clone() };
        let mut learner =
            Learner::new(theirs.network.graph().unwrap(), theirs.before.clone(), &recipe, cpu())
                .unwrap();
        let _ = learner.step(&pixels, &against(&targets), 0, 0.1).unwrap();
        from_torch(&learner.parameters["blocks.0.mlp.fc1.weight"]).unwrap()
    });
    assert!(
        distance(&whole, &parts)
            < 1e-3 * distance(&whole, &theirs.before["blocks.0.mlp.fc1.weight"])
    );
}

#[test]
fn grad_cam_matches_on_a_convolutional_network_and_a_transformer() {
    let mut reference = Reference::start("training");
    let options = RuntimeOptions { engine: EngineChoice::Rten, ..RuntimeOptions::default() };
    let runtime = Runtime::start(options, Box::new(Silent)).unwrap();
    for (changes, layer) in
        [("backbone=resnet18 size=160", "layer4"), ("backbone=deit-base size=64", "blocks.10")]
    {
        let theirs = ask(&mut reference, recipe(changes), "grad_cam", json!({"layer": layer}));
        let side = theirs.network.size as u32;
        let view = Pixels {
            width: side,
            height: side,
            rgb: theirs.pixels[..theirs.pixels.len() / 3]
                .iter()
                .map(|&level| level as u8)
                .collect(),
        };
        let starter = Model::starter().unwrap().namers.remove(0);
        let encoder = Encoder {
            network: theirs.network,
            weights: WeightSource { hub: None, own: theirs.before },
            ..starter.encoder
        };
        let namer = Namer { encoder, head: Head { regression: None, ..starter.head }, ..starter };
        let explain = |class| {
            Torch.explain(&namer, &view, Some(class), Some(Device::Cpu), &runtime).unwrap().1
        };
        let heats = [0, 1, 2].map(explain).concat();
        assert!(heats.contains(&1.0));
        assert_close(changes, &heats, &theirs.result, 1e-3);
    }
}

#[test]
fn new_cbam_gates_leave_a_pretrained_network_as_it_was() {
    let runtime = Runtime::start(RuntimeOptions::default(), Box::new(Silent)).unwrap();
    let pixels: Vec<u8> = (0..64 * 64 * 3).map(|place| (place * 7 % 251) as u8).collect();
    for backbone in ["resnet18", "resnet50"] {
        let weights = Encoder::new(Backbone::named(backbone).unwrap(), 64, None, &runtime)
            .unwrap()
            .weights
            .load(&runtime)
            .unwrap();
        let [plain, gated] = [false, true].map(|cbam| {
            let graph = network(&recipe(&format!("backbone={backbone} size=64 cbam={cbam}")))
                .graph()
                .unwrap();
            let weights = with_new_layers(&graph, weights.clone(), 0).unwrap();
            cpu().compile(graph.bind(&weights).unwrap()).unwrap().run(&pixels).unwrap().remove(0)
        });
        assert_close(backbone, gated.values(), plain.values(), 1e-4);
    }
}
