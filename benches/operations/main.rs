//! What the task log costs, and how fast its pages are.
//!
//! - `operations pages BPTL STORE_URL [TASKS]` fills an empty log, and times every page and filter.
//! - `operations log BPTL OPERATON_URL POSTGRES_URL [INSTANCES]` times a worker with and without its log.

mod log_cost;
mod pages;
mod sample;

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use bptl::Result;

/// A `bptl` process that ends when this is dropped.
struct Running(Child);

impl Running {
    /// Gives the first line of its output that has `greeting` in it.
    fn start(program: &str, arguments: &[&str], config: &Path, greeting: &str) -> (Self, String) {
        let (output, input) = std::io::pipe().unwrap();
        let mut command = Command::new(program);
        command
            .args(arguments)
            .arg(config)
            .stdin(Stdio::null())
            .stdout(input.try_clone().unwrap())
            .stderr(input);
        let running = Self(command.spawn().expect("bptl starts"));
        drop(command);
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        let line = lines
            .find(|line| line.contains(greeting) || line.starts_with("error"))
            .unwrap_or_default();
        assert!(line.contains(greeting), "{line}");
        std::thread::spawn(|| {
            lines.filter(|line| !line.contains(r#""INFO""#)).for_each(|line| eprintln!("{line}"))
        });
        (running, line)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let size =
        |given: &[&str], usual| given.first().map_or(usual, |size| size.parse().expect("a number"));
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["pages", program, store, ref tasks @ ..] => {
            pages::run(program, store, size(tasks, 1_000_000)).await
        }
        ["log", program, engine, postgres, ref instances @ ..] => {
            log_cost::run(program, engine, postgres, size(instances, 200)).await
        }
        _ => Err(bptl::Error::configuration("see the top of benches/operations/main.rs")),
    }
}
