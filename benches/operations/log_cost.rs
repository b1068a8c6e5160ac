//! A worker drains a backlog in a real Operaton, with its log off and on in turns.

use std::time::{Duration, Instant};

use bptl::{
    Result,
    http::{HeaderValue, Method},
    service::{Auth, Call, Endpoint, ServiceConfig},
    store::{Span, Store, StoreConfig, TaskLog},
};
use serde_json::{Value, json};

use crate::{Running, median};

const ROUNDS: usize = 3;
const NEW_ZAAK: &str = "{ organisatieRSIN = '002220647', catalogusDomein = 'DEMO', zaaktypeIdentificatie = 'VERGUNNING' }";
/// The topics of each kind of process, in a row.
const WORK: [(&str, [&str; 5]); 2] =
    [("no-op", ["noop"; 5]), ("zaak", ["open", "status", "property", "noop", "close"])];

fn topics() -> String {
    format!(
        "[topics]\nnoop.unit = 'core.noop'\nopen = {{ unit = 'zaken.create-zaak', preset = {NEW_ZAAK} }}\n\
         status = {{ unit = 'zaken.set-status', preset.statusVolgnummer = 2 }}\n\
         property = {{ unit = 'zaken.set-eigenschap', preset.eigenschap = {{ naam = 'bedrag', waarde = 5 }} }}\n\
         close = {{ unit = 'zaken.close-zaak', preset.omschrijving = 'Verleend' }}\n"
    )
}

struct Bench<'a> {
    program: &'a str,
    engine: Endpoint,
    instances: usize,
}

impl Bench<'_> {
    async fn ask(&self, method: Method, path: &str) -> Result<Value> {
        let call = Call::new(method.clone(), self.engine.root().join(path));
        self.engine
            .send(&if method == Method::GET { call } else { call.json(&json!({}))? })
            .await?
            .json()
    }

    async fn deploy(&self, key: &str, topics: &[&str]) -> Result<()> {
        let task = |(at, topic)| {
            format!(r#"<serviceTask id="s{at}" camunda:type="external" camunda:topic="{topic}"/>"#)
        };
        let flow =
            |at| format!(r#"<sequenceFlow id="f{at}" sourceRef="s{at}" targetRef="s{}"/>"#, at + 1);
        let steps: String =
            (1..).zip(topics).map(task).chain((0..=topics.len()).map(flow)).collect();
        let model = format!(
            r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="bench">
            <process id="{key}" isExecutable="true"><startEvent id="s0"/><endEvent id="s{}"/>{steps}</process></definitions>"#,
            topics.len() + 1
        );
        let mut call = Call::new(Method::POST, self.engine.root().join("deployment/create"));
        call.headers
            .insert("content-type", HeaderValue::from_static("multipart/form-data; boundary=cut"));
        call.body = format!("--cut\r\nContent-Disposition: form-data; name=\"m\"; filename=\"m.bpmn\"\r\n\r\n{model}\r\n--cut--\r\n").into();
        self.engine.send(&call).await.map(drop)
    }

    /// Tasks a second, from the start of a worker until the last instance has ended.
    async fn round(&self, key: &str, tasks: usize, store: &str, is_logged: bool) -> Result<f64> {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("bptl.toml");
        let _sandbox = Running::start(
            self.program,
            &["sandbox", "--listen", "127.0.0.1:0", "--write-config"],
            &config,
            "The sandbox is",
        );
        // A short poll, since one that a killed worker leaves behind would take tasks of the next round.
        let engine = format!(
            "[engines.main]\ntype = 'operaton'\nurl = '{}'\nlong_poll = '200ms'",
            self.engine.root()
        );
        let services = std::fs::read_to_string(&config).unwrap();
        let settings = format!(
            "{services}{engine}\n[store]\nurl = {}\n[task_log]\nenabled = {is_logged}\n{}",
            json!(store),
            topics()
        );
        std::fs::write(&config, settings).unwrap();
        let log =
            TaskLog::open(&Default::default(), Some(&Store::open(&StoreConfig::new(store))?))?
                .expect("a log");
        let logged = async || {
            log.counts(Span::All)
                .await
                .map(|all| all.iter().map(|it| it.tasks as usize).sum::<usize>())
        };
        let before = logged().await?;
        for _ in 0..self.instances {
            self.ask(Method::POST, &format!("process-definition/key/{key}/start")).await?;
        }

        let (worker, _) = Running::start(
            self.program,
            &["worker", "--config"],
            &config,
            "the worker has started",
        );
        let (started, running) =
            (Instant::now(), format!("process-instance/count?processDefinitionKey={key}"));
        while self.ask(Method::GET, &running).await?["count"] != 0 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let speed = tasks as f64 / started.elapsed().as_secs_f64();
        tokio::time::sleep(Duration::from_millis(600)).await;
        drop(worker);
        assert_eq!(
            logged().await? - before,
            if is_logged { tasks } else { 0 },
            "the log has kept up"
        );
        tokio::time::sleep(Duration::from_millis(300)).await;
        Ok(speed)
    }
}

pub async fn run(program: &str, engine: &str, postgres: &str, instances: usize) -> Result<()> {
    let engine =
        Endpoint::new("engine", ServiceConfig::new(engine.parse()?, Auth::None), &[], None)?;
    let (bench, folder) = (Bench { program, engine, instances }, tempfile::tempdir().unwrap());
    let sqlite = format!("sqlite:{}/bptl.db", folder.path().display());
    println!(
        "{instances} instances of 5 tasks; tasks a second, the median of {ROUNDS} rounds with the range\n"
    );
    println!("| Work | Store | Log off | Log on | Cost |\n|---|---|---|---|---|");
    for (work, topics) in WORK {
        let (key, tasks) = (format!("bench-{work}"), instances * topics.len());
        bench.deploy(&key, &topics).await?;
        // The engine's compiler warms up.
        bench.round(&key, tasks, &sqlite, false).await?;
        for (name, store) in [("SQLite", sqlite.as_str()), ("PostgreSQL", postgres)] {
            let mut speeds = [Vec::new(), Vec::new()];
            for is_logged in (0..ROUNDS).flat_map(|round| [round % 2 == 0, round % 2 == 1]) {
                speeds[usize::from(is_logged)]
                    .push(bench.round(&key, tasks, store, is_logged).await?);
            }
            let [off, on] = speeds.each_mut().map(|speeds| median(speeds));
            let [off_range, on_range] =
                speeds.map(|speeds| format!("({:.0} to {:.0})", speeds[0], speeds[ROUNDS - 1]));
            println!(
                "| {work} | {name} | {off:.0} {off_range} | {on:.0} {on_range} | {:.0}% |",
                (1.0 - on / off) * 100.0
            );
        }
    }
    Ok(())
}
