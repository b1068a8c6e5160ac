//! No-op tasks on a real engine. The times are those in the engine's own history.

use std::time::Duration;

use bptl::{Result, Timestamp};
use bptl_benches::{RealEngine, Samples, heading, row};

use crate::{Options, workers::Worker};

const WORKERS: [Worker; 4] = [Worker::Bptl(1), Worker::JavaScript, Worker::Java, Worker::BareLoop];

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

/// The mean delay of tasks that arrive after random pauses of up to `pause` milliseconds.
async fn delay(engine: &RealEngine, key: &str, tasks: usize, pause: u64) -> Result<f64> {
    for _ in 0..tasks {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..pause))).await;
        engine.start(key).await?;
    }
    engine.drained(key).await?;
    let times = history(engine, key).await?;
    Ok(times.iter().map(|[start, end]| end - start).sum::<f64>() / times.len() as f64)
}

/// Tasks a second, the delay in a stream and in a trickle, and memory.
async fn round(options: &Options, engine: &RealEngine, worker: Worker) -> Result<[f64; 4]> {
    // A topic of its own, since the last poll of a killed worker stays open.
    let topic = format!("t{:016x}", fastrand::u64(..));
    let keys = ["backlog", "stream", "trickle"].map(|name| format!("{topic}-{name}"));
    for key in &keys {
        engine.deploy(key, &[&topic]).await?;
    }
    let ([backlog, stream, trickle], size) = (&keys, options.size(2000));
    for _ in 0..size {
        engine.start(backlog).await?;
    }
    let url = engine.root().to_string();
    let (process, _config) = worker.start(options, url.trim_end_matches('/'), &topic);
    engine.drained(backlog).await?;
    let in_stream = delay(engine, stream, options.size(300), 4).await?;
    let in_trickle = delay(engine, trickle, options.size(80), 60).await?;
    // The first quarter lets a client's compiler warm up.
    let warm = history(engine, backlog).await?.split_off(size / 4);
    let rate = warm.len() as f64 * 1e3 / (warm[warm.len() - 1][1] - warm[0][1]);
    Ok([rate, in_stream, in_trickle, process.peak_megabytes()])
}

pub async fn run(options: &Options, url: &str) -> Result<()> {
    let (engine, rounds) = (RealEngine::at(url)?, options.rounds(7));
    // The engine's compiler warms up.
    round(options, &engine, WORKERS[0]).await?;
    let mut figures = WORKERS.map(|_| <[Samples; 4]>::default());
    let turns = |round| (round..round + WORKERS.len()).map(|turn| turn % WORKERS.len());
    for at in (0..rounds).flat_map(turns) {
        let values = round(options, &engine, WORKERS[at]).await?;
        figures[at].iter_mut().zip(values).for_each(|(samples, value)| samples.push(value));
    }
    heading(
        &format!("No-op tasks on a real engine, {rounds} rounds"),
        &[
            "Worker",
            "Tasks a second from a backlog",
            "Delay in a stream, ms",
            "Delay in a trickle, ms",
            "Peak memory, MB",
        ],
    );
    WORKERS.iter().zip(&figures).for_each(|(worker, figures)| row(worker.name(), figures));
    Ok(())
}
