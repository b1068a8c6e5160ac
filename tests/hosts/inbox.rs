//! The inbox on a real engine.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use bptl::{
    Result, Variables, async_trait,
    http::{Method, Request, Response},
    inbox::{DeliveryState, Desk, HumanTask, Inbox, Operation, Person, Query, State, code},
    service::{Body, HttpTransport, Transport, TransportError},
    store::{Store, StoreConfig},
    variables,
    worker::Engines,
};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    cases,
    engine::{Engine, eventually, text},
    models,
    rig::Rig,
};

cases!(CASES:
    user_tasks_are_indexed_claimed_and_completed,
    a_task_with_a_form_key_is_completed_only_with_a_form_here,
    fields_in_the_model_are_not_passed_over_or_given_their_defaults,
    a_date_and_time_reaches_the_engine_as_a_date,
    a_delegated_task_is_completed_only_once_it_is_resolved,
    the_index_follows_changes_in_two_requests_an_interval,
    an_outcome_whose_answer_is_lost_reaches_its_process_once,
    parallel_waits_each_get_their_own_outcome,
    cancelling_a_process_withdraws_its_tasks,
);

const INTERVAL: Duration = Duration::from_millis(100);

/// The way to the engine, which can be cut, or lose the answer to a message.
struct Line {
    http: HttpTransport,
    sent: Mutex<Vec<String>>,
    is_cut: AtomicBool,
    loses_an_answer: AtomicBool,
}

#[async_trait]
impl Transport for Line {
    async fn send(&self, request: Request<Body>) -> Result<Response<Body>, TransportError> {
        if self.is_cut.load(SeqCst) {
            return Err(TransportError::NotSent("the line is cut".into()));
        }
        let path = request.uri().path().to_owned();
        let is_message = path.ends_with("/trigger") || request.method() == Method::PUT;
        self.sent.lock().unwrap().push(if is_message { "message".to_owned() } else { path });
        let answer = self.http.send(request).await;
        match is_message && self.loses_an_answer.swap(false, SeqCst) {
            true => Err(TransportError::Lost("the answer is lost".into())),
            false => answer,
        }
    }
}

struct Office {
    engine: Engine,
    inbox: Inbox,
    line: Arc<Line>,
    key: String,
    group: String,
    _worker: Rig,
}

