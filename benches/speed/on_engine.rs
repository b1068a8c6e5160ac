//! No-op tasks on a real engine. The times are those in the engine's own history.

use std::time::Duration;

use bptl::{Result, Timestamp};
use bptl_benches::{RealEngine, Samples, heading, milliseconds, row};

use crate::{Options, workers::Worker};

const WORKERS: [Worker; 3] = [Worker::Bptl(1), Worker::JavaScript, Worker::Java];

/// When each instance of a process started and ended, in milliseconds, the first to end first.
async fn history(engine: &RealEngine, key: &str) -> Result<Vec<[f64; 2]>> {
    let path =
        format!("history/process-instance?processDefinitionKey={key}&sortBy=endTime&sortOrder=asc");
    let times = |instance: &serde_json::Value| {
        ["startTime", "endTime"].map(|field| {
            let time: Timestamp = instance[field].as_str().unwrap().parse().unwrap();
            time.as_millisecond() as f64
        })
    };
    Ok(engine.get(&path).await?.as_array().unwrap().iter().map(times).collect())
}

/// Tasks a second, the mean delay of a lone task, CPU a task, and memory.
async fn round(options: &Options, engine: &RealEngine, worker: Worker) -> Result<[f64; 4]> {
    // A topic of its own, since the last poll of a killed worker stays open.
    let topic = format!("t{:016x}", fastrand::u64(..));
    let (backlog, lone) = (format!("{topic}-backlog"), format!("{topic}-lone"));
    for key in [&backlog, &lone] {
        engine.deploy(key, &[&topic]).await?;
    }
    let size = options.size(2000);
    for _ in 0..size {
        engine.start(&backlog).await?;
    }
    let url = engine.root().to_string();
    let (process, _config) = worker.start(options, url.trim_end_matches('/'), &topic);
    engine.drained(&backlog).await?;
    let cpu = milliseconds(process.cpu()) * 1e3 / size as f64;
    for _ in 0..options.size(30) {
        engine.start(&lone).await?;
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await;
        engine.drained(&lone).await?;
    }
    // The first quarter lets a client's compiler warm up.
    let warm = history(engine, &backlog).await?.split_off(size / 4);
    let rate = warm.len() as f64 * 1e3 / (warm[warm.len() - 1][1] - warm[0][1]);
    let lone = history(engine, &lone).await?;
    let delay = lone.iter().map(|[start, end]| end - start).sum::<f64>() / lone.len() as f64;
    Ok([rate, delay, cpu, process.peak_megabytes()])
}

pub async fn run(options: &Options, url: &str) -> Result<()> {
    let (engine, rounds) = (RealEngine::at(url)?, options.rounds(5));
    // The engine's compiler warms up.
    round(options, &engine, WORKERS[0]).await?;
    let mut figures = WORKERS.map(|_| <[Samples; 4]>::default());
    for at in (0..rounds).flat_map(|round| (0..3).map(move |turn| (round + turn) % 3)) {
        let values = round(options, &engine, WORKERS[at]).await?;
        figures[at].iter_mut().zip(values).for_each(|(samples, value)| samples.push(value));
    }
    heading(
        &format!(
            "A backlog of {} no-op tasks, and then lone ones, {rounds} rounds",
            options.size(2000)
        ),
        &[
            "Worker",
            "Tasks a second",
            "Arrival to completion, ms",
            "CPU a task with start-up, µs",
            "Peak memory, MB",
        ],
    );
    WORKERS.iter().zip(&figures).for_each(|(worker, figures)| row(worker.name(), figures));
    Ok(())
}
