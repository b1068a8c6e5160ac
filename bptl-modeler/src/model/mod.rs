//! A BPMN file, reduced to what the checks need and free of any engine's dialect.

mod dialect;
pub(crate) mod expression;
mod graph;
mod xml;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::Finding;

/// The way in which a model hands work to a worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// The external tasks of Camunda 7, Operaton and CIB seven.
    Camunda7,
    /// The task definitions of Camunda 8.
    Camunda8,
    /// Flowable's external worker tasks.
    Flowable,
}

/// A BPMN file.
#[derive(Debug)]
pub struct Model {
    pub(crate) name: String,
    pub(crate) processes: Vec<Process>,
}

impl Model {
    /// Reads a file's content. Findings are reported under `name`.
    pub fn parse(name: &str, content: impl AsRef<[u8]>) -> Result<Self, Box<Finding>> {
        let processes = xml::read(content.as_ref(), graph::processes);
        let processes = processes.map_err(|problem| Box::new(problem.finding(name)))?;
        Ok(Self { name: name.to_owned(), processes })
    }

    /// The topic of each task for a worker, with the task's label. Expressions are left out.
    pub fn topics(&self) -> impl Iterator<Item = (Dialect, &str, &str)> {
        self.processes.iter().flat_map(|process| &process.elements).filter_map(|element| {
            let task = element.task.as_ref()?;
            Some((task.dialect, task.topic.as_deref()?, element.label.as_str()))
        })
    }
}

/// An index in [`Process::elements`].
pub(crate) type Id = usize;

/// The process itself is the first of its elements.
pub(crate) const ROOT: Id = 0;

#[derive(Debug, Default)]
pub(crate) struct Process {
    pub elements: Vec<Element>,
}

impl Process {
    /// An element, and then the scopes around it.
    pub fn scopes(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| self.elements[*id].parent)
    }
}

/// What becomes of a token at an element with several ways out.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Split {
    #[default]
    All,
    Some,
    One,
}

#[derive(Debug, Default)]
pub(crate) struct Element {
    pub id: String,
    pub label: String,
    pub line: usize,
    pub parent: Option<Id>,
    pub next: Vec<Id>,
    pub split: Split,
    /// What may start beside it, such as its boundary events.
    pub events: Vec<Id>,
    /// An element of our own, which leads to all that may start at any time in this one's scope.
    pub any_time: Option<Id>,
    /// A subprocess is two elements. This is set on its exit, whose parent is its entry.
    pub is_exit: bool,
    pub is_parallel_loop: bool,
    pub task: Option<ExternalTask>,
    pub call: Option<Call>,
    /// Input mappings and loop variables.
    pub locals: BTreeMap<String, Assignment>,
    /// Output mappings, form fields and the results of scripts.
    pub sets: BTreeMap<String, Assignment>,
    /// The names in its expressions and scripts.
    pub reads: BTreeSet<String>,
    /// The error events on it, or in its event subprocesses, by code. `""` catches all.
    pub catches: BTreeMap<String, usize>,
    pub throws: Vec<(String, usize)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Assignment {
    /// See [`expression`] for the parts that are not known.
    pub value: Value,
    pub line: usize,
    /// False for what a script or a form may or may not set.
    pub is_certain: bool,
}

#[derive(Debug)]
pub(crate) struct ExternalTask {
    pub dialect: Dialect,
    /// `None` for an expression.
    pub topic: Option<String>,
    /// The `bptl.…` settings, without that prefix.
    pub settings: Vec<(String, Assignment)>,
    /// Whether the worker gets only the task's own inputs.
    pub hides_variables: bool,
    /// Whether only output mappings take the result further.
    pub drops_result: bool,
    pub is_exclusive: bool,
}

/// A call activity.
#[derive(Debug)]
pub(crate) struct Call {
    pub process: String,
    pub passes: Vec<String>,
}
