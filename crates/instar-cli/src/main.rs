//! The `instar` program.

fn main() -> std::process::ExitCode {
    instar_cli::run(&std::env::args_os().collect::<Vec<_>>(), None).into()
}
