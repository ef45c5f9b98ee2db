//! instar's commands. Results go to standard output, and everything else to standard error.

mod common;
mod evaluate;
mod identify;
mod info;
mod table;
mod teach;
mod terminal;

use std::{ffi::OsString, io, process::ExitCode};

use clap::{Parser, Subcommand};
use common::{Finish, Machine};
pub use terminal::Terminal;

/// Names crop pests in photos, offline, and learns new ones from a few examples.
#[derive(Parser)]
#[command(name = "instar", version, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    machine: Machine,
}

#[derive(Subcommand)]
enum Command {
    Identify(identify::Identify),
    Teach(teach::Teach),
    Evaluate(evaluate::Evaluate),
    Info(info::Info),
}

const EXIT_STATUS: &str = "Exit status: 0 all done, 1 nothing could be done, 2 wrong usage, 3 done but some files failed.";

/// Runs a command line whose first item is the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let Arguments { command, machine } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    let outcome = match command {
        Command::Identify(command) => command.run(&machine),
        Command::Teach(command) => command.run(&machine),
        Command::Evaluate(command) => command.run(&machine),
        Command::Info(command) => command.run(),
    };
    match outcome {
        Ok(Finish::AllDone) => ExitCode::SUCCESS,
        Ok(Finish::SomeFailed) => ExitCode::from(3),
        // As in `instar identify . | head`: the reader has all that it wants.
        Err(error) if is_closed_output(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::show_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// A download can break its pipe too, but that error comes wrapped in what was being done.
fn is_closed_output(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|error| error.downcast_ref::<io::Error>());
    outermost.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
