//! Models as ONNX files that other runtimes can use. docs/ensembles.md describes them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use instar_nets::{
    Anchor, Graph, Tensor, Yolo,
    graph::{Activation, Builder, Reduction},
    onnx::{self, Portable},
    passes::int8::{self, Ranges, WeightBits},
};

use crate::{
    Card, Class, Encoder, Model, Runtime,
    int8::{measure_ranges, sample_of},
};

/// The numbers that an exported network computes with.
#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    /// 32-bit floats.
    F32,
    /// Bytes. A network that has no ranges of its own has them measured on these photos.
    Int8(&'a [PathBuf]),
}

/// From pictures of one insect each to the probability of each class. Every member runs.
pub fn namer_as_onnx(model: &Model, numbers: Numbers, runtime: &Runtime) -> Result<Vec<u8>> {
    let calibration = model.calibration().context("the model is only a detector")?;
    let builder = Builder::new(1, 1);
    let mut logits = Vec::new();
    for namer in &model.namers {
        logits.push(namer.logits_in(&builder, backbone(&namer.encoder, numbers, runtime)?));
    }
    let logits = match &model.ensemble {
        Some(ensemble) => ensemble.fusion.apply_in(&logits),
        None => logits[0].scaled(calibration.sharpness / model.namers[0].logit_scale(), 0.0),
    };
    let input = "RGB bytes of one insect each, as [batch, height, width, 3], at any size";
    let metadata = metadata(&model.classes, model.card(), input)?;
    let portable = Portable { resizes: true, outputs: &["probabilities"], metadata };
    onnx::write_portable(&builder.finish(&[logits.softmax()]), portable)
}

/// From square pictures to a box and its scores for each anchor.
pub fn detector_as_onnx(model: &Model, numbers: Numbers, runtime: &Runtime) -> Result<Vec<u8>> {
    let detector = model.detector.as_ref().context("the model has no detector")?;
    let (size, anchors) = (detector.size, Yolo::anchors(detector.size, detector.size));
    let mut graph = detector.graph(size, size, runtime)?;
    graph.outputs.truncate(2);
    if let Numbers::Int8(_) = numbers {
        ensure!(
            !detector.int8.is_empty(),
            "this detector has not been measured in int8, which only its training can do"
        );
        int8::quantise(&mut graph, &detector.int8, WeightBits::Seven)?;
    }
    let builder = Builder::new(size, size);
    let outputs = builder.include(graph);
    let by_anchor = |sides: fn(&Anchor) -> [f32; 4]| {
        outputs[1]
            .constant(&Tensor::new(&[anchors.len(), 4], anchors.iter().flat_map(sides).collect()))
    };
    let boxes = outputs[1] * by_anchor(|own| [-own.stride, -own.stride, own.stride, own.stride])
        + by_anchor(|own| [own.x, own.y, own.x, own.y]);
    let any_insect = [Class::new("insect", 0)];
    let classes = if detector.yolo.classes == 1 || !model.namers.is_empty() {
        &any_insect
    } else {
        &model.classes[..]
    };
    let mut scores = outputs[0].activate(Activation::Sigmoid);
    if classes.len() < detector.yolo.classes {
        scores = scores.reduce(Reduction::Max, &[2]);
    }
    let input =
        format!("RGB bytes as [batch, {size}, {size}, 3]: the photo scaled to fit, on grey (114)");
    let mut metadata = metadata(classes, &detector.card, &input)?;
    metadata.push(("threshold", detector.thresholds.usual.to_string()));
    let portable = Portable { resizes: false, outputs: &["boxes", "scores"], metadata };
    onnx::write_portable(&builder.finish(&[boxes, scores]), portable)
}

fn backbone(encoder: &Encoder, numbers: Numbers, runtime: &Runtime) -> Result<Graph> {
    let mut graph = encoder.graph(runtime)?;
    if let Numbers::Int8(photos) = numbers {
        int8::quantise(&mut graph, &ranges(encoder, photos, runtime)?, WeightBits::Seven)?;
    }
    Ok(graph)
}

fn ranges(encoder: &Encoder, photos: &[PathBuf], runtime: &Runtime) -> Result<Ranges> {
    if !encoder.int8.is_empty() {
        return Ok(encoder.int8.clone());
    }
    ensure!(
        !photos.is_empty(),
        "int8 needs photos to measure {} on; add --photos FOLDER",
        encoder.name
    );
    measure_ranges(encoder, &sample_of(photos), runtime)
}

fn metadata(classes: &[Class], card: &Card, input: &str) -> Result<Vec<(&'static str, String)>> {
    let labels = Vec::from_iter(classes.iter().map(|class| &class.label));
    let mut entries = vec![
        ("labels", serde_json::to_string(&labels)?),
        ("input", input.into()),
        ("licence", card.licence.clone()),
    ];
    entries.extend(card.note.clone().map(|note| ("note", note)));
    Ok(entries)
}
