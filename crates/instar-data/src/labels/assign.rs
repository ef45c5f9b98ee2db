//! Giving a split to the photos that have none.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{LabelledPhoto, Split, paths};

/// The shares of train, val and test, unless a study asks for others.
pub const USUAL_SHARES: [usize; 3] = [70, 15, 15];
/// In the order that a tiny class fills them.
const SPLITS: [Split; 3] = [Split::Train, Split::Val, Split::Test];

/// Puts every photo in train, val or test.
///
/// `copy_group[i]` is the same for all copies of photo `i`, and copies are kept together.
/// Photos with no split are divided by `shares` within each class, and [`Split::TrainVal`] photos
/// between train and val in the same proportion. Other splits never change. A class gets a photo
/// in train if any can go there, and then one in val and one in test.
///
/// The result depends on the seed and the photos' names, not on their order or the set's location.
///
/// # Panics
///
/// If there is not one group id for each photo.
pub fn assign_splits(
    photos: &mut [LabelledPhoto],
    copy_group: &[usize],
    shares: [usize; 3],
    seed: u64,
) {
    assert_eq!(photos.len(), copy_group.len(), "each photo needs one group id");
    let mut free = shuffled_groups(photos, copy_group, seed);
    free.retain(|group| !follow_given_split(photos, group));
    // Large groups go first, while the single photos that can even out the shares are still left.
    free.sort_by_key(|group| Reverse(group.len()));

    let strata = strata(photos, &free);
    let mut tallies: HashMap<Stratum, Tally> = HashMap::new();
    for (group, stratum) in free.iter().zip(&strata) {
        let tally = tallies.entry(*stratum).or_default();
        tally.photos += group.len();
        tally.groups_left += 1;
    }

    let in_train = photos.iter().filter(|photo| photo.split == Some(Split::Train));
    let mut trained: HashSet<_> = in_train.flat_map(|photo| photo.label.classes()).collect();
    for (group, stratum) in free.iter().zip(strata) {
        let needed_in_train = classes(photos, group).any(|class| !trained.contains(&class));
        let shares = if stratum.may_test { &shares[..] } else { &shares[..2] };
        let split = tallies.entry(stratum).or_default().take(group.len(), shares, needed_in_train);
        trained.extend(classes(photos, group));
        group.iter().for_each(|&member| photos[member].split = Some(split));
    }
}

/// The groups that are shared out together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stratum {
    /// None for photos with no insect.
    class: Option<usize>,
    may_test: bool,
}

/// How far the sharing out of one stratum has come.
#[derive(Default)]
struct Tally {
    photos: usize,
    groups_left: usize,
    placed: [usize; SPLITS.len()],
}

impl Tally {
    /// Chooses the split for the next group.
    fn take(&mut self, size: usize, shares: &[usize], needed_in_train: bool) -> Split {
        let whole: usize = shares.iter().sum();
        let room = |at: usize| (self.photos * shares[at]) as i64 - (self.placed[at] * whole) as i64;
        let empty: Vec<_> = (0..shares.len()).filter(|&at| self.placed[at] == 0).collect();
        let chosen = if needed_in_train {
            0
        } else if self.groups_left <= empty.len() {
            empty[0]
        } else {
            (0..shares.len()).min_by_key(|&at| Reverse(room(at))).unwrap_or(0)
        };
        self.placed[chosen] += size;
        self.groups_left -= 1;
        SPLITS[chosen]
    }
}

/// The indices of the photos of each group, in an order that only the seed and the names decide.
fn shuffled_groups(photos: &[LabelledPhoto], copy_group: &[usize], seed: u64) -> Vec<Vec<usize>> {
    // Paths are compared from the name upwards, so the set's location comes last.
    let upwards = |path: &Path| path.iter().rev().map(paths::key).collect::<Vec<_>>();
    let mut order: Vec<_> = (0..photos.len()).collect();
    order.sort_by_cached_key(|&index| {
        let path = &photos[index].path;
        (draw(seed, &paths::name_key(path)), upwards(path), path)
    });

    let mut position = HashMap::new();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in order {
        let at = *position.entry(copy_group[index]).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// A random number for a name that is the same on every machine and in every release. Drawing by
/// name also means that a few new photos move few of the old ones to another split.
fn draw(seed: u64, name: &str) -> u64 {
    let fnv1a = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(name.bytes().fold(0xcbf2_9ce4_8422_2325, fnv1a));
    random.next_u64()
}

/// If one of the copies has its final split, puts the undecided ones with it and returns true.
fn follow_given_split(photos: &mut [LabelledPhoto], group: &[usize]) -> bool {
    let given = group.iter().filter_map(|&member| photos[member].split);
    let Some(split) = given.filter(|&split| split != Split::TrainVal).min() else { return false };
    for &member in group {
        photos[member].split = Some(match photos[member].split {
            // It cannot join its copy in test, but it can be kept from training.
            Some(Split::TrainVal) if split == Split::Test => Split::Val,
            None | Some(Split::TrainVal) => split,
            Some(given) => given,
        });
    }
    true
}

/// A group that shows several classes goes with its rarest, which is the hardest to balance.
fn strata(photos: &[LabelledPhoto], groups: &[Vec<usize>]) -> Vec<Stratum> {
    let mut frequency: HashMap<usize, usize> = HashMap::new();
    for class in groups.iter().flat_map(|group| classes(photos, group)) {
        *frequency.entry(class).or_default() += 1;
    }
    let stratum = |group: &Vec<usize>| Stratum {
        class: classes(photos, group).min_by_key(|class| frequency[class]),
        may_test: group.iter().all(|&member| photos[member].split.is_none()),
    };
    groups.iter().map(stratum).collect()
}

fn classes(photos: &[LabelledPhoto], group: &[usize]) -> impl Iterator<Item = usize> {
    group.iter().flat_map(|&member| photos[member].label.classes())
}
