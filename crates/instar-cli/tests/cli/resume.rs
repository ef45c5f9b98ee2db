use std::{fs, thread, time::Duration};

use crate::support::{Desk, pattern};

const RUN: &str = "identify many --out out.csv --threads 1";

/// A desk on which [`RUN`] was killed part of the way through, in the middle of a line.
fn interrupted() -> Desk {
    let desk = Desk::new();
    desk.write("many/0-empty.jpg", "");
    (1..30).for_each(|number| desk.save(&format!("many/{number}.png"), pattern("dots", number)));
    let mut child = desk.command(RUN).spawn().unwrap();
    let lines =
        || fs::read_to_string(desk.path("out.csv.partial")).map_or(0, |text| text.lines().count());
    while lines() < 6 {
        assert!(child.try_wait().unwrap().is_none(), "the run ended by itself");
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!desk.path("out.csv").exists());
    let journal = desk.read("out.csv.partial");
    desk.write("out.csv.partial", &journal[..journal.len() - 20]);
    desk
}

#[test]
fn a_killed_run_goes_on_and_ends_as_one_left_alone() {
    let desk = interrupted();
    desk.run("identify many --out out.csv").exits(3).says("going on after");
    let whole = desk.run("identify many --format csv").exits(3).out;
    assert_eq!(String::from_utf8(desk.read("out.csv")).unwrap(), whole);
    assert!(!desk.path("out.csv.partial").exists());
}

#[test]
fn another_job_neither_goes_on_with_it_nor_destroys_it() {
    let desk = interrupted();
    let journal = desk.read("out.csv.partial");
    desk.run(&format!("{RUN} --engine rten")).exits(1).says("other settings");
    desk.save("many/7.png", pattern("rings", 7));
    desk.run(RUN).exits(1).says("files that have changed");
    assert_eq!(desk.read("out.csv.partial"), journal);
    desk.run("identify many/7.png --out out.csv --overwrite").exits(0);
    assert_eq!(desk.read("out.csv").split(|&byte| byte == b'\n').count(), 3);
}

#[test]
fn finished_results_are_replaced_only_when_asked() {
    let desk = Desk::with_samples();
    desk.write("out.jsonl", "precious");
    desk.run("identify photos --out out.jsonl").exits(1).says("--overwrite");
    assert_eq!(desk.read("out.jsonl"), b"precious");
    desk.run("identify photos --out out.jsonl --overwrite").exits(0);
    assert!(desk.read("out.jsonl").starts_with(b"{\"file\":"));
    desk.run("identify photos --out photos --overwrite").exits(1).says("not an ordinary file");
}

#[test]
fn a_slip_of_the_hand_costs_neither_results_nor_photos() {
    let desk = Desk::with_samples();
    desk.write("out.csv", "precious");
    desk.run("identify photso --out out.csv --overwrite").exits(1).says("no photo could be read");
    assert_eq!(desk.read("out.csv"), b"precious");
    assert!(!desk.path("out.csv.partial").exists());
    desk.run("identify photos/bee.jpg --out photos/bee.jpg --format csv --overwrite")
        .exits(1)
        .says("this command reads");
    desk.run("identify photos --out results.xlsx").exits(1).says("no .xlsx files");
    desk.run("identify photos --out nowhere/results.csv")
        .exits(1)
        .says("cannot write nowhere/results.csv");
}
