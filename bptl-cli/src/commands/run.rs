use std::path::{Path, PathBuf};

use bptl::{
    CancellationToken, Outcome, Task, Topic, Variables, Verdict, code, did_you_mean, redact,
    without_values,
};
use serde_json::Value;

use crate::{
    Program, config,
    failure::{Failure, print},
    files::read_text,
    signals,
};

#[derive(clap::Args)]
pub struct Run {
    /// A topic of the configuration, or a unit
    #[arg(value_name = "UNIT_OR_TOPIC")]
    topic: String,
    /// The configuration, in TOML
    #[arg(long, value_name = "FILE", env = "BPTL_CONFIG")]
    config: PathBuf,
    /// The variables, as a JSON object; `-` is stdin
    #[arg(long, value_name = "FILE")]
    vars: Option<PathBuf>,
    /// Identifies the work: a second run with the same id finishes the first
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    task_id: Option<String>,
    /// Check the input and do the look-ups, but stop before the first write
    #[arg(long)]
    dry_run: bool,
}

impl Run {
    pub async fn run(self, program: &Program) -> Result<(), Failure> {
        let variables = self.vars.as_deref().map(read_variables).transpose()?.unwrap_or_default();
        let (executor, _) = program.assemble(&config::File::load(&self.config)?)?;
        warn_of_near_misses(executor.topic(&self.topic).map_err(Failure::usage)?, &variables);

        let stop = CancellationToken::new();
        let (terminated, stopper) = (signals::termination(), stop.clone());
        tokio::spawn(async move {
            terminated.await;
            eprintln!("stopping: a request that has been sent is awaited");
            stopper.cancel();
        });
        let id = self.task_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let outcome = executor
            .execute(Task::new(&self.topic, &id, variables).dry_run(self.dry_run).stop(stop))
            .await;
        report(outcome, self.task_id.is_none().then_some(&id))
    }
}

fn read_variables(path: &Path) -> Result<Variables, Failure> {
    serde_json::from_str(&read_text(path)?).map_err(|error| {
        Failure::usage(format!(
            "{}: expected a JSON object of variables: {}",
            path.display(),
            without_values(&error.to_string())
        ))
    })
}

/// A unit ignores variables that it does not know, so a slip in an optional one would go unseen.
fn warn_of_near_misses(topic: &Topic, variables: &Variables) {
    let Some(wanted) = topic.wanted_variables() else { return };
    for name in variables.keys().filter(|name| !wanted.contains(name.as_str())) {
        let hint =
            did_you_mean(name, wanted.iter().filter(|wanted| !variables.contains_key(**wanted)));
        if !hint.is_empty() {
            eprintln!("warning: `{}` is not read{hint}", redact(name));
        }
    }
}

fn report(outcome: Outcome, made_up_id: Option<&String>) -> Result<(), Failure> {
    let as_json = |variables: &Variables| format!("{:#}", Value::from(variables.clone()));
    let error = match &outcome.verdict {
        Verdict::Completed { variables, .. } => return print(as_json(variables)),
        _ => outcome.error().expect("every other verdict has an error"),
    };
    if error.code() == code::DRY_RUN {
        eprintln!("{error}");
        return print("{}");
    }
    let mut message = format!("{error} [{}]", error.code());
    message.extend(outcome.effects.iter().map(|effect| format!("\n  {effect}")));
    if let Some(id) = made_up_id.filter(|_| outcome.may_have_written) {
        message += &format!(
            "\nSomething may have been written. To finish this work without a duplicate, run again with --task-id {id}"
        );
    }
    Err(match outcome.verdict {
        Verdict::BpmnError { .. } => {
            print(as_json(error.variables())).map(|()| Failure::business(message))?
        }
        _ if error.is_transient() => Failure::transient(message),
        _ => Failure::permanent(message),
    })
}
