//! What goes wrong around the program: each case gets a message, loses nothing and never panics.

use std::{os::unix::fs::symlink, process::Command};

use crate::support::{Desk, Ran, finish, split_set};

const TEACH: &str = "teach set --backbone resnet18 --size 64 --detector none";

/// Runs a line of the shell, in which `instar` is the program.
fn in_shell(desk: &Desk, line: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("instar() {{ \"$0\" \"$@\"; }}; {line}")).arg(crate::PROGRAM);
    let [stdin, stdout, stderr] = [(); 3].map(|()| std::process::Stdio::piped());
    finish(shell.current_dir(desk.path("")).stdin(stdin).stdout(stdout).stderr(stderr), b"")
}

/// No file can grow past 512 bytes, and a write then fails as on a full disk.
fn on_a_full_disk(desk: &Desk, line: &str) -> Ran {
    in_shell(desk, &format!("trap '' XFSZ; ulimit -f 1; instar {line}"))
}

fn names_in(desk: &Desk) -> Vec<String> {
    let names = desk
        .path("")
        .read_dir()
        .unwrap()
        .map(|own| own.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names);
    names.sort();
    names
}

#[test]
fn a_full_disk_leaves_the_old_model_and_no_half_of_a_new_one() {
    let desk = split_set();
    desk.write("model", "precious");
    on_a_full_disk(&desk, &format!("{TEACH} --out model --overwrite"))
        .exits(1)
        .says("cannot write model");
    assert_eq!(desk.read("model"), b"precious");
    assert_eq!(names_in(&desk), ["model", "set"]);
}

#[test]
fn results_and_surveys_go_on_once_there_is_room_again() {
    let desk = Desk::with_samples();
    on_a_full_disk(&desk, "identify photos --out out.csv").exits(1).says("out.csv");
    assert!(!desk.path("out.csv").exists());
    desk.run("identify photos --out out.csv").exits(0);
    assert_eq!(desk.read("out.csv"), desk.run("identify photos --format csv").out.as_bytes());

    let into = "--into survey --time 2026-07-14";
    desk.run(&format!("identify photos/bee.jpg {into}")).exits(0);
    let counts = desk.run("counts survey").exits(0).out;
    on_a_full_disk(&desk, &format!("identify photos {into}"))
        .exits(1)
        .says("cannot add photos/grasshopper.png");
    assert_eq!(desk.run("counts survey").exits(0).out, counts);
    desk.run(&format!("identify photos {into}")).exits(0).says("added 2 photos");
}

#[test]
#[cfg(target_os = "linux")]
fn an_output_that_takes_nothing_is_an_error() {
    let desk = split_set();
    in_shell(&desk, "instar info > /dev/full").exits(1).says("No space left");
    // Not even root can write there.
    desk.run(&format!("{TEACH} --out /sys/model")).exits(1).says("cannot write /sys/model");
    desk.run("identify set --into /sys/survey").exits(1).says("cannot open the survey /sys/survey");
    desk.run(&format!("{TEACH} --out model --engine rten --cache /sys/cache"))
        .exits(0)
        .says("not cached");
}

#[test]
fn two_programs_share_a_cache_and_a_survey() {
    let desk = split_set();
    let teach = format!("instar {TEACH} --engine rten --cache cache --out");
    in_shell(&desk, &format!("{teach} a & {teach} b && wait $! && {teach} c")).exits(0);
    let checksum = |name| instar_core::Model::load(&desk.path(name)).unwrap().checksum().unwrap();
    assert_eq!([checksum("a"), checksum("b")], [checksum("c"), checksum("c")]);

    let add =
        "instar identify set/test --into survey --site north --time 2026-07-14 --format jsonl";
    let rows = in_shell(&desk, &format!("{add} & {add} && wait $!")).exits(0).records();
    assert_eq!(rows.len(), 12);
    desk.run(&add["instar ".len()..]).exits(0).says("already held 12");
}

#[test]
fn a_link_that_loops_is_named_and_the_rest_go_on() {
    let desk = Desk::with_samples();
    symlink(desk.path("photos"), desk.path("photos/again")).unwrap();
    symlink("self.jpg", desk.path("photos/self.jpg")).unwrap();
    let ran =
        desk.run("identify photos --format jsonl").exits(3).says("leads back").says("self.jpg");
    assert_eq!(ran.records().iter().filter(|record| record["status"] == "ok").count(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn what_is_past_a_limit_is_refused_in_little_memory() {
    let desk = split_set();
    let mut jpeg = crate::support::sample("ladybird.jpg");
    let frames =
        jpeg.windows(5).enumerate().filter(|(_, own)| matches!(own, [0xff, 0xc0 | 0xc2, 0, 17, 8]));
    let frame = frames.map(|(place, _)| place).next_back().unwrap();
    jpeg[frame + 5..frame + 9].fill(0xfe);
    desk.write("vast.jpg", &jpeg);
    desk.write("long.jpg", &jpeg);
    std::fs::File::options()
        .write(true)
        .open(desk.path("long.jpg"))
        .unwrap()
        .set_len(3_000_000_000)
        .unwrap();
    let capped = |line| {
        in_shell(&desk, &format!("ulimit -d 1500000; ulimit -t 120; instar {line} --threads 2"))
    };
    capped("identify vast.jpg long.jpg").exits(1).says("limit is 256").says("limit of 2 GB");
    capped("info long.jpg").exits(1).says("not a model file");
    capped("teach set --backbone resnet18 --size 100000 --out model")
        .exits(1)
        .says("to 1024 pixels");
}
