//! `bptl worker` and `bptl serve`.

use std::{path::PathBuf, time::Duration};

use bptl::{CancellationToken, server::Host, worker::Worker};
use tokio::net::TcpListener;

use crate::{Program, config, failure::Failure, operation, signals};

/// How long the last answers get to leave, once all tasks have ended.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct WorkerCommand {
    /// The configuration, in TOML
    #[arg(long, value_name = "FILE", env = "BPTL_CONFIG")]
    config: PathBuf,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

#[derive(clap::Args)]
pub struct Serve {
    /// The configuration, in TOML
    #[arg(long, value_name = "FILE", env = "BPTL_CONFIG")]
    config: PathBuf,
    /// The address to listen on
    #[arg(long, value_name = "ADDR")]
    listen: String,
}

impl WorkerCommand {
    pub async fn run(self, program: &Program) -> Result<(), Failure> {
        run(program, &config::File::load(&self.config)?, self.listen, false).await
    }
}

impl Serve {
    pub async fn run(self, program: &Program) -> Result<(), Failure> {
        run(program, &config::File::load(&self.config)?, Some(self.listen), true).await
    }
}

async fn run(
    program: &Program,
    file: &config::File,
    listen: Option<String>,
    takes_requests: bool,
) -> Result<(), Failure> {
    let terminated = signals::termination();
    let metrics = listen.as_ref().and_then(|_| operation::record_metrics());
    let (executor, engines) = program.assemble(file)?;
    if engines.is_empty() && !takes_requests {
        return Err(Failure::usage(
            "the configuration has no engine to take work from: add [engines.NAME]",
        ));
    }
    let worker = Worker::with_config(executor.clone(), &file.worker, None)
        .and_then(|worker| worker.engines(&engines))
        .map_err(Failure::usage)?;
    let (callers, hooks) = if takes_requests {
        (file.callers.clone(), file.hooks.clone())
    } else {
        Default::default()
    };
    if takes_requests && callers.is_empty() {
        tracing::warn!("no [callers.NAME] is configured, so the REST host lets nobody in");
    }
    let host = Host::new(executor, callers, hooks).map_err(Failure::usage)?;

    let (stopping, closing) = (CancellationToken::new(), CancellationToken::new());
    let mut server = None;
    if let Some(address) = listen {
        let cannot_listen = |error| Failure::usage(format!("cannot listen on {address}: {error}"));
        let listener = TcpListener::bind(&address).await.map_err(cannot_listen)?;
        tracing::info!(address = %listener.local_addr().map_err(cannot_listen)?, "listening");
        let probes = operation::Probes {
            health: worker.health(),
            stopping: stopping.clone(),
            needs_engines: !takes_requests,
            metrics,
        };
        let router =
            if takes_requests { probes.router().merge(host.router()) } else { probes.router() };
        // A worker answers its probes while it drains. A host that takes requests takes no more.
        let until = if takes_requests { stopping.clone() } else { closing.clone() };
        server = Some(tokio::spawn(bptl::server::serve(listener, router, until.cancelled_owned())));
    }
    let drain = async {
        terminated.await;
        tracing::info!("stopping: running tasks are finished first");
        stopping.cancel();
        host.finish(file.worker.drain).await;
    };
    tokio::join!(drain, worker.run(stopping.cancelled()));
    closing.cancel();
    if let Some(server) = server {
        let _ = tokio::time::timeout(LAST_ANSWERS, server).await;
    }
    Ok(())
}
