//! Finds copies of a photo, so that a split keeps them together.
//!
//! Sets gathered from the web are full of cropped, flipped and re-saved copies, which a hash of
//! the pixels misses and which flatter a model when they fall on both sides of a split.

use anyhow::{Context, Result};
use faer::{Mat, MatRef};
use instar_data::{LabelledPhoto, Split, assign_splits};
use instar_nets::checkpoint::Backbone;

use crate::{
    Encoder, Failure, Runtime,
    features::Features,
    reading::{read_all, readable},
};

/// Always the same backbone, so that every model taught from a set gets the same split.
const BACKBONE: &str = "dinov2-small";
const SIZE: usize = 224;
/// Its features begin with its last class token, of this length.
const CLASS_TOKEN: usize = 384;
/// Photos whose class tokens have this cosine are taken for copies.
const ALIKE: f32 = 0.88;
/// Chains of look-alikes, such as one species on one kind of trap, could swallow a whole class.
/// So past this size, or a fifth of its class, a group grows only by [`SAME`] photos.
const LARGEST_GROUP: usize = 32;
const SAME: f32 = 0.98;
/// Each photo keeps this many links to earlier ones, so memory grows in step with the photos.
const LINKS: usize = 8;
const BLOCK: usize = 256;

/// Gives a split to every photo that lacks one. Photos that cannot be read move to `failures`.
pub fn split_keeping_together(
    photos: &mut Vec<LabelledPhoto>,
    seed: u64,
    runtime: &Runtime,
    failures: &mut Vec<Failure>,
) -> Result<()> {
    if photos.iter().all(|photo| !matches!(photo.split, None | Some(Split::TrainVal))) {
        return Ok(());
    }
    let encoder = Encoder::new(Backbone::named(BACKBONE)?, SIZE, None, runtime)
        .and_then(|encoder| encoder.quantised(runtime)?.load(runtime))
        .context("cannot look for copies, which splitting the set needs")?;
    let encoder = Features::new(encoder, runtime);
    let readings =
        read_all("looking for copies", &Vec::from_iter(&*photos), runtime, |_, opened| {
            encoder.of(opened, &[opened.photo.whole()])
        })?;
    let mut features = Vec::new();
    for (photo, reading) in readable(std::mem::take(photos), readings, failures) {
        features.extend(&reading.value[0][..CLASS_TOKEN]);
        photos.push(photo);
    }
    let features = MatRef::from_row_major_slice(&features, photos.len(), CLASS_TOKEN);
    let groups = groups(links(features), &group_limits(photos));
    assign_splits(photos, &groups, seed);
    Ok(())
}

/// The size past which each photo's group takes in no more look-alikes.
fn group_limits(photos: &[LabelledPhoto]) -> Vec<usize> {
    let mut class_sizes = std::collections::HashMap::new();
    photos.iter().for_each(|photo| *class_sizes.entry(photo.label.main_class()).or_insert(0) += 1);
    let limit = |photo: &LabelledPhoto| {
        (class_sizes[&photo.label.main_class()] / 5_usize).clamp(4, LARGEST_GROUP)
    };
    photos.iter().map(limit).collect()
}

/// Pairs of photos that look alike, with their cosine.
fn links(features: MatRef<f32>) -> Vec<(f32, usize, usize)> {
    let mut links = Vec::new();
    for start in (0..features.nrows()).step_by(BLOCK) {
        let end = features.nrows().min(start + BLOCK);
        let cosines: Mat<f32> = features.get(..end, ..) * features.get(start..end, ..).transpose();
        for (photo, cosines) in (start..).zip(cosines.col_iter()) {
            let earlier = cosines.iter().take(photo).zip(0..);
            let mut alike: Vec<_> = earlier
                .filter(|(c, _)| **c >= ALIKE)
                .map(|(&c, other)| (c, other, photo))
                .collect();
            if alike.len() > LINKS {
                alike.select_nth_unstable_by(LINKS, |a, b| b.0.total_cmp(&a.0));
            }
            links.extend(alike.into_iter().take(LINKS));
        }
    }
    links
}

/// The group of each photo: links join groups, strongest first.
fn groups(mut links: Vec<(f32, usize, usize)>, limits: &[usize]) -> Vec<usize> {
    links.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut group: Vec<usize> = (0..limits.len()).collect();
    let mut members: Vec<Vec<usize>> = group.iter().map(|&photo| vec![photo]).collect();
    for (cosine, first, second) in links {
        let mut pair = [group[first], group[second]];
        pair.sort_by_key(|&group| members[group].len());
        let [small, large] = pair;
        let has_room =
            members[small].len() + members[large].len() <= limits[first].max(limits[second]);
        if small != large && (has_room || cosine >= SAME) {
            let moved = std::mem::take(&mut members[small]);
            moved.iter().for_each(|&photo| group[photo] = large);
            members[large].extend(moved);
        }
    }
    group
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn groups_at(degrees: impl Iterator<Item = f32>) -> Vec<usize> {
        let features: Vec<f32> =
            degrees.map(f32::to_radians).flat_map(|a| [a.cos(), a.sin()]).collect();
        let count = features.len() / 2;
        groups(links(MatRef::from_row_major_slice(&features, count, 2)), &vec![4; count])
    }

    #[test]
    fn look_alikes_share_a_group_and_others_do_not() {
        let groups = groups_at([0.0, 90.0, 20.0, 180.0].into_iter());
        assert_eq!(groups[0], groups[2]);
        assert_eq!(HashSet::<_>::from_iter(groups).len(), 3);
    }

    #[test]
    fn a_chain_of_look_alikes_is_broken_but_true_copies_never_are() {
        let chain = groups_at((0..12).map(|step| step as f32 * 20.0));
        assert!(HashSet::<_>::from_iter(chain).len() >= 3);
        let copies = groups_at(std::iter::repeat_n(0.0, 2 * BLOCK + 1));
        assert_eq!(HashSet::<_>::from_iter(copies).len(), 1);
    }
}
