//! Reading photos. `fixtures/photos/generate.py` says what the fixtures show.

use std::{
    fs::{self, File},
    io::Cursor,
    path::{Path, PathBuf},
};

use exif::{Field, In, Rational, SRational, Tag, Value, experimental::Writer};
use instar_data::{Capture, MAX_FILE_BYTES, MAX_MEGAPIXELS, Photo, Pixels, Rect};

const CARD: [[u8; 3]; 4] = [[200, 40, 40], [40, 170, 60], [50, 60, 200], [230, 210, 90]];
const RAW_MESSAGE: &str = "camera RAW files are not read; export the photo as a JPEG";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/photos")
}

fn bytes(name: &str) -> Vec<u8> {
    fs::read(fixtures().join(name)).unwrap()
}

fn open(name: &str) -> Photo {
    Photo::open(&fixtures().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn failure(bytes: &[u8]) -> String {
    let outcome = Photo::from_bytes(bytes.to_vec()).and_then(|photo| photo.decode(1.0));
    outcome.map(drop).unwrap_err().to_string()
}

fn position(bytes: &[u8], marker: &[u8]) -> usize {
    bytes.windows(marker.len()).position(|window| window == marker).unwrap()
}

/// Compares the middle of each quarter, in reading order.
fn assert_quarters(pixels: &Pixels, expected: [[u8; 3]; 4], name: &str) {
    assert_eq!(pixels.rgb.len() as u32, pixels.width * pixels.height * 3, "{name}");
    let found = [(1, 1), (3, 1), (1, 3), (3, 3)].map(|(x, y)| {
        let index = pixels.height * y / 4 * pixels.width + pixels.width * x / 4;
        pixels.rgb.as_chunks::<3>().0[index as usize]
    });
    let mut levels = found.as_flattened().iter().zip(expected.as_flattened());
    assert!(levels.all(|(a, b)| a.abs_diff(*b) <= 5), "{name}: {found:?}, not {expected:?}");
}

/// An EXIF block, which is also a TIFF with no pixels.
fn exif_block(fields: &[(Tag, Value)]) -> Vec<u8> {
    let fields: Vec<Field> = fields
        .iter()
        .cloned()
        .map(|(tag, value)| Field { tag, ifd_num: In::PRIMARY, value })
        .collect();
    let mut writer = Writer::new();
    fields.iter().for_each(|field| writer.push_field(field));
    let mut block = Cursor::new(Vec::new());
    writer.write(&mut block, false).unwrap();
    block.into_inner()
}

fn card_with_exif(block: &[u8]) -> Photo {
    let length = (block.len() as u16 + 8).to_be_bytes();
    let jpeg = [b"\xFF\xD8\xFF\xE1", &length[..], b"Exif\0\0", block, &bytes("card.jpg")[2..]];
    Photo::from_bytes(jpeg.concat()).unwrap()
}

fn text(text: &str) -> Value {
    Value::Ascii(vec![text.into()])
}

#[test]
fn every_fixture_shows_the_card_upright_and_in_srgb() {
    let names: Vec<String> = fs::read_dir(fixtures())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| name != "generate.py" && !name.starts_with('.'))
        .collect();
    assert!(names.len() > 50);
    for name in &names {
        let expected = match name.split('.').next().unwrap() {
            "cutout" => [[255; 3], [255; 3], CARD[2], CARD[3]],
            "grey" => [88, 119, 73, 202].map(|level| [level; 3]),
            _ => CARD,
        };
        let size = if name.starts_with("double-size") { (140, 92) } else { (70, 46) };
        let photo = open(name);
        let pixels = photo.decode(1.0).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((photo.width(), photo.height()), size, "{name}");
        assert_eq!((pixels.width, pixels.height), size, "{name}");
        assert_quarters(&pixels, expected, name);
        assert_quarters(&photo.decode(0.5).unwrap(), expected, name);
    }
}

#[test]
fn orientation_is_numbered_as_in_exif() {
    for number in 2..=8 {
        assert_eq!(open(&format!("turned-{number}.jpg")).orientation(), number);
        assert_eq!(open(&format!("turned-{number}.heic")).orientation(), number);
    }
    for number in [0, 1, 9] {
        let block = exif_block(&[(Tag::Orientation, Value::Short(vec![number]))]);
        assert_eq!(card_with_exif(&block).orientation(), 1);
    }
}

#[test]
fn an_srgb_profile_changes_no_pixel() {
    assert_eq!(
        open("srgb-profile.png").decode(1.0).unwrap(),
        open("card.png").decode(1.0).unwrap()
    );
}

#[test]
fn sixteen_bits_are_scaled_and_half_alpha_is_blended_with_white() {
    let image = image::ImageBuffer::from_pixel(1, 1, image::Rgba([0u16, 0x8080, 0xFFFF, 0x8080]));
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, image::ImageFormat::Png).unwrap();
    assert_eq!(
        Photo::from_bytes(png.into_inner()).unwrap().decode(1.0).unwrap().rgb,
        [127, 191, 255]
    );
}

