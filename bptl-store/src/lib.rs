//! The journal and the locks on embedded SQLite, shared by the processes on one machine.
//!
//! ```no_run
//! # fn main() -> bptl_core::Result<()> {
//! let store = bptl_store::Store::open(&bptl_store::StoreConfig::new("sqlite:bptl.db"))?;
//! let builder = store.attach(bptl_core::Executor::builder(Default::default()));
//! # Ok(()) }
//! ```

mod database;
mod journal;
mod locks;
mod migrations;

use std::{fmt, path::Path, sync::Arc, time::Duration};

use bptl_core::{Error, ExecutorBuilder, Result, duration};
use serde::Deserialize;

use crate::database::Database;

/// The error code for a store that cannot be read or written.
pub const STORE: &str = "store";

/// The `[store]` table.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    /// `sqlite:PATH`, or `memory:` for a store that dies with the process.
    pub url: String,
    /// How long journal entries are kept. Default 90 days.
    #[serde(default = "ninety_days", with = "duration")]
    pub keep: Duration,
}

fn ninety_days() -> Duration {
    Duration::from_secs(90 * 24 * 3600)
}

impl StoreConfig {
    /// A store with default settings.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), keep: ninety_days() }
    }
}

/// A [`Journal`](bptl_core::Journal) and [`Locks`](bptl_core::Locks). Cheap to clone.
#[derive(Clone)]
pub struct Store(Arc<Database>);

impl Store {
    /// Opens or creates the database, and brings it to this version's format.
    pub fn open(config: &StoreConfig) -> Result<Self> {
        let path = match config.url.split_once(':') {
            Some(("memory", "")) => None,
            Some(("sqlite", path)) if !path.is_empty() && path != ":memory:" => {
                Some(Path::new(path.strip_prefix("//").unwrap_or(path)))
            }
            _ => {
                return Err(Error::configuration(
                    "store: `url` must be `sqlite:PATH` or `memory:`",
                ));
            }
        };
        let database = Database::open(path, config.keep)
            .map_err(|error| error.context(format_args!("store {}", config.url)))?;
        Ok(Self(Arc::new(database)))
    }

    /// Makes this the journal and the locks of an executor.
    pub fn attach(&self, builder: ExecutorBuilder) -> ExecutorBuilder {
        builder.journal(self.clone()).locks(self.clone())
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

// A URL of the wrong kind may hold a password.
impl fmt::Debug for StoreConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreConfig").field("keep", &self.keep).finish_non_exhaustive()
    }
}