impl Office {
    /// In `steps`, `USER` is a user task, `FORM` one with a form key, `FIELDS` one with its form in
    /// the model, `DATED` one that needs a Date, and `ASK` a human task with its wait.
    async fn open(mut engine: Engine, steps: &[&str]) -> Result<Self> {
        let (key, group, prefix) = (
            engine.name("process"),
            engine.name("team"),
            if engine.is_flowable() { "flowable" } else { "camunda" },
        );
        let user = format!(
            r#"<userTask id="ID" name="Aanvraag toetsen" {prefix}:candidateGroups="{group}" {prefix}:priority="80"/>"#
        );
        let ask =
            models::task(engine.kind, &engine.name("inbox.create-task"), &Variables::new(), "");
        let steps = steps.iter().flat_map(|step| match *step {
            "USER" => vec![user.clone()],
            "FORM" => vec![user.replace("/>", &format!(r#" {prefix}:formKey="toets"/>"#))],
            "FIELDS" => {
                let field = match prefix {
                    "flowable" => r#"<flowable:formProperty id="aantal" type="long" default="0"/>"#,
                    _ => r#"<camunda:formData><camunda:formField id="aantal" type="long" defaultValue="0"/></camunda:formData>"#,
                };
                vec![user.replace("/>", &format!("><extensionElements>{field}</extensionElements></userTask>"))]
            }
            "DATED" => vec![user.replace("Aanvraag toetsen", "Om ${tijd.getTime()}")],
            "ASK" => vec![ask.clone(), models::WAIT.to_owned()],
            "WAIT" => vec![models::WAIT.to_owned()],
            other => vec![other.replace("ASK", &ask.replacen("ID", "ask", 1))],
        });
        engine.deploy(&models::process(&key, &Vec::from_iter(steps))).await?;

        engine.config.timeout = Some(Duration::from_secs(8));
        let http = HttpTransport::new([engine.config.url.url()], Default::default())?;
        let (sent, is_cut, loses_an_answer) = Default::default();
        let line = Arc::new(Line { http, sent, is_cut, loses_an_answer });
        let engines = Engines::with_transport(
            [("main".to_owned(), engine.config.clone())],
            Some(line.clone()),
        )?;
        let form = json!({ "properties": { "akkoord": { "type": "boolean" }, "tijd": { "type": "string", "format": "date-time" } } });
        let config = json!({
            "interval": "100ms", "variables": ["wijk", "aantal"], "readers": { &key: [group] },
            "forms": { format!("{key}/s1"): form },
        });
        let store = Store::open(&StoreConfig::new("memory:"))?;
        let inbox = Inbox::builder(store)
            .config(serde_json::from_value(config).unwrap())
            .engines(&engines)
            .build()?;
        let attached = inbox.clone();
        let host =
            engine.host(&["inbox.create-task"]).executor(move |builder| attached.attach(builder));
        Ok(Self { _worker: engine.worker_on(host).await?, engine, inbox, line, key, group })
    }

    fn run(&self) -> tokio::task::JoinHandle<()> {
        let inbox = self.inbox.clone();
        tokio::spawn(async move { inbox.run(std::future::pending(), Duration::ZERO).await })
    }

    fn desk(&self, user: &str) -> Desk {
        self.inbox.desk(Person::new(user, [&self.group])).unwrap()
    }

    async fn start(&self) -> Result<String> {
        let variables = variables! {
            "wijk": "Noord", "aantal": 3, "geheim": "verborgen", "humanTaskName": "Advies geven", "humanTaskGroups": self.group,
            "humanTaskMessage": "verder", "humanTaskForm": r#"{"properties": {"advies": {"type": "string"}}}"#,
        };
        self.engine.start_process(&self.key, &variables).await
    }

    async fn listed(&self, count: usize) -> Result<Vec<HumanTask>> {
        let tasks = async || {
            Ok(Some(self.desk("anouk").tasks(&Query::default()).await?.items)
                .filter(|it| it.len() == count))
        };
        eventually(&format!("{count} tasks"), 90, tasks).await
    }

    /// Completes the one task, and claims the next.
    async fn go_on(&self, output: Variables) -> Result<HumanTask> {
        let (desk, first) = (self.desk(&self.engine.name("dirk")), self.listed(1).await?.remove(0));
        desk.act(&first.id, Operation::Claim).await?;
        desk.act(&first.id, Operation::Complete { output }).await?;
        let next = eventually("the next task", 90, async || {
            Ok(desk.tasks(&Query::default()).await?.items.into_iter().find(|it| it.id != first.id))
        });
        desk.act(&next.await?.id, Operation::Claim).await
    }

    async fn instances(&self, count: usize) -> Result<()> {
        let found = async || {
            Ok((self.desk("anouk").instances(&Query::default()).await?.items.len() == count)
                .then_some(()))
        };
        eventually(&format!("{count} instances"), 90, found).await
    }

    async fn advise(&self, task: &HumanTask, advies: &str) -> Result<()> {
        let (desk, output) = (self.desk("anouk"), variables! { "advies": advies });
        desk.act(&task.id, Operation::Start).await?;
        desk.act(&task.id, Operation::Complete { output }).await.map(drop)
    }

    async fn delivered(&self, task: &HumanTask) -> Result<()> {
        let is_delivered = async || {
            let delivery = self.desk("anouk").task(&task.id).await?.delivery;
            Ok(delivery.filter(|it| it.state == DeliveryState::Delivered).map(drop))
        };
        eventually("the delivery", 90, is_delivered).await
    }

    /// Does to a task or an instance what somebody would in the engine's own application.
    async fn directly(&self, action: &str, id: &str) -> Result<()> {
        let (id, task) = (
            id.trim_start_matches("main:"),
            json!({ "action": action, "assignee": "carla", "userId": "carla" }),
        );
        let (method, path, body) = match (action, self.engine.is_flowable()) {
            ("cancel", true) => {
                (Method::DELETE, format!("process-api/runtime/process-instances/{id}"), Value::Null)
            }
            ("cancel", false) => (Method::DELETE, format!("process-instance/{id}"), Value::Null),
            (_, true) => (Method::POST, format!("process-api/runtime/tasks/{id}"), task),
            (_, false) => (Method::POST, format!("task/{id}/{action}"), task),
        };
        let send = async || match self.engine.send(method.clone(), &path, body.clone()).await {
            Err(error) if error.to_string().contains("concurrently") => Ok(None),
            sent => sent.map(|_| Some(())),
        };
        eventually(action, 90, send).await
    }
}

async fn user_tasks_are_indexed_claimed_and_completed(engine: Engine) -> Result<()> {
    let office = Office::open(engine, &["USER"]).await?;
    let (instance, _running) = (office.start().await?, office.run());
    let task = office.listed(1).await?.remove(0);
    assert_eq!((&*task.name, task.priority, task.state), ("Aanvraag toetsen", 2, State::Ready));
    assert_eq!(
        (task.process.as_ref(), task.process_instance.as_ref()),
        (Some(&office.key), Some(&instance))
    );
    assert_eq!(task.variables, variables! { "wijk": "Noord", "aantal": 3 });
    office.instances(1).await?;
    assert!(
        office.desk("anouk").instances(&Query::builder().text("noord").build()).await?.items[0]
            .started_at
            .is_some()
    );

    // Not anouk, who would then see it in the other cases on this engine.
    office.desk("bram").act(&task.id, Operation::Claim).await?;
    office.desk("bram").act(&task.id, Operation::Release).await?;
    let desks = Vec::from_iter((0..20).map(|n| office.desk(&format!("user{n}"))));
    let claims = join_all(desks.iter().map(|desk| desk.act(&task.id, Operation::Claim))).await;
    let lost =
        claims.iter().filter(|it| it.as_ref().is_err_and(|it| it.code() == "already-claimed"));
    assert_eq!(lost.count(), 19, "{claims:?}");
    let winner = &desks[claims.iter().position(Result::is_ok).unwrap()];
    winner.act(&task.id, Operation::Complete { output: variables! { "akkoord": true } }).await?;
    assert_eq!(office.engine.ended(&instance).await?["akkoord"], true);
    office.listed(0).await.and(office.instances(0).await)
}

async fn a_task_with_a_form_key_is_completed_only_with_a_form_here(engine: Engine) -> Result<()> {
    // Only the first step has a form in the configuration.
    let office = Office::open(engine, &["FORM", "FORM"]).await?;
    office.start().await?;
    let (desk, _running) = (office.desk(&office.engine.name("dirk")), office.run());
    let next = office.go_on(variables! { "akkoord": true }).await?;
    assert_eq!((next.engine_form.as_deref(), next.ends_in_engine), (Some("toets"), true));
    let refused = desk.act(&next.id, Operation::Complete { output: Variables::new() }).await;
    assert_eq!(refused.unwrap_err().code(), code::ENDS_IN_ENGINE);
    Ok(())
}

async fn fields_in_the_model_are_not_passed_over_or_given_their_defaults(
    engine: Engine,
) -> Result<()> {
    let office = Office::open(engine, &["FIELDS", "FIELDS"]).await?;
    let _running = (office.start().await?, office.run());
    let next = office.go_on(variables! { "akkoord": true }).await?;
    assert_eq!((next.ends_in_engine, &next.variables["aantal"]), (true, &json!(3)));
    Ok(())
}

async fn a_date_and_time_reaches_the_engine_as_a_date(engine: Engine) -> Result<()> {
    let office = Office::open(engine, &["USER", "DATED"]).await?;
    let _running = (office.start().await?, office.run());
    let next = office.go_on(variables! { "tijd": "2027-01-01T00:00:00Z" }).await?;
    assert_eq!(next.name, "Om 1798761600000");
    Ok(())
}

async fn a_delegated_task_is_completed_only_once_it_is_resolved(engine: Engine) -> Result<()> {
    let office = Office::open(engine, &["USER"]).await?;
    let (instance, _running) = (office.start().await?, office.run());
    let task = office.listed(1).await?.remove(0);
    let owner = office.desk(&office.engine.name("dirk"));
    let complete = Operation::Complete { output: variables! { "akkoord": true } };
    owner.act(&task.id, Operation::Claim).await?;

    office.directly("delegate", &task.id).await?;
    let refused = office.desk("carla").act(&task.id, complete.clone()).await;
    assert_eq!(refused.unwrap_err().code(), code::ENDS_IN_ENGINE);

    office.directly("resolve", &task.id).await?;
    owner.act(&task.id, complete).await?;
    assert_eq!(office.engine.ended(&instance).await?["akkoord"], true);
    Ok(())
}

async fn the_index_follows_changes_in_two_requests_an_interval(engine: Engine) -> Result<()> {
    let office = Office::open(engine, &["USER", "USER"]).await?;
    let (desk, _running) = (office.desk("anouk"), office.run());
    eventually("the comparison", 300, async || {
        Ok(desk.sources().await?[0].is_current.then_some(()))
    })
    .await?;
    let instances = [office.start().await?, office.start().await?];
    let tasks = office.listed(2).await?;
    office.instances(2).await?;

    office.directly("claim", &tasks[0].id).await?;
    let carlas = Query::builder().owner("carla").build();
    if office.engine.is_flowable() {
        assert_eq!(desk.task(&tasks[0].id).await?.owner.as_deref(), Some("carla"));
    }
    eventually("the claim", 90, async || Ok(desk.tasks(&carlas).await?.items.pop())).await?;
    office.directly("complete", &tasks[0].id).await?;
    let other = instances.iter().find(|it| tasks[0].process_instance.as_ref() != Some(it)).unwrap();
    office.directly("cancel", other).await?;
    office.instances(1).await?;
    let next = eventually("the next task alone", 90, async || {
        Ok(Some(desk.tasks(&Query::default()).await?.items)
            .filter(|it| it.len() == 1 && tasks.iter().all(|old| old.id != it[0].id)))
    });
    assert_eq!(next.await?[0].process_instance, tasks[0].process_instance);

    // Other cases share the engine, and what they change costs requests too.
    let is_idle = async || {
        let began = Instant::now();
        office.line.sent.lock().unwrap().clear();
        tokio::time::sleep(INTERVAL * 10).await;
        let sent = office.line.sent.lock().unwrap().clone();
        let is_round =
            |path: &&String| path.ends_with("rest/task") || path.ends_with("query/tasks");
        let (rounds, intervals) = (
            sent.iter().filter(is_round).count(),
            began.elapsed().div_duration_f64(INTERVAL) as usize + 1,
        );
        Ok((rounds >= 3 && rounds <= intervals && sent.len() <= 2 * rounds + 1).then_some(()))
    };
    eventually("a second at rest", 300, is_idle).await
}

async fn an_outcome_whose_answer_is_lost_reaches_its_process_once(engine: Engine) -> Result<()> {
    // A second message would be taken by the second wait.
    let office = Office::open(engine, &["ASK", "WAIT"]).await?;
    let (instance, running) = (office.start().await?, office.run());
    let task = office.listed(1).await?.remove(0);
    assert_eq!(task.process.as_ref(), Some(&office.key));
    office.line.is_cut.store(true, SeqCst);
    office.advise(&task, "Positief").await?;
    let problem =
        async || Ok(office.desk("anouk").task(&task.id).await?.delivery.and_then(|it| it.problem));
    assert!(eventually("a failed try", 90, problem).await?.contains("the line is cut"));
    running.abort();

    office.line.loses_an_answer.store(true, SeqCst);
    office.line.is_cut.store(false, SeqCst);
    let _running = office.run();
    office.delivered(&task).await?;
    assert_eq!(office.line.sent.lock().unwrap().iter().filter(|it| *it == "message").count(), 1);
    let variables = office.engine.typed_variables(&instance).await?;
    let values = ["advies", "humanTaskOutcome", "humanTaskOwner"]
        .map(|name| text(&variables[name]["value"]));
    assert_eq!(values, ["Positief", "completed", "anouk"]);
    Ok(())
}

async fn parallel_waits_each_get_their_own_outcome(engine: Engine) -> Result<()> {
    let local = if engine.is_flowable() { "flowable" } else { "camunda" };
    let listeners = [
        ("start", "setVariableLocal('humanTaskId', humanTaskId)"),
        ("start", "setVariableLocal('asked', humanTaskId)"),
        ("end", "setVariable(advies, asked)"),
    ]
    .map(|(event, call)| {
        format!(
            r#"<{local}:executionListener event="{event}" expression="${{execution.{call}}}"/>"#
        )
    });
    let each = format!(
        r#"<subProcess id="ID"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics>
        <startEvent id="a"/>ASK<intermediateCatchEvent id="wait"><extensionElements>{}</extensionElements>
        <messageEventDefinition messageRef="verder"/></intermediateCatchEvent><endEvent id="z"/>
        <sequenceFlow id="g1" sourceRef="a" targetRef="ask"/><sequenceFlow id="g2" sourceRef="ask" targetRef="wait"/>
        <sequenceFlow id="g3" sourceRef="wait" targetRef="z"/></subProcess>"#,
        listeners.concat()
    );
    let office = Office::open(engine, &[&each]).await?;
    let (instance, _running) = (office.start().await?, office.run());
    let tasks = office.listed(2).await?;
    office.advise(&tasks[1], "tweede").await.and(office.delivered(&tasks[1]).await)?;
    office.advise(&tasks[0], "eerste").await?;
    let variables = office.engine.ended(&instance).await?;
    assert_eq!(
        [&variables["eerste"], &variables["tweede"]],
        [&json!(tasks[0].id), &json!(tasks[1].id)]
    );
    Ok(())
}

async fn cancelling_a_process_withdraws_its_tasks(engine: Engine) -> Result<()> {
    let office = Office::open(engine, &["ASK"]).await?;
    let instances = [office.start().await?, office.start().await?, office.start().await?];
    let tasks = office.listed(3).await?;
    // One before the inbox runs, and one that its feed tells.
    office.directly("cancel", &instances[0]).await?;
    let _running = office.run();
    office.listed(2).await?;
    let desk = office.desk("anouk");
    eventually("the comparison", 300, async || {
        Ok(desk.sources().await?[0].is_current.then_some(()))
    })
    .await?;
    office.directly("cancel", &instances[1]).await?;
    assert_eq!(office.listed(1).await?[0].process_instance.as_ref(), Some(&instances[2]));
    let exited = desk.tasks(&Query::builder().states([State::Exited]).build()).await?;
    assert_eq!(exited.items.len(), tasks.len() - 1);
    Ok(())
}
