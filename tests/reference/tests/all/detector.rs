//! YOLOv8's outputs, assignment and loss agree with Ultralytics, and mAP with pycocotools.

use std::{cell::RefCell, fs};

use instar_core::{
    Model,
    evaluate::boxes::{Guess, Marking, mean_average_precision, strict_mean_average_precision},
    train::Recipe,
};
use instar_data::{LabelledBox, Rect};
use instar_nets::{Anchor, Scale, Yolo, checkpoint};
use instar_reference::{Reference, assert_close, assert_step_matches, cpu, engines, numbers};
use instar_torch::train::{
    Learner,
    detect::{assign::Targets, loss},
};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use tch::Tensor;

#[test]
fn every_size_loads_and_gives_the_same_boxes_and_scores() {
    let (mut reference, folder) = (Reference::start("detector"), tempfile::tempdir().unwrap());
    let (path, width, height) = (folder.path().join("best.pt"), 160, 96);
    for (name, scale) in Scale::ALL {
        let theirs = reference.ask(
            json!({"task": "outputs", "backbone": name, "checkpoint": path, "width": width, "height": height}),
        );
        let model = Model::load(&path).unwrap();
        let (labels, detector) =
            (model.classes.iter().map(|class| &class.label), model.detector.unwrap());
        assert_eq!(Vec::from_iter(labels), ["moth", "蚜虫", "leaf miner"]);
        assert_eq!((detector.yolo.scale, detector.size), (scale, 320));
        let pixels: Vec<u8> =
            numbers(&theirs["pixels"]).into_iter().map(|level| level as u8).collect();
        for runtime in engines() {
            let graph = detector.graph(height, width, &runtime).unwrap();
            let outputs = runtime.engine.compile(graph).unwrap().run(&pixels).unwrap();
            let boxes = outputs[1].values().chunks(4).zip(Yolo::anchors(height, width)).flat_map(
                |(to, Anchor { x, y, stride })| {
                    [x - to[0] * stride, y - to[1] * stride, x + to[2] * stride, y + to[3] * stride]
                },
            );
            let what = format!("{name} on {}", runtime.engine.description());
            assert_close(&what, &Vec::from_iter(boxes), &numbers(&theirs["boxes"]), 1e-2);
            assert_close(&what, outputs[0].values(), &numbers(&theirs["logits"]), 1e-3);
        }
    }
}

#[test]
fn the_assignment_the_loss_and_a_step_match() {
    let (size, mut random) = (128, ChaCha8Rng::seed_from_u64(0));
    // Crowded enough for insects to contend for anchors, some under 16 pixels; the last has none.
    let scenes = [14, 3, 0].map(|count| Vec::from_iter((0..count).map(|_| insect(&mut random))));
    let rows = (0..).zip(&scenes).flat_map(|(photo, boxes)| {
        boxes.iter().map(move |own| {
            [[photo as f32, own.class as f32].as_slice(), &<[f32; 4]>::from(own.rect)].concat()
        })
    });
    let folder = tempfile::tempdir().unwrap();
    let [path, after] = ["best.pt", "after"].map(|name| folder.path().join(name));
    let theirs = Reference::start("detector").ask(
        json!({"task": "step", "checkpoint": path, "after": after, "size": size, "boxes": Vec::from_iter(rows)}),
    );

    let detector = Model::load(&path).unwrap().detector.unwrap();
    let recipe =
        Recipe { weight_decay: 0.0, ..Recipe::load("detector-paper".as_ref(), &[]).unwrap() };
    let graph = detector.yolo.graph(size, size).unwrap();
    let mut learner = Learner::new(graph, detector.weights.clone(), &recipe, cpu()).unwrap();
    let anchors = Yolo::anchors(size, size);
    let targets = scenes.map(|boxes| Targets::new(boxes, &anchors));
    let assigned = RefCell::new(vec![0.0; 3 * anchors.len()]);
    let loss = |outputs: &[Tensor], _| {
        for (photo, pairs) in loss::assignment(outputs, &targets, &anchors)?.into_iter().enumerate()
        {
            for (pair, score) in pairs {
                assigned.borrow_mut()[photo * anchors.len() + pair.anchor] = score;
            }
        }
        loss::loss(outputs, &targets, &anchors)
    };
    let pixels =
        Tensor::from_slice(&numbers(&theirs["pixels"])).view([3, size as i64, size as i64, 3]);
    let loss = learner.step(&pixels, &loss, 0, 0.1).unwrap().double_value(&[]) as f32;

    assert!(assigned.borrow().iter().filter(|&&score| score > 0.05).count() > 30);
    assert_close("assignment", &assigned.borrow(), &numbers(&theirs["assigned"]), 1e-3);
    assert_close("loss", &[loss], &numbers(&theirs["loss"]), 1e-4 * loss);
    let after = checkpoint::safetensors(&fs::read(after).unwrap()).unwrap();
    assert_step_matches("yolov8n", &learner, &detector.weights, &after);
}

fn insect(random: &mut impl Rng) -> LabelledBox {
    let [width, height] = [(); 2].map(|()| 6.0 + 70.0 * random.random::<f32>().powi(2));
    let [left, top] = [width, height].map(|side| random.random_range(0.0..128.0 - side));
    let (rect, class) = (Rect::at(left, top, width, height), random.random_range(0..3));
    LabelledBox { class, rect, difficult: false, crowd: false }
}

#[test]
fn average_precision_matches_pycocotools() {
    let (mut reference, mut random) = (Reference::start("detector"), ChaCha8Rng::seed_from_u64(1));
    for photos in [1, 3, 20, 60, 60] {
        let (mut markings, mut truths, mut guesses) = (Vec::new(), Vec::new(), Vec::new());
        for photo in 0..photos {
            let mut marking = Marking::default();
            for _ in 0..random.random_range(usize::from(photo == 0) * 3..9) {
                let truth = LabelledBox { crowd: random.random_bool(0.1), ..insect(&mut random) };
                marking.truths.push(truth);
                for _ in 0..random.random_range(0..4) {
                    let reach = 0.2 * truth.rect.width().min(truth.rect.height());
                    let rect = <[f32; 4]>::from(truth.rect)
                        .map(|side| side + random.random_range(-reach..reach));
                    let class = if random.random_bool(0.8) { truth.class } else { 0 };
                    marking.guesses.push(Guess {
                        rect: rect.into(),
                        score: random.random(),
                        class,
                    });
                }
            }
            marking.guesses.push(Guess {
                rect: insect(&mut random).rect,
                score: random.random(),
                class: 1,
            });
            marking.guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
            let sides = |rect: Rect| [rect.left, rect.top, rect.width(), rect.height()];
            truths.extend(marking.truths.iter().map(|own| {
                json!({"image_id": photo, "category_id": own.class, "bbox": sides(own.rect), "iscrowd": u8::from(own.crowd)})
            }));
            guesses.extend(marking.guesses.iter().map(|own| {
                json!({"image_id": photo, "category_id": own.class, "bbox": sides(own.rect), "score": own.score})
            }));
            markings.push(marking);
        }
        let theirs = reference.ask(
            json!({"task": "precision", "truths": truths, "guesses": guesses, "photos": photos, "classes": 3}),
        );
        let ours =
            [mean_average_precision(&markings, 0.5), strict_mean_average_precision(&markings)];
        assert_close(
            &format!("{photos} photos"),
            &ours.map(|own| own.unwrap() as f32),
            &numbers(&theirs),
            1e-6,
        );
    }
}
