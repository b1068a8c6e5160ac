//! The `bptl` program, for tests that start and kill real worker processes.

fn main() -> std::process::ExitCode {
    bptl_cli::Program::new().run()
}
