//! instar's commands. Results go to standard output, and everything else to standard error.

mod answering;
mod audit;
mod counts;
pub mod embedding;
mod ensemble;
mod evaluate;
mod explain;
mod export;
mod html;
mod identify;
mod info;
mod learning;
mod libtorch;
mod machine;
mod making;
mod paths;
mod plots;
mod report;
mod reproduce;
mod serve;
mod surveying;
mod table;
mod teach;
mod terminal;
mod train;
mod trainer;

use std::{
    ffi::OsString,
    io::{self, Write},
};

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use instar_core::{files::beside_the_program, hub::BUNDLED};
pub use libtorch::{Device, Libtorch};
use machine::Machine;
use report::Finish;
pub use terminal::Terminal;

/// Finds, names and counts crop pests in photos, offline, and learns new ones from a few examples.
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
    Serve(serve::Serve),
    Counts(counts::Counts),
    Teach(teach::Teach),
    Train(train::Train),
    Ensemble(ensemble::Ensemble),
    Distill(train::Distill),
    Evaluate(evaluate::Evaluate),
    Audit(audit::Audit),
    Explain(explain::Explain),
    Reproduce(reproduce::Reproduce),
    Export(export::Export),
    Info(info::Info),
    InstallTrainer(trainer::InstallTrainer),
    /// Print what a shell needs to complete these commands
    Completions {
        shell: Shell,
    },
}

const EXIT_STATUS: &str = "Exit status: 0 all done, 1 nothing could be done, 2 wrong usage, 3 done but some files failed.";

/// Runs a command line whose first item is the program's name, and returns its exit status. Without
/// `libtorch`, a command that needs it is handed, unchanged, to the program that has it.
pub fn run(arguments: &[OsString], libtorch: Option<&'static dyn Libtorch>) -> u8 {
    // A double click gives no arguments, and is how the program in an archive is started.
    if arguments.len() == 1 && beside_the_program(BUNDLED).is_some() {
        let serve = ["instar", "serve", "--open"].map(OsString::from);
        return if serve::reopen() { 0 } else { run(&serve, libtorch) };
    }
    let Arguments { command, mut machine } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    machine.libtorch = libtorch;
    let outcome = match (command, libtorch) {
        (Command::Info(command), _) => command.run(),
        (Command::InstallTrainer(command), _) => command.run(),
        (Command::Counts(command), _) => command.run(),
        (Command::Completions { shell }, _) => completions(shell),
        (Command::Train(command), Some(libtorch)) => command.run(&machine, libtorch),
        (Command::Explain(command), Some(libtorch)) => command.run(&machine, libtorch),
        (Command::Distill(command), Some(libtorch)) => command.run(&machine, libtorch),
        (Command::Reproduce(command), Some(libtorch)) => command.run(&machine, libtorch),
        (
            Command::Train(_) | Command::Explain(_) | Command::Distill(_) | Command::Reproduce(_),
            None,
        ) => Err(trainer::hand_over(arguments)),
        (_, None) if machine.gpu().is_some() => Err(trainer::hand_over(arguments)),
        (Command::Identify(command), _) => command.run(&machine),
        (Command::Teach(command), _) => command.run(&machine),
        (Command::Evaluate(command), _) => command.run(&machine),
        (Command::Ensemble(command), _) => command.run(&machine),
        (Command::Export(command), _) => command.run(&machine),
        (Command::Serve(command), _) => command.run(&machine),
        (Command::Audit(command), _) => command.run(&machine),
    };
    match outcome {
        Ok(Finish::AllDone) => 0,
        Ok(Finish::SomeFailed) => 3,
        // As in `instar identify . | head`: the reader has all that it wants.
        Err(error) if is_closed_output(&error) => 0,
        Err(error) => {
            terminal::show_error(&error);
            1
        }
    }
}

fn completions(shell: Shell) -> anyhow::Result<Finish> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "instar", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Finish::AllDone)
}

/// A download can break its pipe too, but that error comes wrapped in what was being done.
/// For a command that has work to finish even once nobody reads its output.
fn unless_unread(printed: anyhow::Result<()>) -> anyhow::Result<()> {
    printed.or_else(|error| if is_closed_output(&error) { Ok(()) } else { Err(error) })
}

fn is_closed_output(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|error| error.downcast_ref::<io::Error>());
    outermost.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
