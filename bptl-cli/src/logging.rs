use bptl::redact;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::commands::Command;

/// These log URLs and headers.
const SILENCED: [&str; 6] = ["hyper", "hyper_util", "h2", "reqwest", "rustls", "axum"];

pub fn start(level: Option<LevelFilter>, _command: &Command) {
    let filter = Targets::new().with_default(level.unwrap_or(LevelFilter::ERROR));
    let filter = filter.with_targets(SILENCED.map(|target| (target, LevelFilter::OFF)));
    let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    // A private `main` may have set up logging of its own.
    let _ = tracing_subscriber::registry().with(filter).with(output).try_init();
    // The default hook would print a BSN that a unit's panic quotes.
    std::panic::set_hook(Box::new(|panic| eprintln!("{}", redact(&panic.to_string()))));
}
