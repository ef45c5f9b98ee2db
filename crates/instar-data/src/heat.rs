//! Heat maps drawn over photos.

use anyhow::Result;
use image::{ExtendedColorType, ImageEncoder, codecs::png::PngEncoder};

use crate::{
    Photo, Pixels, Rect,
    tint::{grey, level, mix},
};

const LONGEST_SIDE: f32 = 1024.0;
/// From cold to hot: it grows lighter throughout, so it reads without colour vision too.
const RAMP: [[f32; 3]; 4] =
    [[20.0, 10.0, 80.0], [150.0, 30.0, 110.0], [245.0, 110.0, 20.0], [255.0, 250.0, 120.0]];

/// A PNG of the photo under a square grid of heats from 0 to 1, given row by row.
pub fn draw_heat(photo: &Photo, heats: &[f32]) -> Result<Vec<u8>> {
    let scale = (LONGEST_SIDE / photo.width().max(photo.height()) as f32).min(1.0);
    let [width, height] =
        [photo.width(), photo.height()].map(|side| (side as f32 * scale).round().max(1.0) as u32);
    let mut view = photo.viewer().view(photo.whole(), width, height)?;
    let side = heats.len().isqrt() as u32;
    let grid = Pixels {
        width: side,
        height: side,
        rgb: heats.iter().flat_map(|heat| [(heat * 255.0) as u8; 3]).collect(),
    };
    let heats = grid.resample(Rect::whole(side, side), width, height).rgb;
    for (pixel, &heat) in view.rgb.as_chunks_mut().0.iter_mut().zip(heats.iter().step_by(3)) {
        let along = f32::from(heat) / 256.0 * (RAMP.len() - 1) as f32;
        let colour = mix(RAMP[along as usize], RAMP[along as usize + 1], along.fract());
        // The photo goes grey, so that every colour in the picture is heat.
        *pixel = mix([grey(pixel.map(f32::from)); 3], colour, 0.5).map(level);
    }
    let mut png = Vec::new();
    PngEncoder::new(&mut png).write_image(&view.rgb, width, height, ExtendedColorType::Rgb8)?;
    Ok(png)
}
