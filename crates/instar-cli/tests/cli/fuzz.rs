//! Each parser is given seeded changes of a sound file. It may refuse them, but must not panic, and
//! what it accepts must be usable. `FUZZ_ROUNDS=100` runs a hundred times as many.

use std::{fs, panic, path::Path};

use instar_core::Model;
use instar_data::{LabelledSet, Photo, Stages, Taxa, read_names};
use instar_survey::{Position, When, rules::Rule};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::{
    fixtures::fixture,
    support::{Desk, pattern},
};

const ODD_WORDS: [&str; 22] = [
    "",
    "0",
    "-1",
    "nan",
    "inf",
    "1e39",
    "4294967296",
    "99999999999999999999",
    "null",
    "[]",
    "{}",
    "\"",
    ",",
    ";",
    "\n",
    "\r",
    "\0",
    "虫",
    "\u{feff}",
    "..",
    "%",
    ":",
];

fn seeds(count: u64) -> impl Iterator<Item = ChaCha8Rng> {
    let rounds: u64 = std::env::var("FUZZ_ROUNDS").map_or(1, |own| own.parse().unwrap());
    (0..count * rounds).map(ChaCha8Rng::seed_from_u64)
}

fn changed(sound: &[u8], random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..=bytes.len());
        let word =
            start + bytes[start..].iter().take_while(|own| own.is_ascii_alphanumeric()).count();
        let end = random.random_range(start..=bytes.len());
        let (replaced, new) = match random.random_range(0..8) {
            0 => (start..end, Vec::new()),
            1 => (start..start, bytes[start..end].to_vec()),
            2 | 3 => (start..(start + 1).min(bytes.len()), vec![random.random()]),
            _ => (start..word, ODD_WORDS.choose(random).unwrap().as_bytes().into()),
        };
        bytes.splice(replaced, new);
    }
    bytes
}

/// `read` says whether it accepts some bytes.
fn fuzz(sound: &[u8], count: u64, read: impl Fn(&[u8]) -> bool + panic::RefUnwindSafe) {
    assert!(read(sound), "{}", sound.escape_ascii());
    for mut random in seeds(count) {
        let bytes = changed(sound, &mut random);
        assert!(panic::catch_unwind(|| read(&bytes)).is_ok(), "{}", bytes.escape_ascii());
    }
}

fn fuzz_file(name: &str, sound: &str, read: impl Fn(&Path) -> bool + panic::RefUnwindSafe) {
    let desk = Desk::new();
    desk.save("images/1.png", pattern("dots", 1));
    desk.write("labels/1.txt", "0 0.5 0.5 0.2 0.2\n");
    desk.write("classes.txt", "1 aphid\n2 mite\n");
    fuzz(sound.as_bytes(), 400, |bytes| {
        desk.write(name, bytes);
        read(&desk.path(name))
    });
}

fn is_usable_set(path: &Path) -> bool {
    let Ok(set) = LabelledSet::read(path) else { return false };
    for label in set.photos.iter().map(|photo| &photo.label) {
        assert!(label.classes().all(|class| class < set.classes.len()));
        for rect in label.boxes().unwrap_or_default().iter().map(|insect| insect.rect) {
            assert!(rect.area() > 0.0 && rect == rect.clamped(96, 80), "{rect:?}");
        }
    }
    true
}

#[test]
fn labels() {
    let coco = json!({
        "images": [{"id": 1, "file_name": "1.png", "width": 96, "height": 80}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 3, "bbox": [10, 20, 30, 40], "iscrowd": 0}],
        "categories": [{"id": 3, "name": "moth", "supercategory": "none"}],
    });
    let value = json!({"x": 10, "y": 20, "width": 30, "height": 40, "rotation": 15, "rectanglelabels": ["moth"]});
    let result = json!({"type": "rectanglelabels", "original_width": 96, "original_height": 80, "value": value});
    let studio =
        json!([{"data": {"image": "/data/upload/1/1.png"}, "annotations": [{"result": [result]}]}]);
    let voc = "<annotation><filename>1.png</filename><size><width>96</width><height>80</height></size>\
               <object><name>moth</name><difficult>0</difficult>\
               <bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox></object></annotation>";
    for (name, sound) in [
        ("coco.json", &coco.to_string()[..]),
        ("studio.json", &studio.to_string()),
        ("1.xml", voc),
        (
            "boxes.csv",
            "file,label,xmin,ymin,xmax,ymax,split\nimages/1.png,moth,1,2,30.5,40,train\n",
        ),
        ("train.txt", "1.png 0\n"),
        ("data.yaml", "path: .\ntrain: images\nnc: 2\nnames:\n  0: aphid\n  1: mite\n"),
    ] {
        fuzz_file(name, sound, is_usable_set);
    }
    let yolo = "0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.4 0.1 0.4 0.5 0.1 0.5\n";
    fuzz_file("labels/1.txt", yolo, |path| is_usable_set(&path.with_file_name("..")));
}

