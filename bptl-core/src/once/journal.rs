use std::{fmt, time::Duration};

use async_trait::async_trait;
use moka::{future::Cache, policy::EvictionPolicy};
use serde_json::Value;

use crate::{Key, Result};

/// What a [`Journal`] knows of a step.
#[derive(Clone, PartialEq)]
pub enum Entry {
    /// It began, and its end was not seen.
    Started,
    /// It gave this result.
    Done(Value),
}

/// Keeps the steps of [`Context::remember`](crate::Context::remember).
///
/// The executor holds a task's lock around these calls, so they need no transactions. An entry
/// must be kept once `put` returns, for as long as a task may be delivered again.
#[async_trait]
pub trait Journal: Send + Sync + 'static {
    /// The entry of a step.
    async fn get(&self, key: Key) -> Result<Option<Entry>>;
    /// Sets the entry of a step.
    async fn put(&self, key: Key, entry: Entry) -> Result<()>;
    /// Forgets a step.
    async fn remove(&self, key: Key) -> Result<()>;
}

/// A journal that dies with the process. It keeps the latest 50,000 entries for 30 days.
#[derive(Clone)]
pub struct MemoryJournal(Cache<Key, Entry>);

impl Default for MemoryJournal {
    fn default() -> Self {
        let entries = Cache::builder().max_capacity(50_000).eviction_policy(EvictionPolicy::lru());
        Self(entries.time_to_live(Duration::from_secs(30 * 24 * 3600)).build())
    }
}

#[async_trait]
impl Journal for MemoryJournal {
    async fn get(&self, key: Key) -> Result<Option<Entry>> {
        Ok(self.0.get(&key).await)
    }

    async fn put(&self, key: Key, entry: Entry) -> Result<()> {
        self.0.insert(key, entry).await;
        Ok(())
    }

    async fn remove(&self, key: Key) -> Result<()> {
        self.0.invalidate(&key).await;
        Ok(())
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Started) { "Started" } else { "Done(..)" })
    }
}

impl fmt::Debug for MemoryJournal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryJournal").finish_non_exhaustive()
    }
}
