use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    sync::{Arc, Mutex, MutexGuard},
};

use bptl_core::{Result, async_trait, jiff::Timestamp};
use bptl_store::recipes::{Change, Hold, InstanceKey, Status, Storage, Stored};
use tokio::time::Instant;

use crate::instance::{Millis, instant};

/// A storage that dies with the process. Clones share their instances.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Tables>>);

/// The recipe's name, a slash and the id.
type Name = Arc<str>;

#[derive(Default)]
struct Tables {
    plans: HashMap<(String, String), String>,
    rows: HashMap<Name, Box<Row>>,
    due: BTreeSet<(Millis, Name)>,
}

struct Row {
    version: Box<str>,
    revision: i64,
    status: Status,
    started_at: Millis,
    wake_at: Option<Millis>,
    expires_at: Option<Millis>,
    hold: Option<(i64, Instant)>,
    /// An entry on each line.
    log: String,
}

fn name_of(key: &InstanceKey) -> String {
    format!("{}/{}", key.recipe, key.id)
}

impl Row {
    fn stored(&self, name: &str) -> Stored {
        let (recipe, id) = name.split_once('/').unwrap_or_default();
        let left = |(holder, until): (i64, Instant)| Hold { holder, lease: until - Instant::now() };
        Stored {
            key: InstanceKey { recipe: recipe.into(), id: id.into() },
            version: self.version.clone().into(),
            revision: self.revision,
            hold: self.hold.map(left),
            log: self.log.lines().map(str::to_owned).collect(),
        }
    }
}

impl Memory {
    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().expect("no holder panics")
    }
}

impl Tables {
    fn with_status(&self, recipe: &str, status: Status) -> impl Iterator<Item = (Millis, &str)> {
        let rows = self.rows.iter().filter(move |(_, row)| row.status == status);
        rows.filter_map(move |(name, row)| {
            Some((row.started_at, name.strip_prefix(recipe)?.strip_prefix('/')?))
        })
    }

    fn write(&mut self, name: Name, change: &Change) {
        let (name, earlier) = match self.rows.remove_entry(&name) {
            Some((name, earlier)) => (name, Some(earlier)),
            None => (name, None),
        };
        let (was_due, mut log) = earlier.map(|row| (row.wake_at, row.log)).unwrap_or_default();
        let wake_at = change.wake_at.map(Timestamp::as_millisecond);
        if wake_at != was_due {
            was_due.inspect(|at| _ = self.due.remove(&(*at, name.clone())));
            self.due.extend(wake_at.map(|at| (at, name.clone())));
        }
        log.extend(change.entry.iter().flat_map(|entry| [entry, "\n"]));
        if change.hold.is_none() {
            log.shrink_to_fit();
        }
        let row = Row {
            version: change.version.as_str().into(),
            revision: change.follows + 1,
            status: change.status,
            started_at: change.started_at.as_millisecond(),
            wake_at,
            expires_at: change.expires_at.map(Timestamp::as_millisecond),
            hold: change.hold.map(|hold| (hold.holder, Instant::now() + hold.lease)),
            log,
        };
        self.rows.insert(name, Box::new(row));
    }
}

#[async_trait]
impl Storage for Memory {
    async fn put_plan(&self, recipe: &str, version: &str, plan: String) -> Result<()> {
        self.tables().plans.insert((recipe.into(), version.into()), plan);
        Ok(())
    }

    async fn plan(&self, recipe: &str, version: &str) -> Result<Option<String>> {
        Ok(self.tables().plans.get(&(recipe.into(), version.into())).cloned())
    }

    async fn load(&self, key: &InstanceKey) -> Result<Option<Stored>> {
        let name = name_of(key);
        Ok(self.tables().rows.get(&*name).map(|row| row.stored(&name)))
    }

    async fn save(&self, changes: &[Change]) -> Result<bool> {
        let (mut tables, mut seen) = (self.tables(), BTreeSet::new());
        let names: Vec<Name> = changes.iter().map(|change| name_of(&change.key).into()).collect();
        let is_current = names.iter().zip(changes).all(|(name, change)| {
            seen.insert(name)
                && tables.rows.get(name).map_or(0, |row| row.revision) == change.follows
        });
        if is_current {
            names.into_iter().zip(changes).for_each(|(name, change)| tables.write(name, change));
        }
        Ok(is_current)
    }

    async fn claim(
        &self,
        recipes: &[&str],
        now: Timestamp,
        hold: Hold,
        limit: usize,
    ) -> Result<Vec<Stored>> {
        let Tables { rows, due, .. } = &mut *self.tables();
        let due =
            due.iter().take_while(|(at, _)| *at <= now.as_millisecond()).map(|(_, name)| name);
        let own = due.filter(|name| {
            name.split_once('/').is_some_and(|(recipe, _)| recipes.contains(&recipe))
        });
        let claimed = own.filter_map(|name| {
            let row = rows
                .get_mut(name)
                .filter(|row| row.hold.is_none_or(|(_, until)| until < Instant::now()))?;
            (row.hold, row.revision) =
                (Some((hold.holder, Instant::now() + hold.lease)), row.revision + 1);
            Some(row.stored(name))
        });
        Ok(claimed.take(limit).collect())
    }

    async fn list(
        &self,
        recipe: &str,
        status: Status,
        skip: usize,
        limit: usize,
    ) -> Result<Vec<(String, Timestamp)>> {
        let tables = self.tables();
        let all: BTreeSet<_> = tables.with_status(recipe, status).collect();
        Ok(all
            .into_iter()
            .rev()
            .skip(skip)
            .take(limit)
            .map(|(at, id)| (id.to_owned(), instant(at).0))
            .collect())
    }

    async fn count(&self, recipe: &str, status: Status) -> Result<u64> {
        Ok(self.tables().with_status(recipe, status).count() as u64)
    }

    async fn prune(&self, now: Timestamp) -> Result<()> {
        self.tables()
            .rows
            .retain(|_, row| row.expires_at.is_none_or(|at| at > now.as_millisecond()));
        Ok(())
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}
