//! What a network is shown agrees with Pillow.

use instar_data::{Photo, Rect};
use instar_reference::{Reference, numbers};
use serde_json::json;

const SIZE: u32 = 224;

/// The mean and the largest difference from Pillow's view, in levels.
fn difference(
    pillow: &mut Reference,
    name: &str,
    width: u32,
    orientation: u8,
    region: [f32; 4],
) -> (f32, f32) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let theirs = pillow.ask(json!({"path": path, "width": width, "orientation": orientation, "region": region, "size": SIZE}));
    let photo = Photo::open(&path).unwrap();
    let sides = [photo.width() as f32, photo.height() as f32];
    assert_eq!(numbers(&theirs["size"]), sides);

    let region = Rect::from(std::array::from_fn(|edge| region[edge] * sides[edge % 2]));
    let ours = &photo.viewer().view(region, SIZE, SIZE).unwrap().rgb;
    let theirs = numbers(&theirs["pixels"]);
    assert_eq!(ours.len(), theirs.len());
    let gaps: Vec<f32> =
        ours.iter().zip(theirs).map(|(&ours, theirs)| (f32::from(ours) - theirs).abs()).collect();
    (gaps.iter().sum::<f32>() / gaps.len() as f32, gaps.into_iter().fold(0.0, f32::max))
}

#[test]
fn views_match_pillow_in_every_orientation() {
    let mut pillow = Reference::start("pillow");
    for orientation in 1..=8 {
        for (name, width) in [("small.png", 150), ("photo.png", 901), ("photo.jpg", 448)] {
            for region in [[0.0, 0.0, 1.0, 1.0], [0.113, 0.3, 0.71, 0.95]] {
                let (mean, largest) = difference(&mut pillow, name, width, orientation, region);
                // We resample before turning and Pillow after, which shows in a few sharp pixels.
                assert!(mean < 0.4 && largest <= 16.0, "{name}, {orientation}: {mean}, {largest}");
            }
        }
    }
}

#[test]
fn a_jpeg_decoded_at_an_eighth_is_close_to_one_decoded_in_full() {
    let (mean, _) =
        difference(&mut Reference::start("pillow"), "large.jpg", 4032, 6, [0.0, 0.0, 1.0, 1.0]);
    assert!(mean < 2.0, "{mean}");
}
