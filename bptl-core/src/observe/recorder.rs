//! Collects a report while its attempt runs.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use super::{CallReport, Report, SpanId, Subject, Trace};
use crate::{
    Effect, Error, Key, Outcome, Result, Task, Timestamp, Topic, Url, Variables, Verdict, code,
    executor::Inner,
    redact,
    service::{Answer, Call, Receipt, process_id},
};

const MAX_RECORDS: usize = 32;
const ZAAK_NUMBER: &str = "zaakIdentificatie";

/// Where a call goes, and in whose name.
pub(crate) struct Sender<'a> {
    pub service: &'a str,
    pub api: &'static str,
    pub application: Option<&'a str>,
    pub client_id: Option<&'a str>,
}

pub(crate) struct Recorder {
    executor: Arc<Inner>,
    started: Instant,
    /// Taken when the attempt ends.
    draft: Mutex<Option<Report>>,
}

impl Recorder {
    /// `None` when nobody observes.
    pub fn start(
        executor: &Arc<Inner>,
        topic: Option<&Topic>,
        task: &Task,
        key: Key,
        trace: &Trace,
    ) -> Option<Box<Self>> {
        if executor.observers.is_empty() {
            return None;
        }
        // An engine may count its tasks, and needs those numbers back. A caller may send a BSN.
        let id = |id: &str| if task.engine.is_empty() { redact(id).into() } else { id.to_owned() };
        let draft = Report {
            topic: redact(&task.topic).into(),
            unit: topic.map(|topic| topic.unit().spec().name.clone()).unwrap_or_default(),
            task_id: id(&task.id),
            key,
            process_instance: id(&task.process_instance),
            engine: task.engine.clone(),
            caller: task.caller.clone(),
            tenant: task.tenant.clone(),
            dry_run: task.dry_run,
            started_at: Timestamp(executor.clock.now()),
            duration: Duration::ZERO,
            verdict: "",
            error: None,
            attempts_left: None,
            retry_delay: None,
            effects: Vec::new(),
            may_have_written: false,
            records: Vec::new(),
            zaak_number: None,
            trace: trace.clone(),
            purpose: None,
            subjects: Vec::new(),
            calls: Vec::new(),
            calls_omitted: 0,
        };
        let (executor, draft) = (executor.clone(), Mutex::new(Some(draft)));
        Some(Box::new(Self { executor, started: Instant::now(), draft }))
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Report) -> T) -> Option<T> {
        self.draft.lock().expect("no holder panics").as_mut().map(edit)
    }

    pub fn note_input(&self, variables: &Variables, topic: Option<&Topic>) {
        self.edit(|report| report.purpose = process_id(variables));
        self.note_records(variables, |name| topic.is_none_or(|topic| topic.reads(name)));
    }

    pub fn note_records(&self, variables: &Variables, is_used: impl Fn(&str) -> bool) {
        if let Some(number) = variables.get(ZAAK_NUMBER).and_then(|number| number.as_str()) {
            self.edit(|report| report.zaak_number = Some(redact(&format!("{number:.80}")).into()));
        }
        let used = variables.iter().filter(|(name, _)| is_used(name));
        let texts = used.filter_map(|(_, value)| Some(value.as_str()?.trim()));
        let urls = texts.filter(|text| text.starts_with("http")).filter_map(|it| it.parse().ok());
        for url in urls.filter(|url| self.executor.services.hold(url)).map(|url| masked(&url)) {
            self.edit(|Report { records, .. }| {
                if records.len() < MAX_RECORDS && !records.contains(&url) {
                    records.push(url);
                }
            });
        }
    }

    pub fn note_subject(&self, subject: Subject) {
        self.edit(|report| report.subjects.push(subject));
    }

    /// The call's span. Past the limit that is the attempt's own, so that none names a span that
    /// was never reported.
    pub fn start_call(&self, sender: Sender, call: &Call) -> Option<SpanId> {
        self.edit(|report| {
            if report.calls.len() == Report::MAX_CALLS {
                report.calls_omitted += 1;
                return report.trace.span;
            }
            let span = SpanId::random();
            report.calls.push(CallReport {
                service: sender.service.to_owned(),
                api: sender.api,
                method: call.method.clone(),
                url: masked(&call.url),
                started_at: self.now(report.started_at),
                duration: Duration::ZERO,
                status: None,
                error: Some(Error::transient(code::UNAVAILABLE, "the task ended before an answer")),
                span,
                purpose: report.purpose.clone(),
                application: sender.application.map(str::to_owned),
                client_id: sender.client_id.map(str::to_owned),
                transaction_id: None,
            });
            span
        })
    }

    pub fn end_call(&self, span: SpanId, receipt: Receipt, result: &Result<Answer>) {
        self.edit(|report| {
            let now = self.now(report.started_at);
            if let Some(call) = report.calls.iter_mut().rfind(|call| call.span == span) {
                call.duration = now.duration_since(call.started_at.0).unsigned_abs();
                call.status = receipt.status;
                call.transaction_id = receipt.transaction_id;
                call.error = result.as_ref().err().cloned();
            }
        });
    }

    /// By a steady clock, so that calls lie inside their attempt.
    fn now(&self, start: Timestamp) -> Timestamp {
        start.checked_add(self.started.elapsed()).map_or(start, Timestamp)
    }

    pub fn is_finished(&self) -> bool {
        self.edit(|_| ()).is_none()
    }

    pub fn finish(&self, outcome: &Outcome) {
        let Some(mut report) = self.draft.lock().expect("no holder panics").take() else { return };
        report.duration = self.started.elapsed();
        report.verdict = outcome.verdict.name();
        report.error = outcome.error().map(|error| error.clone().with_variables(Variables::new()));
        if let Verdict::Retry { delay, attempts_left, .. } = outcome.verdict {
            (report.retry_delay, report.attempts_left) = (Some(delay), Some(attempts_left));
        }
        let masked = |effect: &Effect| Effect { change: effect.change, url: masked(&effect.url) };
        report.effects = outcome.effects.iter().map(masked).collect();
        report.may_have_written = outcome.may_have_written;
        report.subjects.sort_unstable();
        report.subjects.dedup();
        let report = Arc::new(report);
        self.executor.observers.iter().for_each(|observer| observer.observe(&report));
    }
}

fn masked(url: &Url) -> Url {
    let mut masked = url.clone();
    masked.set_path(&redact(url.path()));
    masked.set_query(None);
    masked.set_fragment(None);
    let _ = (masked.set_username(""), masked.set_password(None));
    masked
}
