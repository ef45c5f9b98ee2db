//! YOLOv8: a C2f backbone, SPPF, a PAN neck and a decoupled head with no anchor boxes.
//!
//! Layers are numbered as in Ultralytics' checkpoints, so that those load.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Family, Normalisation, Vit, check_count};
use crate::{
    Graph, Tensor,
    graph::{Activation, Builder, Conv, Scope, Value, Window},
};

/// Pixels between the cells of each map that the head reads.
const STRIDES: [usize; 3] = [8, 16, 32];
/// The guide's map has a cell for every so many of the pixels that it is shown.
const GUIDE_STEP: usize = 16;

/// A detector's network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Yolo {
    /// How wide and deep it is.
    pub scale: Scale,
    /// How many kinds of thing it tells apart.
    pub classes: usize,
    /// Not part of YOLOv8 as published.
    pub guide: Option<Guide>,
}

/// The published sizes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Scale {
    N,
    S,
    M,
    L,
    X,
}

/// A pretrained transformer whose patches are added to one of the backbone's maps. It knows what an
/// animal looks like, which a few thousand boxes cannot teach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guide {
    /// The transformer.
    pub vit: Vit,
    /// The stride of that map: 16, or 32 for a quarter of the work.
    pub stride: usize,
}

/// The centre of a cell that predicts one box, in pixels of the input.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Anchor {
    pub x: f32,
    pub y: f32,
    pub stride: f32,
}

impl Scale {
    /// Each size, with the name that users give it.
    pub const ALL: [(&str, Self); 5] = [
        ("yolov8n", Self::N),
        ("yolov8s", Self::S),
        ("yolov8m", Self::M),
        ("yolov8l", Self::L),
        ("yolov8x", Self::X),
    ];

    /// The name that users give it.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    /// The channels of the maps at strides 2 to 32.
    pub(crate) fn widths(self) -> [usize; 5] {
        match self {
            Self::N => [16, 32, 64, 128, 256],
            Self::S => [32, 64, 128, 256, 512],
            Self::M => [48, 96, 192, 384, 576],
            Self::L => [64, 128, 256, 512, 512],
            Self::X => [80, 160, 320, 640, 640],
        }
    }

    /// Bottlenecks in most C2f blocks; the backbone's middle two have twice as many.
    fn depth(self) -> usize {
        match self {
            Self::N | Self::S => 1,
            Self::M => 2,
            Self::L | Self::X => 3,
        }
    }
}

impl Yolo {
    /// The distance to each side of a box is a distribution over this many whole strides.
    pub const BINS: usize = 16;
    /// An input's sides are multiples of this.
    pub const STEP: usize = 32;
    /// What the names of the guide's own parameters begin with.
    pub const GUIDE: &str = "guide.";

    /// Whether a layer reads the photo or gives an output, where rounding would show most.
    pub fn is_outermost(layer: &str) -> bool {
        let gives_output = layer.starts_with("model.22.") && !layer.ends_with(".conv");
        gives_output || layer == "model.0.conv" || layer.ends_with("patch_embed.proj")
    }

    /// The anchors of an input, in the order of the outputs.
    pub fn anchors(height: usize, width: usize) -> Vec<Anchor> {
        let of_map = |stride: usize| {
            let (columns, centre) = (width / stride, move |n| (n as f32 + 0.5) * stride as f32);
            (0..columns * (height / stride)).map(move |cell| Anchor {
                x: centre(cell % columns),
                y: centre(cell / columns),
                stride: stride as f32,
            })
        };
        STRIDES.into_iter().flat_map(of_map).collect()
    }

    /// The graph from pixels to three outputs, each `[batch, anchors, ..]`: the logit of each class;
    /// the distances left, up, right and down to the box's sides, in strides; and the logits of
    /// those distances' `[4, BINS]` distributions, which only training reads.
    pub fn graph(&self, height: usize, width: usize) -> Result<Graph> {
        self.check(height, width)?;
        let builder = Builder::new(height, width);
        let (root, pixels) = (builder.root(), builder.pixels());
        let maps = self.neck(&root.at("model"), self.backbone(&root, pixels));
        Ok(builder.finish(&self.head(&root.at("model.22"), maps)))
    }

    /// Refuses settings that [`Self::graph`] could not build; they may come from a file.
    pub fn check(&self, height: usize, width: usize) -> Result<()> {
        check_count("the number of classes", self.classes, 10_000)?;
        for side in [height, width] {
            check_count("the input size", side, 2048)?;
            ensure!(
                side.is_multiple_of(Self::STEP),
                "the input size must be a multiple of {}: try {} rather than {side}",
                Self::STEP,
                side.next_multiple_of(Self::STEP)
            );
        }
        let Some(Guide { vit, stride }) = &self.guide else { return Ok(()) };
        ensure!(STRIDES[1..].contains(stride), "the guide's stride must be 16 or 32");
        ensure!(vit.patch <= GUIDE_STEP && vit.depth >= 4, "that transformer cannot be a guide");
        vit.check(vit.patch)
    }

