//! Each address is asked of `bptl serve` over HTTP, signed in, and timed until its last byte.

use std::time::Instant;

use bptl::{
    AMSTERDAM, Result,
    http::{Request, Response},
    jiff::{SignedDuration, Timestamp},
    service::{Body, HttpTransport, Transport},
    store::{Span, Store, StoreConfig, TaskFilter, TaskLog},
};
use serde_json::{Value, json};

use crate::{Running, median, sample};

const ROUNDS: usize = 5;
const PASSWORD: &str = "only-for-a-benchmark";

async fn fill(log: &TaskLog, tasks: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    let moments: Vec<_> = sample::moments(tasks, &mut random).into_iter().zip(0..).collect();
    for batch in moments.chunks(5000) {
        let records: Vec<_> =
            batch.iter().map(|(at, number)| sample::record(*number, *at, &mut random)).collect();
        log.append(&records).await?;
    }
    Ok(())
}

/// The addresses, in groups.
fn addresses(task: i64) -> Vec<(&'static str, Vec<String>)> {
    let earlier = Timestamp::now() - SignedDuration::from_hours(20 * 24);
    let combine = |all: Vec<String>, choices: &[String]| {
        all.iter()
            .flat_map(|path| choices.iter().map(move |choice| format!("{path}&{choice}")))
            .collect()
    };
    let each = |name: &str, values: &[&str]| {
        Vec::from_iter(values.iter().map(|value| format!("{name}={value}")))
    };
    let topics = each("topic", &["", "set-status", "rare-7", "unknown"]);
    let outcomes = each("outcome", &["", "completed", "bpmn-error", "incident"]);
    let sources = each("source", &["", "engines.main", "engines.flowable"]);
    let day = format!("day={}", AMSTERDAM.to_datetime(earlier).date());
    let times = [
        "period=".into(),
        "period=24h".into(),
        "period=30d".into(),
        day,
        format!("after={}_0", earlier.as_millisecond()),
    ];
    let [zaak, process, id] = ["zaak", "process", "task"].map(|kind| sample::uuid(kind, 40));
    let searches = each(
        "search",
        &[&zaak, &process, &id, &sample::zaak_number(40), sample::LOOPING_PROCESS, "unknown"],
    );
    let list =
        |choices: &[&[String]]| choices.iter().copied().fold(vec!["tasks?".to_owned()], combine);
    vec![
        ("Overview", each("?period", &["24h", "7d", "30d"])),
        ("Tasks, filtered", list(&[&topics, &outcomes, &sources, &times])),
        ("Tasks, searched", list(&[&searches, &topics[..2], &outcomes[..2], &sources[..2]])),
        ("One task", vec![format!("tasks/{task:016x}")]),
        (
            "Topics, units, health",
            ["topics", "units", "units/reference?name=zaken.create-zaak", "health"]
                .map(String::from)
                .into(),
        ),
    ]
}

pub async fn run(program: &str, url: &str, tasks: usize) -> Result<()> {
    let log = TaskLog::open(&Default::default(), Some(&Store::open(&StoreConfig::new(url))?))?
        .expect("a log");
    if log.counts(Span::All).await?.is_empty() {
        fill(&log, tasks).await?;
    }
    let tasks: i64 = log.counts(Span::All).await?.iter().map(|count| count.tasks).sum();
    let task = log.tasks(&TaskFilter::default(), 1).await?[0].id;
    drop(log);

    let config = tempfile::NamedTempFile::new().unwrap();
    let settings = format!(
        "store.url = {}\npages.accounts.bench.password = '{PASSWORD}'\nservices.zaken.url = 'http://localhost/'",
        json!(url)
    );
    std::fs::write(&config, settings).unwrap();
    let (_server, line) = Running::start(
        program,
        &["serve", "--listen", "127.0.0.1:0", "--config"],
        config.path(),
        "listening",
    );
    let site = format!(
        "http://{}",
        serde_json::from_str::<Value>(&line).unwrap()["address"].as_str().unwrap()
    );
    let http = HttpTransport::new([&site.parse().unwrap()], Default::default())?;
    let send = async |request: bptl::http::Result<Request<Body>>| -> Response<Body> {
        http.send(request.unwrap()).await.unwrap()
    };
    let form = Request::post(format!("{site}/ui/sign-in"))
        .header("origin", &site)
        .header("content-type", "application/x-www-form-urlencoded");
    let cookie = send(form.body(format!("name=bench&password={PASSWORD}").into())).await.headers()
        ["set-cookie"]
        .clone();

    println!("{tasks} tasks; each address {ROUNDS} times, without warming up\n");
    println!(
        "| Page | Addresses | Median, ms | Slowest address, ms | Slowest answer, ms | That address |\n|---|---|---|---|---|---|"
    );
    for (name, paths) in addresses(task) {
        let (mut medians, mut slowest) = (Vec::new(), (0.0, ""));
        for path in &paths {
            let mut times = [0.0; ROUNDS];
            for time in &mut times {
                let started = Instant::now();
                let answer = send(
                    Request::get(format!("{site}/ui/{path}"))
                        .header("cookie", &cookie)
                        .body("".into()),
                )
                .await;
                assert_eq!(answer.status(), 200, "{path}");
                answer.into_body().read(usize::MAX).await.unwrap();
                *time = started.elapsed().as_secs_f64() * 1e3;
                slowest = if *time > slowest.0 { (*time, path) } else { slowest };
            }
            medians.push(median(&mut times));
        }
        let usual = median(&mut medians);
        println!(
            "| {name} | {} | {usual:.1} | {:.1} | {:.1} | {} |",
            paths.len(),
            medians[paths.len() - 1],
            slowest.0,
            slowest.1
        );
    }
    Ok(())
}
