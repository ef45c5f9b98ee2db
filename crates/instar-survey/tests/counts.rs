//! Counts and rules, from boxes and names that are known.

use instar_core::{
    Model,
    record::{Findings, Insect, NOT_AN_INSECT, Outcome, Rank},
};
use instar_data::{Photo, Pixels, Rect};
use instar_survey::{
    Entry, Placement, Survey,
    counts::{Answer, SiteCounts, Status},
    rules::Rule,
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const PEST: &str = "Hyphantria cunea";

struct Book {
    survey: Survey,
    model: i64,
    photos: u32,
    folder: tempfile::TempDir,
}

impl Book {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut survey = Survey::open_or_create(&folder.path().join("survey")).unwrap();
        let model = survey.adopt(&Model::starter().unwrap(), "starter").unwrap();
        Self { survey, model, photos: 0, folder }
    }

    /// `None` is a photo that is too poor to tell; day 0 has no time.
    fn add(&mut self, site: &str, day: usize, insects: Option<&[Insect]>) {
        self.photos += 1;
        let mut bytes = Pixels::blank(400, 300).to_jpeg(50).unwrap();
        bytes.extend(self.photos.to_le_bytes());
        let findings = Findings {
            outcome: insects.map_or(Outcome::PoorPhoto, |_| Outcome::Insects),
            width: 400,
            height: 300,
            taken_at: (day > 0).then(|| format!("2026-07-{day:02}T18:00:00")),
            latitude: None,
            longitude: None,
            candidates: Vec::new(),
            insects: insects.unwrap_or_default().into(),
        };
        let entry =
            Entry::of_upload(&Photo::from_bytes(bytes).unwrap(), "a.jpg", findings).unwrap();
        let placement =
            Placement { site: Some(site.into()), is_trap: site == "trap", ..Placement::default() };
        self.survey.add(&entry, self.model, &placement).unwrap();
    }

    fn counts(&mut self, rule: Option<serde_json::Value>) -> SiteCounts {
        let rules = Vec::<Rule>::from_iter(rule.map(|own| serde_json::from_value(own).unwrap()));
        self.survey.counts(None, &rules).unwrap().sites.remove(0)
    }

    fn answer(&mut self, rule: serde_json::Value) -> Answer {
        self.counts(Some(rule)).alerts[0].answer
    }
}

fn insect(label: &str, rank: Rank, cell: usize) -> Insect {
    let rect = Rect::at((10 + cell % 25 * 15) as f32, (10 + cell / 25 * 15) as f32, 5.0, 5.0);
    let label = Some(label.to_owned()).filter(|own| !own.is_empty());
    Insect { rect: Some(rect), score: f32::from(label.is_some()), label, rank, ..Insect::default() }
}

/// A card's insects in the order of their coming, each in a place of its own.
fn card(label: &str, seed: u64) -> Vec<Insect> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut cells = Vec::from_iter(0..25 * 18);
    cells.shuffle(&mut random);
    let shifted = |cell| {
        let own = insect(label, if label.is_empty() { Rank::Unknown } else { Rank::Class }, cell);
        let Rect { left, top, .. } = own.rect.unwrap();
        let [left, top] = [left, top].map(|own| own + random.random_range(0.0..7.0));
        Insect { rect: Some(Rect::at(left, top, 5.0, 5.0)), ..own }
    };
    cells.into_iter().map(shifted).collect()
}

#[test]
fn a_season_of_true_boxes_is_counted_exactly_in_whatever_order_it_comes() {
    let (mut random, mut photos, mut expected) =
        (ChaCha8Rng::seed_from_u64(0), Vec::new(), Vec::new());
    let (mut on_card, mut seen) = (6, 0);
    for day in 1..=30 {
        if day % 10 == 0 {
            (on_card, seen) = (3, 0);
        }
        on_card += random.random_range(0..6);
        match day {
            5 | 6 | 17 => {}
            8 | 23 => photos.push((day, None)),
            _ => {
                photos.push((day, Some(card(PEST, day as u64 / 10)[..on_card].to_vec())));
                expected.push(if day == 1 { 0 } else { (on_card - seen) as u32 });
                seen = on_card;
            }
        }
    }
    for is_shuffled in [false, true] {
        let mut book = Book::new();
        if is_shuffled {
            photos.shuffle(&mut random);
        }
        for (day, insects) in &photos {
            book.add("trap", *day, insects.as_deref());
            book.survey.refresh().unwrap();
        }
        let days = book.counts(None).days;
        let counted = days.iter().filter(|day| day.status != Status::Gap);
        let catch = counted.map(|day| day.taxa.first().map_or(0, |own| own.insects[0]));
        assert_eq!(Vec::from_iter(catch), expected);
        let odd = days.iter().filter(|day| day.status != Status::Counted);
        let (gap, changed) = (Status::Gap, Status::CardChanged);
        assert_eq!(
            Vec::from_iter(odd.map(|day| (day.date.day(), day.status))),
            [
                (1, Status::Baseline),
                (5, gap),
                (8, gap),
                (10, changed),
                (17, gap),
                (20, changed),
                (23, gap),
                (30, changed)
            ]
        );
        assert!(days.iter().any(|day| day.date.day() == 7 && day.days == 3));
    }
}