    /// The maps at each of [`STRIDES`].
    fn backbone<'g>(&self, root: &Scope<'g>, pixels: Value<'g>) -> [Value<'g>; 3] {
        let (scope, widths, depth) = (root.at("model"), self.scale.widths(), self.scale.depth());
        let stage = |x, number: usize, depth| {
            let x = unit(scope.at(2 * number - 1), x, Conv::new(widths[number], 3).stride(2));
            let map = c2f(scope.at(2 * number), x, widths[number], depth, true);
            match &self.guide {
                Some(guide) if guide.stride == 2 << number => map + guide.map(root, pixels, map),
                _ => map,
            }
        };
        let photo = Normalisation::UNIT.apply(root.clone(), pixels);
        let stem = unit(scope.at(0), photo, Conv::new(widths[0], 3).stride(2));
        let fine = stage(stage(stem, 1, depth), 2, 2 * depth);
        let middle = stage(fine, 3, 2 * depth);
        [fine, middle, sppf(scope.at(9), stage(middle, 4, depth))]
    }

    /// Passes meaning down to the finer maps, and then detail back up.
    fn neck<'g>(&self, scope: &Scope<'g>, maps: [Value<'g>; 3]) -> [Value<'g>; 3] {
        let join = |number: usize, arriving: Value<'g>, own: Value<'g>| {
            let both = Value::concat(&[arriving, own], 1);
            c2f(scope.at(number), both, own.shape()[1], self.scale.depth(), false)
        };
        let halved = |number: usize, map: Value<'g>| {
            unit(scope.at(number), map, Conv::new(map.shape()[1], 3).stride(2))
        };
        let [fine, middle, coarse] = maps;
        let middle = join(12, coarse.doubled(), middle);
        let fine = join(15, middle.doubled(), fine);
        let middle = join(18, halved(16, fine), middle);
        [fine, middle, join(21, halved(19, middle), coarse)]
    }

    fn head<'g>(&self, scope: &Scope<'g>, maps: [Value<'g>; 3]) -> [Value<'g>; 3] {
        let branch = |name: &str, hidden: usize, outputs: usize| {
            let levels = [0, 1, 2].map(|level| {
                let scope = scope.at(name).at(level);
                let x = unit(scope.at(0), maps[level], Conv::new(hidden, 3));
                let x = unit(scope.at(1), x, Conv::new(hidden, 3));
                x.conv(scope.at(2), Conv::new(outputs, 1).bias(true)).to_tokens()
            });
            Value::concat(&levels, 1)
        };
        let finest = maps[0].shape()[1];
        let logits = branch("cv3", finest.max(self.classes.min(100)), self.classes);
        let bins = branch("cv2", (finest / 4).max(4 * Self::BINS), 4 * Self::BINS);
        let anchors = bins.shape()[1];
        let bins = bins.reshape(&[1, anchors, 4, Self::BINS]);
        let steps = Tensor::vector((0..Self::BINS).map(|bin| bin as f32));
        let distances = bins.softmax().matmul(scope.constant(steps.reshaped(&[Self::BINS, 1])));
        [logits, distances.reshape(&[1, anchors, 4]), bins]
    }
}

impl Guide {
    /// What it sees in the photo, shaped like this map.
    fn map<'g>(&self, root: &Scope<'g>, pixels: Value<'g>, like: Value<'g>) -> Value<'g> {
        let mut photo = Normalisation::IMAGENET.apply(root.clone(), pixels);
        if self.stride > GUIDE_STEP {
            photo = photo.average_pool(Window::tiles(self.stride / GUIDE_STEP));
        }
        let [batch, channels, height, width] = like.dims();
        let patches = self.vit.patch_features(&root.at("guide"), photo, GUIDE_STEP);
        let map = patches.reshape(&[batch, height, width, patches.width()]).permute(&[0, 3, 1, 2]);
        unit(root.at("guidance"), map, Conv::new(channels, 1))
    }
}

/// A convolution, its norm and SiLU.
fn unit<'g>(scope: Scope<'g>, x: Value<'g>, conv: Conv) -> Value<'g> {
    x.conv(scope.at("conv"), conv).batch_norm_with(scope.at("bn"), 1e-3).activate(Activation::Silu)
}

/// Half of the channels go through a chain of bottlenecks, and every link's result is kept.
fn c2f<'g>(scope: Scope<'g>, x: Value<'g>, width: usize, depth: usize, adds: bool) -> Value<'g> {
    let mut parts = vec![unit(scope.at("cv1"), x, Conv::new(width, 1))];
    let (mut link, conv) = (parts[0].slice(1, width / 2..width), Conv::new(width / 2, 3));
    for scope in (0..depth).map(|number| scope.at("m").at(number)) {
        let branch = unit(scope.at("cv2"), unit(scope.at("cv1"), link, conv), conv);
        link = if adds { link + branch } else { branch };
        parts.push(link);
    }
    unit(scope.at("cv2"), Value::concat(&parts, 1), Conv::new(width, 1))
}

/// Pools three times over, so that each cell sees farther.
fn sppf<'g>(scope: Scope<'g>, x: Value<'g>) -> Value<'g> {
    let width = x.shape()[1];
    let mut parts = vec![unit(scope.at("cv1"), x, Conv::new(width / 2, 1))];
    (0..3).for_each(|last| parts.push(parts[last].max_pool(Window::same(5, 1))));
    unit(scope.at("cv2"), Value::concat(&parts, 1), Conv::new(width, 1))
}