#[test]
fn tables_lists_and_rules() {
    let taxa = "name,scientific_name,family,order,role,hosts\nfall armyworm,Spodoptera frugiperda (Smith 1797),,,pest,maize;rice\n";
    fuzz_file("taxa.csv", taxa, |path| Taxa::built_in().clone().with_file(path).is_ok());
    fuzz_file("stages.csv", "file,stage\nimages/1.png,larva\n", |path| {
        Stages::default().add(path).is_ok()
    });
    fuzz_file("only.txt", "1 rice leaf roller\n2 Aphididae\n", |path| read_names(path).is_ok());
    let rules = "[[rule]]\npest = \"aphid\"\ncount = 8\ndays = 2\nsites = [\"north\"]\n";
    fuzz_file("rules.toml", rules, |path| Rule::read_all(path).is_ok());
}

#[test]
fn times_and_places() {
    for sound in ["2026-07-14T09:12:03+08:00", "20260714_0912"] {
        fuzz(sound.as_bytes(), 2000, |bytes| {
            let Ok(when) = String::from_utf8_lossy(bytes).parse::<When>() else { return false };
            assert_eq!(when.to_string().parse::<When>().unwrap().to_string(), when.to_string());
            true
        });
    }
    fuzz(b"51.48,-0.29", 500, |bytes| String::from_utf8_lossy(bytes).parse::<Position>().is_ok());
}

#[test]
fn photos() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../instar-data/tests/fixtures/photos");
    for name in [
        "located.jpg",
        "located.heic",
        "located.avif",
        "located.png",
        "located.webp",
        "profiled.tif",
        "double-size-tiled.heic",
        "cutout.gif",
        "card.bmp",
    ] {
        fuzz(&fs::read(folder.join(name)).unwrap(), 150, |bytes| {
            // A changed size can ask for gigabytes, within the limit.
            let photo = Photo::from_bytes(bytes.into()).ok().filter(|own| own.whole().area() < 1e6);
            let view = photo.and_then(|own| own.viewer().view(own.whole(), 8, 8).ok());
            view.inspect(|own| assert_eq!(own.rgb.len(), 3 * 64)).is_some()
        });
    }
}

/// A change to the bytes would only meet the checksum, so the header is changed and sealed again.
#[test]
fn model_headers() {
    let sound = fs::read(fixture("model.safetensors")).unwrap();
    let metadata = SafeTensors::read_metadata(&sound).unwrap().1.metadata().clone().unwrap();
    let mut tensors = SafeTensors::deserialize(&sound).unwrap().tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let opens = |header: &Value| {
        let (mut metadata, mut hasher) = (metadata.clone(), blake3::Hasher::new());
        hasher.update(header.to_string().as_bytes());
        for (name, tensor) in &tensors {
            hasher.update(name.as_bytes()).update(tensor.data());
        }
        metadata.insert("instar.model".into(), header.to_string());
        metadata.insert("instar.checksum".into(), hasher.finalize().to_string());
        let bytes = safetensors::serialize(tensors.clone(), Some(metadata)).unwrap();
        let Ok(model) = Model::from_bytes(&bytes) else { return false };
        model.write(&mut Vec::new()).is_ok()
    };
    let header: Value = serde_json::from_str(&metadata["instar.model"]).unwrap();
    assert!(opens(&header));
    let odd = [
        json!(0),
        json!(1),
        json!(3),
        json!(-1),
        json!(1e38),
        json!(u64::MAX),
        json!(null),
        json!([]),
        json!(""),
    ];
    for mut random in seeds(400) {
        let mut changed = header.clone();
        *some_part(&mut changed, &mut random) = odd.choose(&mut random).unwrap().clone();
        assert!(panic::catch_unwind(|| opens(&changed)).is_ok(), "{changed}");
    }
}

fn some_part<'a>(value: &'a mut Value, random: &mut ChaCha8Rng) -> &'a mut Value {
    let count =
        value.as_array().map(Vec::len).or(value.as_object().map(|own| own.len())).unwrap_or(0);
    if count == 0 || random.random_bool(0.1) {
        return value;
    }
    let place = random.random_range(0..count);
    match value {
        Value::Object(fields) => some_part(fields.values_mut().nth(place).unwrap(), random),
        items => some_part(&mut items[place], random),
    }
}
