//! The `bptl` program.

fn main() -> std::process::ExitCode {
    bptl_cli::Program::new().run()
}
