//! Progress, warnings and errors on standard error.

use std::{
    fmt,
    io::{self, Write},
    sync::Mutex,
    time::{Duration, Instant},
};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use instar_core::{Progress, Unit};

/// Where no bar can be drawn, as in a log file, a line is written this often.
const LINE_EVERY: Duration = Duration::from_secs(15);

/// Shows progress as a bar on a terminal, and as occasional lines elsewhere.
#[derive(Default)]
pub struct Terminal(Mutex<Option<Stage>>);

struct Stage {
    bar: ProgressBar,
    /// By an earlier run.
    done: u64,
    last_line: Instant,
}

impl Terminal {
    fn with_stage<T>(&self, act: impl FnOnce(&mut Option<Stage>) -> T) -> T {
        act(&mut self.0.lock().expect("nothing panics while holding the lock"))
    }
}

impl Progress for Terminal {
    fn note(&self, message: &str) {
        self.with_stage(|stage| match stage {
            Some(stage) => stage.bar.suspend(|| say(message)),
            None => say(message),
        });
    }

    fn warn(&self, message: &str) {
        self.note(&format!("warning: {message}"));
    }

    fn begin(&self, stage: &str, unit: Unit, done: u64, total: u64) {
        let count = match unit {
            Unit::Photos => "{human_pos}/{human_len} photos",
            Unit::Bytes => "{decimal_bytes}/{decimal_total_bytes}",
            Unit::Steps => "{percent}%",
        };
        let style =
            ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {count}, {{left}} left"));
        let left = move |bar: &ProgressState, out: &mut dyn fmt::Write| {
            let _ = write!(out, "{:#}", time_left(bar.elapsed(), done, bar.pos(), total));
        };
        let bar = ProgressBar::new(total)
            .with_style(style.expect("the template is well formed").with_key("left", left))
            .with_message(stage.to_owned())
            .with_position(done)
            .with_finish(ProgressFinish::AndClear);
        if bar.is_hidden() && unit == Unit::Bytes {
            say(&format!("{stage} ({})", indicatif::DecimalBytes(total)));
        }
        self.with_stage(|stage| *stage = Some(Stage { bar, done, last_line: Instant::now() }));
    }

    fn advance(&self, units: u64) {
        self.with_stage(|stage| {
            let Some(Stage { bar, done, last_line }) = stage else { return };
            bar.inc(units);
            if bar.is_hidden() && last_line.elapsed() > LINE_EVERY {
                *last_line = Instant::now();
                let (position, total) = (bar.position(), bar.length().unwrap_or(0).max(1));
                let left = time_left(bar.elapsed(), *done, position, total);
                say(&format!("{}: {}%, {left} left", bar.message(), 100 * position / total));
            }
        });
    }

    fn end(&self) {
        self.with_stage(Option::take);
    }
}

/// At the mean pace so far. The latest pace would swing wildly, since training pauses to validate.
fn time_left(elapsed: Duration, start: u64, position: u64, total: u64) -> HumanDuration {
    let ahead =
        total.saturating_sub(position) as f64 / position.saturating_sub(start).max(1) as f64;
    HumanDuration(Duration::try_from_secs_f64(elapsed.as_secs_f64() * ahead).unwrap_or_default())
}

/// What failed, then each cause on a line of its own.
pub fn show_error(error: &anyhow::Error) {
    let causes: Vec<String> = error.chain().map(|cause| cause.to_string()).collect();
    say(&format!("error: {}", causes.join("\n").replace('\n', "\n  ")));
}

/// Text from users' files, with whatever could steer a terminal spelled out.
pub fn printable(text: &str) -> String {
    let spell =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}

fn say(message: &str) {
    let lines: Vec<String> = message.lines().map(printable).collect();
    // With standard error closed there is nobody to tell, and the work should go on.
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}
