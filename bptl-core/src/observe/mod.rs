//! The account of each attempt, for task logs and records of processing.

mod recorder;
mod report;
mod subject;
mod trace;

use std::sync::Arc;

pub(crate) use self::{
    recorder::{Recorder, Sender},
    subject::SUBJECTS,
    trace::{TRACEPARENT, TRACESTATE},
};
pub use self::{
    report::{CallReport, Report},
    subject::Subject,
    trace::{SpanId, Trace, TraceId},
};
use crate::{Context, Result};

/// Hears of every attempt of an executor. Add one with
/// [`ExecutorBuilder::observer`](crate::ExecutorBuilder::observer).
///
/// Both methods run on the task's own thread, so they must not block: hand the report to a queue.
pub trait Observer: Send + Sync + 'static {
    /// Takes the report of an attempt that has ended, or whose future was dropped.
    fn observe(&self, report: &Arc<Report>);

    /// Is asked before a unit runs. An error becomes the attempt's own, and nothing is called.
    fn admit(&self) -> Result<()> {
        Ok(())
    }
}

impl<O: Observer + ?Sized> Observer for Arc<O> {
    fn observe(&self, report: &Arc<Report>) {
        O::observe(self, report);
    }

    fn admit(&self) -> Result<()> {
        O::admit(self)
    }
}

impl Context {
    /// Names a person whose data this task handles: `cx.note_subject(&bsn)`. Do it before the
    /// request, so that a failed attempt names them too.
    pub fn note_subject(&self, subject: impl Into<Subject>) {
        if let Some(recorder) = &self.run.recorder {
            recorder.note_subject(subject.into());
        }
    }

    /// This attempt's place in its trace. The service client passes it on by itself.
    pub fn trace(&self) -> &Trace {
        &self.run.trace
    }
}
