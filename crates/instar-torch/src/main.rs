//! The `instar-torch` program: instar's commands, with libtorch plugged in.

fn main() -> std::process::ExitCode {
    instar_cli::run(&std::env::args_os().collect::<Vec<_>>(), Some(&instar_torch::Torch)).into()
}
