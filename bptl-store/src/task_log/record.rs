//! From an executor's report, which is already free of secrets and BSNs, to a record.

use bptl_core::{CallReport, Change, Effect, Key, Report, Url};

use super::{Ending, LogRecord, LoggedAttempt, LoggedCall, LoggedTask, TaskEvent};

/// An index of PostgreSQL takes no entry over 2,700 bytes, and ours have up to two names.
const NAME_BYTES: usize = 255;
const TEXT_BYTES: usize = 4000;

impl From<&Report> for LogRecord {
    fn from(report: &Report) -> Self {
        let (at, millis) = (report.started_at.0, report.duration.as_millis() as i64);
        let outcome = Ending::named(report.verdict).unwrap_or(Ending::Abandoned);
        let code = report.error.as_ref().map(|error| name(error.code()));
        let source = match report.engine.as_str() {
            "" => name(&report.caller),
            engine => name(&format!("engines.{engine}")),
        };
        let touched = report.effects.iter().map(|effect| &effect.url);
        let urls = touched.chain(&report.records).chain(report.calls.iter().map(|call| &call.url));
        let mut zaken = urls.filter_map(zaak_in);
        let zaak = zaken.next();
        let task = LoggedTask {
            id: number_of(report, &source),
            topic: name(&report.topic),
            unit: name(&report.unit),
            source,
            task_id: name(&report.task_id),
            process: Some(name(&report.process_instance)).filter(|id| !id.is_empty()),
            other_zaak: zaken.find(|other| Some(other) != zaak.as_ref()),
            zaak,
            zaak_number: report.zaak_number.as_deref().map(|number| name(number).to_uppercase()),
            attempts: 1,
            first_at: at,
            last_at: at.checked_add(report.duration).unwrap_or(at),
            outcome,
            code: code.clone(),
            millis,
        };
        let attempt = LoggedAttempt {
            at,
            millis,
            outcome,
            code,
            message: report.error.as_ref().map(|error| text(&error.to_string())),
            attempts_left: report.attempts_left,
            trace: report.trace.id.to_string(),
            effects: report.effects.iter().map(effect).collect(),
            calls: report.calls.iter().map(call).collect(),
            calls_omitted: report.calls_omitted,
        };
        Self { task, event: TaskEvent::Attempt(attempt) }
    }
}

/// Not from the report's key, which may be a hash of a BSN.
fn number_of(report: &Report, source: &str) -> i64 {
    let identity = [source, &report.topic, &report.process_instance, &report.task_id];
    // An id that is masked no longer tells one citizen's task from another's.
    if report.task_id.is_empty() || identity[2..].iter().any(|id| id.contains("[BSN]")) {
        return fastrand::i64(0..);
    }
    (Key::of(&identity.map(str::as_bytes)).as_u128() >> 65) as i64
}

fn effect(effect: &Effect) -> (String, String) {
    let change = match effect.change {
        Change::Created => "created",
        Change::Changed => "changed",
        Change::Found => "found",
    };
    (change.to_owned(), text(effect.url.as_str()))
}

fn call(call: &CallReport) -> LoggedCall {
    LoggedCall {
        at: call.started_at.0,
        millis: call.duration.as_millis() as i64,
        service: name(&call.service),
        method: call.method.to_string(),
        url: text(call.url.as_str()),
        status: call.status.map(|status| status.as_u16()),
        code: call.error.as_ref().map(|error| name(error.code())),
        purpose: call.purpose.as_deref().map(name),
        application: call.application.as_deref().map(name),
        client_id: call.client_id.as_deref().map(name),
        transaction_id: call.transaction_id.as_deref().map(name),
    }
}

/// The UUID in `…/zaken/UUID`, or in a URL below that.
pub(super) fn zaak_in(url: &Url) -> Option<String> {
    let segments = url.path_segments()?;
    let mut pairs = segments.clone().zip(segments.skip(1));
    pairs
        .find(|(collection, id)| *collection == "zaken" && id.len() == 36)
        .map(|(_, id)| id.to_lowercase())
}

pub(super) fn name(name: &str) -> String {
    name[..name.floor_char_boundary(NAME_BYTES)].to_owned()
}

fn text(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
}