#[test]
fn a_jpeg_is_decoded_no_larger_than_needed() {
    let photo = open("turned-6.jpg");
    for (scale, size) in
        [(0.0, (9, 6)), (0.125, (9, 6)), (0.13, (18, 12)), (0.5, (35, 23)), (0.51, (70, 46))]
    {
        let pixels = photo.decode(scale).unwrap();
        assert_eq!((pixels.width, pixels.height), size, "at {scale}");
    }
}

#[test]
fn views_agree_with_resampling_the_whole_upright_photo() {
    let regions =
        [Rect::whole(70, 46), [10.5, 3.25, 60.0, 40.75].into(), [20.0, -9.0, 99.0, 38.0].into()];
    let turned = (2..=8).map(|number| format!("turned-{number}.jpg"));
    for name in turned.chain(["profiled.jpg".into(), "turned-5.heic".into()]) {
        let photo = open(&name);
        let whole = photo.decode(1.0).unwrap();
        // The first size needs every pixel; the second is served at half scale.
        for (width, height, tolerance) in [(40, 24, 0.5), (12, 8, 2.0)] {
            let views = Vec::from_iter(photo.viewer().views(&regions, width, height).unwrap());
            assert_eq!(views.len(), regions.len());
            for (view, region) in views.iter().zip(regions) {
                let plain = whole.resample(region, width, height);
                assert_eq!((view.width, view.height), (width, height));
                let total: f32 =
                    view.rgb.iter().zip(&plain.rgb).map(|(a, b)| f32::from(a.abs_diff(*b))).sum();
                let mean = total / plain.rgb.len() as f32;
                assert!(mean < tolerance, "{name}, {region:?} at {width} x {height}: {mean}");
            }
        }
    }
}

#[test]
fn a_region_with_no_area_gives_the_nearest_pixels() {
    let regions =
        [[9.0, 9.0, 9.0, 9.0].into(), [80.0, 50.0, 90.0, 60.0].into(), [f32::NAN; 4].into()];
    let views = Vec::from_iter(open("card.png").viewer().views(&regions, 2, 1).unwrap());
    let found: Vec<_> = views.into_iter().map(|view| view.rgb).collect();
    assert_eq!(found, [CARD[0], CARD[3], CARD[0]].map(|colour| colour.repeat(2)));
}

#[test]
fn shrinking_averages_fine_stripes() {
    let stripes = Pixels { width: 64, height: 1, rgb: [[0; 3], [200; 3]].concat().repeat(32) };
    assert_eq!(stripes.resample([16.0, 0.0, 48.0, 1.0].into(), 8, 1).rgb, [100; 24]);
}

#[test]
fn mirroring_exchanges_left_and_right() {
    let mirrored = open("card.png").decode(1.0).unwrap().mirrored();
    assert_quarters(&mirrored, [CARD[1], CARD[0], CARD[3], CARD[2]], "mirrored");
}

#[test]
fn time_and_place_are_read_from_every_container() {
    let taken_at = Some("2025-07-14T09:12:03-03:30".into());
    let expected = Capture { taken_at, latitude: Some(-12.5), longitude: Some(-45.25) };
    for suffix in ["jpg", "png", "webp", "heic", "avif"] {
        assert_eq!(open(&format!("located.{suffix}")).capture(), expected, "{suffix}");
        assert_eq!(open(&format!("card.{suffix}")).capture(), Capture::default(), "{suffix}");
    }
}

#[test]
fn an_android_heic_may_leave_the_exif_prefix_out_of_its_offset() {
    let mut heic = bytes("located.heic");
    let offset = position(&heic, b"\x06Exif\0\0MM");
    heic[offset] = 0;
    assert_eq!(Photo::from_bytes(heic).unwrap().capture(), open("located.heic").capture());
}

#[test]
fn an_unset_clock_gives_no_time() {
    let taken_at = |time| {
        card_with_exif(&exif_block(&[(Tag::DateTimeOriginal, text(time))])).capture().taken_at
    };
    assert_eq!(taken_at("2008:10:22 16:28:39").as_deref(), Some("2008-10-22T16:28:39"));
    assert_eq!(taken_at("0000:00:00 00:00:00"), None);
    assert_eq!(taken_at("    :  :     :  :  "), None);
}

#[test]
fn a_position_must_be_on_the_globe() {
    let latitude = |angle: Value| {
        let block = exif_block(&[(Tag::GPSLatitude, angle.clone()), (Tag::GPSLongitude, angle)]);
        card_with_exif(&block).capture().latitude
    };
    assert_eq!(latitude(Value::SRational(vec![SRational { num: 21, denom: 2 }])), Some(10.5));
    for (num, denom) in [(0, 0), (0, 1), (91, 1)] {
        assert_eq!(latitude(Value::Rational(vec![Rational { num, denom }; 3])), None);
    }
}

