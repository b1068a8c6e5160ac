//! The same ten steps in Operaton, as service tasks that run inside the engine and do nothing.

use std::time::Duration;

use serde_json::Value;

use crate::{Result, STEPS, each, rate};

/// How many instances are being started at once, in either engine.
pub const CLIENTS: usize = 32;
/// Each model's key, whether each step is committed by itself, and the instances in a round.
const MODELS: [(&str, bool, usize); 2] = [("each-step", true, 500), ("all-at-once", false, 2000)];

struct Operaton<'a> {
    url: &'a str,
    client: reqwest::Client,
}

fn model(key: &str, commits_each: bool) -> String {
    let task = |number| {
        format!(
            r#"<serviceTask id="n{number}" camunda:expression="${{true}}" camunda:asyncBefore="{commits_each}"/>"#
        )
    };
    let flow = |number| {
        format!(
            r#"<sequenceFlow id="f{number}" sourceRef="n{number}" targetRef="n{}"/>"#,
            number + 1
        )
    };
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="bptl">
           <process id="{key}" isExecutable="true"><startEvent id="n0"/>{}<endEvent id="n{}"/>{}</process></definitions>"#,
        String::from_iter((1..=STEPS).map(task)),
        STEPS + 1,
        String::from_iter((0..=STEPS).map(flow)),
    )
}

impl Operaton<'_> {
    async fn post(&self, path: &str, kind: &str, body: String) -> Result {
        let request = self.client.post(format!("{}/{path}", self.url)).header("content-type", kind);
        Ok(request.body(body).send().await?.error_for_status()?.bytes().await.map(drop)?)
    }

    async fn round(&self, key: &str, instances: usize) -> Result {
        let start = format!("process-definition/key/{key}/start");
        each(instances, CLIENTS, |_| self.post(&start, "application/json", "{}".into())).await?;
        loop {
            let running =
                self.client.get(format!("{}/process-instance/count", self.url)).send().await?;
            if serde_json::from_slice::<Value>(&running.bytes().await?)?["count"] == 0 {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

/// Deploys the models, and runs them until Java has compiled what they use.
pub async fn warm_up(url: &str) -> Result {
    let operaton = Operaton { url, client: reqwest::Client::new() };
    for (key, commits_each, instances) in MODELS {
        let heading =
            format!(r#"Content-Disposition: form-data; name="data"; filename="{key}.bpmn""#);
        let body =
            format!("--part\r\n{heading}\r\n\r\n{}\r\n--part--\r\n", model(key, commits_each));
        operaton.post("deployment/create", "multipart/form-data; boundary=part", body).await?;
        operaton.round(key, 3 * instances).await?;
    }
    Ok(())
}

pub async fn measure(url: &str) -> Result<Vec<f64>> {
    let (operaton, mut rates) = (Operaton { url, client: reqwest::Client::new() }, Vec::new());
    for (key, commits_each, instances) in MODELS {
        let how =
            if commits_each { "each step durable" } else { "nothing durable until the tenth step" };
        let name = format!("Operaton, PostgreSQL, {how}");
        rates.push(rate(&name, instances, async || operaton.round(key, instances).await).await?);
    }
    Ok(rates)
}
