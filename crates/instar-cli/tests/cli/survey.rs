//! `identify --into`, `counts` and `export`.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::{Desk, sample};

fn farm() -> Desk {
    let desk = Desk::new();
    desk.write("farm/north/IMG_20260714_0912.jpg", sample("bee.jpg"));
    desk.write("farm/north/2026-07-15/1.jpg", sample("ladybird.jpg"));
    desk.write("farm/south/1.png", sample("grasshopper.png"));
    desk
}

#[test]
fn photos_are_added_once_with_their_sites_and_a_missing_time_is_reported() {
    let desk = farm();
    desk.write("farm/south/torn.jpg", &sample("bee.jpg")[..9000]);
    let ran = desk.run("identify farm --into survey --format jsonl").exits(3);
    let ran = ran.says("added 3 photos to north, south");
    assert_eq!(ran.says("1.png: neither it nor its name has a time").records().len(), 4);
    std::fs::rename(desk.path("farm/south/torn.jpg"), desk.path("torn")).unwrap();
    desk.write("farm/north/renamed.jpg", sample("bee.jpg"));
    assert_eq!(desk.run("identify farm --into survey").exits(0).says("already held 4").out, "");

    let sites = &desk.run("counts survey --format json").exits(0).says("south: not counted").json()
        ["sites"];
    let days = sites[0]["days"]
        .as_array()
        .unwrap()
        .iter()
        .map(|day| json!([day["date"], day["beneficials"][0]["label"]]));
    assert_eq!(
        Vec::from_iter(days),
        [json!(["2026-07-14", "bee"]), json!(["2026-07-15", "ladybird"])]
    );
    desk.run("identify farm/south --into survey --time 2026-07-16").exits(0);
    for other in ["--time 2026-07-17", "--site east"] {
        desk.run(&format!("identify farm/south --into survey {other}"))
            .exits(0)
            .says("that the survey had: 1 photo");
    }
    let table = desk.run("counts survey --site South --format csv").exits(0).out;
    assert!(table.contains("south,2026-07-16,counted,1,1,taxa,grasshopper,class,1,1,"), "{table}");

    desk.run("export survey --format camtrap-dp --out package").exits(1).says("--utc-offset");
    desk.run("export survey --format camtrap-dp --out package --utc-offset -05:00")
        .exits(1)
        .says("north has no position");
    desk.run("export survey --format csv --out survey --overwrite")
        .exits(1)
        .says("this command reads");
    assert!(!desk.path("package").exists());

    desk.run("identify farm --into survey --position 1,2").exits(0);
    desk.run("export survey --format camtrap-dp --out package --utc-offset Z").exits(0);
    let [media, observations] = ["media", "observations"]
        .map(|name| String::from_utf8(desk.read(&format!("package/{name}.csv"))).unwrap());
    assert!(media.contains("2026-07-15T12:00:00Z") && media.contains("is not known"), "{media}");
    assert_eq!(observations.matches(",animal,").count(), 3);
    desk.run("export survey --out insects.CSV").exits(0);
    desk.run("export survey --out insects").exits(1).says("add --format");
}

#[test]
fn rules_are_read_as_saved_and_one_that_cannot_be_answered_is_an_error() {
    let desk = farm();
    desk.run("identify farm --into survey --site orchard --time 2026-07-14").exits(0);
    let counts = |rules: &str| {
        desk.write("rules.toml", rules);
        desk.run("counts survey --rules rules.toml")
    };
    let ran =
        counts("\u{feff}[[rule]]\r\npest = 'Orthoptera'\r\npercent_infested = 30\r\n").exits(0);
    assert!(ran.out.contains("Orthoptera in 30% of photos in a day  OVER"), "{}", ran.out);
    for (rule, cause) in [
        ("pest = 'codling moth'\nper_photo = 1", "no class, taxon or crop called"),
        ("pest = 'bee'\ncount = 8", "is for a trap"),
        ("pest = 'bee'\nper_photo = 1\nsites = ['orchid']", "it has:\n    orchard"),
        ("pest = 'bee'\nper_photo = 1\nday = 2", "unknown field"),
        ("pest = 'bee'\npercent_infested = 0.2", "not 0.2"),
    ] {
        counts(&format!("[[rule]]\n{rule}")).exits(1).says(cause);
    }
}

#[test]
fn what_is_not_a_survey_is_refused_and_left_alone() {
    let desk = farm();
    desk.write("notes", "These are my notes, and there are enough of them to pass for a header.");
    desk.run("identify farm --into notes").exits(1).says("cannot open the survey notes");
    assert!(desk.read("notes").starts_with(b"These"));
    desk.run("counts gone").exits(1).says("there is no survey");
    desk.run("identify farm --into survey --detector none").exits(1).says("no detector");
    let mut newer = desk.read("survey");
    newer[63] = 9;
    desk.write("newer", newer);
    desk.run("counts newer").exits(1).says("upgrade instar");
}

#[test]
fn a_watched_folder_takes_a_photo_once_it_is_whole() {
    let desk = Desk::new();
    desk.write("trap/2026-07-14.jpg", &sample("bee.jpg")[..9000]);
    let mut child =
        desk.command("identify trap --into survey --trap --watch --format jsonl").spawn().unwrap();
    let mut rows = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let failed = rows.next().unwrap();
    desk.write("trap/2026-07-14.jpg", sample("bee.jpg"));
    let added = rows.next().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(failed.contains("failed") && added.contains("bee"), "{failed} {added}");

    desk.write("trap/2026-07-15.jpg", sample("ladybird.jpg"));
    desk.run("identify trap --into survey").exits(0);
    let status = |flags: &str| {
        desk.run(&format!("counts survey --format json{flags}")).exits(0).json()["sites"][0]["days"]
            [1]["status"]
            .clone()
    };
    assert_eq!(
        [status(" --new-card 2026-07-15.jpg"), status(" --same-card trap/2026-07-15.jpg")],
        ["card_changed", "counted"]
    );
}

#[test]
fn shards_share_the_photos_out() {
    let desk = farm();
    let counts = ["0/2", "1/2", "3/4"].map(|own| {
        desk.run(&format!("identify farm --shard {own} --format jsonl")).exits(0).records().len()
    });
    assert_eq!(counts, [2, 1, 0]);
    desk.run("identify farm --shard 2/2").exits(2).says("counted from 0");
}

#[test]
fn a_closed_pipe_stops_no_photo_from_being_added_or_drawn() {
    let desk = farm();
    for line in ["identify farm --into survey", "identify farm --draw drawn"] {
        let mut child = desk.command(line).spawn().unwrap();
        drop(child.stdout.take());
        assert!(child.wait_with_output().unwrap().status.success());
    }
    desk.run("identify farm --into survey").exits(0).says("already held 3");
    assert_eq!(instar_data::find_photos(&desk.path("drawn")).count(), 3);
}

#[test]
fn the_folder_above_is_a_site_under_its_own_name() {
    let desk = farm();
    desk.run("identify farm/north/2026-07-15/../IMG_20260714_0912.jpg --into survey").exits(0);
    desk.run("counts survey --site north").exits(0);
}