#[test]
fn damaged_exif_costs_only_the_damaged_fields() {
    let block = exif_block(&[
        (Tag::Orientation, Value::Short(vec![3])),
        (Tag::DateTimeOriginal, text("2008:10:22 16:28:39")),
    ]);
    let photo = card_with_exif(&block[..block.len() - 10]);
    assert_eq!((photo.orientation(), photo.capture()), (3, Capture::default()));
}

#[test]
fn harmless_extra_bytes_in_a_jpeg_are_passed_over() {
    let jpeg = bytes("card.jpg");
    let (before, after) = jpeg.split_at(position(&jpeg, b"\xFF\xDB"));
    let variants = [
        [&jpeg, &[0; 999][..], b""],
        [&jpeg, b"\0\0\0\x18ftypmp42", b"\xFF\xD8\xFF"],
        [before, b"stray bytes", after],
    ];
    for parts in variants {
        assert_quarters(
            &Photo::from_bytes(parts.concat()).unwrap().decode(1.0).unwrap(),
            CARD,
            "extra bytes",
        );
    }
}

#[test]
fn a_cut_off_file_is_said_to_end_early() {
    for (name, format) in [
        ("card.jpg", "JPEG"),
        ("progressive.jpg", "JPEG"),
        ("card.png", "PNG"),
        ("card.bmp", "BMP"),
        ("card.tif", "TIFF"),
        ("card.heic", "HEIC"),
        ("card.avif", "AVIF"),
    ] {
        let whole = bytes(name);
        assert_eq!(failure(&whole[..whole.len() - 40]), format!("the {format} ends early"));
    }
    // These two decoders cannot always tell a cut from other damage.
    assert!(failure(&bytes("card.webp")[..100]).starts_with("the WebP "));
    assert!(failure(&bytes("card.gif")[..100]).starts_with("the GIF "));
}

#[test]
fn a_file_whose_end_is_zeros_fails_at_every_scale() {
    for name in
        ["card.jpg", "progressive.jpg", "restarts-422.jpg", "card.png", "card.heic", "card.avif"]
    {
        let mut damaged = bytes(name);
        damaged.iter_mut().rev().take(40).for_each(|byte| *byte = 0);
        let photo = Photo::from_bytes(damaged).unwrap();
        for scale in [0.125, 1.0] {
            assert!(photo.decode(scale).is_err(), "{name} at {scale}");
        }
    }
}

#[test]
fn what_is_not_a_photo_is_named() {
    assert_eq!(failure(b""), "the file is empty");
    assert_eq!(failure(b"\n<!DOCTYPE html><title>404</title>"), "this is a web page, not a photo");
    assert_eq!(failure(b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom"), "this is a video, not a photo");
    assert_eq!(failure(b"%PDF-1.7"), "PDF files are not read; export the photo as a JPEG");
    assert!(failure(b"BMSB seen in the north orchard").starts_with("this is not a JPEG"));
    let missing = Photo::open(&fixtures().join("missing.jpg")).unwrap_err();
    assert_eq!(missing.to_string(), "there is no such file or folder");
}

#[test]
fn camera_raw_is_refused_by_content_or_by_name() {
    let tiff_tag = |number| Tag(exif::Context::Tiff, number);
    let dng = exif_block(&[(tiff_tag(50706), Value::Byte(vec![1, 4, 0, 0]))]);
    let nef = exif_block(&[(tiff_tag(254), Value::Long(vec![1])), (Tag::Make, text("NIKON"))]);
    for raw in [&dng[..], &nef, b"II*\0\x10\0\0\0CR\x02\0", b"FUJIFILMCCD-RAW 0201"] {
        assert_eq!(failure(raw), RAW_MESSAGE);
    }

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("DSC_0001.ARW");
    fs::write(&path, bytes("card.tif")).unwrap();
    assert_eq!(Photo::open(&path).unwrap_err().to_string(), RAW_MESSAGE);
}

#[test]
fn the_pixel_limit_is_applied_to_the_header() {
    let claiming = |width: u16, height: u16| {
        let mut jpeg = bytes("card.jpg");
        let size = position(&jpeg, b"\xFF\xC0") + 5;
        jpeg[size..size + 4].copy_from_slice(&[height.to_be_bytes(), width.to_be_bytes()].concat());
        Photo::from_bytes(jpeg)
    };
    assert_eq!(claiming(50_000, 5_000).unwrap().width(), 50_000);
    assert_eq!(
        claiming(20_000, 20_000).unwrap_err().to_string(),
        format!("the photo has 400 megapixels, and the limit is {MAX_MEGAPIXELS}")
    );
}

#[test]
fn a_huge_file_is_refused_by_its_start_or_its_length() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge.jpg");
    for (start, message) in [
        (&b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom"[..], "this is a video, not a photo"),
        (&bytes("card.jpg"), "the file is larger than the limit of 2 GB"),
    ] {
        fs::write(&path, start).unwrap();
        File::options().write(true).open(&path).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
        assert_eq!(Photo::open(&path).unwrap_err().to_string(), message);
    }
}
