//! No-op tasks from a backlog, 100 at a time: `bptl worker` beside Camunda's JavaScript client.
//!
//! Both take turns on one stand-in for Camunda 7's external-task API. CPU is that of all the
//! process's threads, from its first fetch to its last completion; memory is its peak resident size.

use std::{
    fs,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{Json, Router, extract::State, http::StatusCode, routing::post, serve::ListenerExt};
use serde_json::{Value, json};

const ROUNDS: usize = 5;

#[derive(Default)]
struct Backlog {
    size: usize,
    handed_out: usize,
    completed: usize,
    process: u32,
    /// The time and the worker's CPU time, at the first fetch and at the last completion.
    marks: Vec<(Instant, Duration)>,
}

type Shared = Arc<Mutex<Backlog>>;

fn cpu_time(process: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{process}/task")).expect("Linux").flatten();
    let nanoseconds = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<u64>()
            .ok()
    };
    Duration::from_nanos(threads.filter_map(nanoseconds).sum())
}

fn peak_megabytes(process: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).expect("Linux");
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    });
    kilobytes.expect("a peak size") * 1024.0 / 1e6
}

/// Both workers get the four variables, although `bptl` does not ask for them.
fn task(number: usize) -> String {
    let id = format!("0b7a3c52-9f1e-11ef-8a54-{number:012x}");
    let variables = ["a", "b", "c", "d"]
        .map(|name| {
            format!(r#""{name}":{{"type":"String","value":"a short text","valueInfo":{{}}}}"#)
        })
        .join(",");
    format!(
        r#"{{"id":"{id}","topicName":"noop","workerId":"w","activityId":"step","activityInstanceId":"step:{id}","executionId":"{id}","processInstanceId":"{id}","processDefinitionId":"p:1:{id}","processDefinitionKey":"p","processDefinitionVersionTag":null,"businessKey":null,"tenantId":null,"retries":null,"errorMessage":null,"errorDetails":null,"priority":0,"suspended":false,"createTime":"2027-01-02T09:00:00.000+0000","lockExpirationTime":"2027-01-02T09:01:00.000+0000","extensionProperties":{{}},"variables":{{{variables}}}}}"#
    )
}

async fn fetch(
    State(backlog): State<Shared>,
    Json(request): Json<Value>,
) -> ([(&'static str, &'static str); 1], String) {
    let numbers = {
        let mut backlog = backlog.lock().unwrap();
        if backlog.marks.is_empty() {
            let mark = (Instant::now(), cpu_time(backlog.process));
            backlog.marks.push(mark);
        }
        let first = backlog.handed_out;
        backlog.handed_out =
            backlog.size.min(first + request["maxTasks"].as_u64().unwrap() as usize);
        first..backlog.handed_out
    };
    if numbers.is_empty() {
        tokio::time::sleep(Duration::from_millis(
            request["asyncResponseTimeout"].as_u64().unwrap_or_default(),
        ))
        .await;
    }
    (
        [("content-type", "application/json")],
        format!("[{}]", numbers.map(task).collect::<Vec<_>>().join(",")),
    )
}

async fn complete(State(backlog): State<Shared>, Json(_): Json<Value>) -> StatusCode {
    let mut backlog = backlog.lock().unwrap();
    backlog.completed += 1;
    if backlog.completed == backlog.size {
        let mark = (Instant::now(), cpu_time(backlog.process));
        backlog.marks.push(mark);
    }
    StatusCode::NO_CONTENT
}

/// Microseconds of CPU a task, megabytes, and tasks a second.
///
/// Each round has a server of its own, so that the last fetch of a killed worker takes no tasks.
async fn measure(size: usize, command_for: impl Fn(&str) -> Command) -> [f64; 3] {
    let backlog = Shared::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut command = command_for(&format!("http://{}", listener.local_addr().unwrap()));
    let routes = Router::new()
        .route("/external-task/fetchAndLock", post(fetch))
        .route("/external-task/{id}/complete", post(complete));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, routes.with_state(backlog.clone())).into_future());

    let mut worker =
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the worker starts");
    *backlog.lock().unwrap() = Backlog { size, process: worker.id(), ..Backlog::default() };
    while backlog.lock().unwrap().marks.len() < 2 {
        assert!(worker.try_wait().unwrap().is_none(), "{command:?} has ended");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let megabytes = peak_megabytes(worker.id());
    worker.kill().and(worker.wait()).expect("the worker ends");
    let [(began, cpu_before), (ended, cpu_after)] = backlog.lock().unwrap().marks[..] else {
        unreachable!()
    };
    [
        (cpu_after - cpu_before).as_secs_f64() * 1e6 / size as f64,
        megabytes,
        size as f64 / (ended - began).as_secs_f64(),
    ]
}

/// The median, and the range in words.
fn summary(rounds: &[[f64; 3]], column: usize) -> (f64, String) {
    let mut values: Vec<_> = rounds.iter().map(|round| round[column]).collect();
    values.sort_by(f64::total_cmp);
    let median = values[values.len() / 2];
    (median, format!("{median:.1} ({:.1} to {:.1})", values[0], values[values.len() - 1]))
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    let size = arguments.get(3).map_or(10_000, |size| size.parse().expect("a number of tasks"));
    let config = tempfile::NamedTempFile::new().unwrap();
    let bptl = |url: &str| {
        let settings = format!(
            "topics.noop.unit = 'core.noop'\nengines.main = {{ type = 'camunda7', url = {}, concurrency = 100 }}",
            json!(url)
        );
        fs::write(&config, settings).unwrap();
        let mut command = Command::new(&arguments[1]);
        command.args(["worker", "--config"]).arg(config.path());
        command
    };
    let javascript = |url: &str| {
        let mut command = Command::new("node");
        command.args([&arguments[2], url]);
        command
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(measure(size, bptl).await);
        theirs.push(measure(size, javascript).await);
    }
    println!(
        "{size} tasks; the median of {ROUNDS} rounds, with the range\n\n| Worker | CPU a task, µs | Memory, MB | Tasks a second |\n|---|---|---|---|"
    );
    for (name, rounds) in [("`bptl worker`", &ours), ("JavaScript client", &theirs)] {
        println!("| {name} | {} |", [0, 1, 2].map(|column| summary(rounds, column).1).join(" | "));
    }
    println!(
        "\nThe JavaScript client uses {:.1} times the CPU.",
        summary(&theirs, 0).0 / summary(&ours, 0).0
    );
}