#[test]
fn unknowns_gaps_and_card_changes_never_read_as_under_and_a_correction_follows_its_insect() {
    let (mut book, unknown, rule) =
        (Book::new(), card("", 1), || json!({"pest": PEST, "count": 8, "days": 2}));
    book.add("trap", 1, Some(&unknown[..5]));
    book.add("trap", 2, Some(&unknown[..6]));
    assert_eq!(book.answer(rule()), Answer::NeedsReview);
    book.add("trap", 3, Some(&unknown[..7]));
    assert_eq!(book.answer(rule()), Answer::Under);
    book.add("trap", 4, Some(&unknown[..15]));
    assert_eq!(book.answer(rule()), Answer::NeedsReview);

    // The last eight sightings of the fifth photo are of the insects that came on the fourth day.
    book.add("trap", 5, Some(&unknown[..15]));
    book.survey.name(&Vec::from_iter(41..=48), "hyphantria CUNEA").unwrap();
    assert_eq!(book.counts(None).days[3].taxa[0].insects, [8, 8]);
    assert_eq!(book.answer(rule()), Answer::Over);
    book.add("trap", 7, Some(&unknown[..15]));
    assert_eq!(book.answer(rule()), Answer::Under);
    book.add("trap", 8, None);
    assert_eq!(book.answer(rule()), Answer::NeedsReview);
    book.add("trap", 9, Some(&card("", 2)[..1]));
    assert_eq!(book.answer(rule()), Answer::NeedsReview);
}

#[test]
fn a_catch_over_a_long_gap_is_over_only_if_some_days_must_have_been() {
    for (catch, answer) in [(7, Answer::Under), (21, Answer::NeedsReview), (22, Answer::Over)] {
        let (mut book, insects) = (Book::new(), card(PEST, 1));
        book.add("trap", 1, Some(&insects[..9]));
        book.add("trap", 7, Some(&insects[..9 + catch]));
        assert_eq!(book.answer(json!({"pest": PEST, "count": 8, "days": 2})), answer, "{catch}");
    }
}

#[test]
fn a_field_gives_a_range_from_the_named_to_those_that_could_be() {
    let mut book = Book::new();
    let [pest, moth, beetle, helper, unknown] = [
        (PEST, Rank::Class),
        ("Lepidoptera", Rank::Order),
        ("Coleoptera", Rank::Order),
        ("ladybird", Rank::Class),
        ("", Rank::Unknown),
    ]
    .map(|(label, rank)| insect(label, rank, 0));
    for insects in [
        Some(&[pest.clone(), pest, unknown][..]),
        Some(&[moth]),
        Some(&[beetle, helper]),
        Some(&[]),
        None,
    ] {
        book.add("field", 1, insects);
    }
    let day = book.counts(None).days.remove(0);
    assert_eq!((day.photos, day.unknown, day.beneficials[0].insects), (4, 1, [1, 3]));
    assert_eq!(
        (day.taxa[0].insects, day.taxa[0].rate, day.taxa[0].infested),
        ([2, 4], Some([0.5, 1.0]), Some([0.25, 0.5]))
    );
    let moths = day.taxa.iter().find(|own| own.label == "Lepidoptera").unwrap();
    assert_eq!(moths.insects[0], 1);
    assert!(moths.insects[1] >= 2, "the unknown one could be a moth too");
    for (percent, answer) in [(25, Answer::Over), (50, Answer::NeedsReview), (51, Answer::Under)] {
        assert_eq!(book.answer(json!({"pest": PEST, "percent_infested": percent})), answer);
    }
    assert_eq!(book.answer(json!({"pest": "Lepidoptera", "per_photo": 0.75})), Answer::Over);
    book.add("field", 0, Some(&[]));
    assert_eq!(book.answer(json!({"pest": PEST, "percent_infested": 51})), Answer::NeedsReview);
}

#[test]
fn the_names_of_a_model_that_lacked_the_pest_could_all_be_it() {
    let mut book = Book::new();
    book.add("field", 1, Some(&[insect(PEST, Rank::Class, 0)]));
    let mut model = Model::starter().unwrap();
    model.classes[0] = instar_core::Class::new("newcomer", 5);
    book.survey.adopt(&model, "taught").unwrap();
    assert_eq!(book.answer(json!({"pest": "newcomer", "per_photo": 1})), Answer::NeedsReview);
}

#[test]
fn a_training_set_leaves_out_what_the_model_took_for_debris() {
    let mut book = Book::new();
    let labels = [PEST, NOT_AN_INSECT, PEST].into_iter().zip(0..);
    book.add(
        "field",
        1,
        Some(&Vec::from_iter(labels.map(|(own, at)| insect(own, Rank::Class, at)))),
    );
    book.survey.name(&[1], "midge").unwrap();
    let out = book.folder.path().join("set");
    book.survey.write_training_set(&out).unwrap();
    let set: serde_json::Value =
        serde_json::from_slice(&std::fs::read(out.join("labels.json")).unwrap()).unwrap();
    assert_eq!(
        set["categories"],
        json!([{"id": 1, "name": "midge"}, {"id": 2, "name": "unnamed"}])
    );
    assert_eq!(set["annotations"].as_array().unwrap().len(), 2);
}
