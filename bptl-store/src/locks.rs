use std::{collections::HashMap, time::Duration};

use bptl_core::{Key, LockGuard, Locks, Result, async_trait, duration::back_off};

use crate::{
    Store,
    database::{HEARTBEAT, Session, now, warn_if_failed},
};

/// How many heartbeats a holder may miss.
const MISSED_BEATS: u32 = 3;

/// The locks of this process by their holder, each with its key and lifetime in milliseconds.
pub(crate) type HeldLocks = HashMap<i64, (String, i64)>;

struct Guard {
    store: Store,
    holder: i64,
}

#[async_trait]
impl Locks for Store {
    async fn acquire(&self, key: Key, outlast: Duration) -> Result<LockGuard> {
        let lifetime = (outlast + HEARTBEAT * MISSED_BEATS).as_millis() as i64;
        // Made first, so that a wait that is cancelled gives back a lock that it has just won.
        let guard = Guard { store: self.clone(), holder: fastrand::i64(..) };
        let (holder, mut misses) = (guard.holder, 0);
        while !self
            .0
            .run(move |session| session.try_lock(key.to_string(), holder, lifetime))
            .await?
        {
            tokio::time::sleep(back_off(
                Duration::from_millis(2),
                misses,
                Duration::from_millis(50),
            ))
            .await;
            misses += 1;
        }
        Ok(Box::new(guard))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let holder = self.holder;
        self.store.0.post(move |session| warn_if_failed(session.unlock(holder)));
    }
}

impl Session {
    fn try_lock(&mut self, key: String, holder: i64, lifetime: i64) -> rusqlite::Result<bool> {
        let sql = "INSERT INTO locks (key, holder, expires_at) VALUES (?1, ?2, ?3 + ?4)
                   ON CONFLICT (key) DO UPDATE SET holder = ?2, expires_at = ?3 + ?4 WHERE expires_at < ?3";
        let is_won =
            self.connection.prepare_cached(sql)?.execute((&key, holder, now(), lifetime))? == 1;
        if is_won {
            self.held.insert(holder, (key, lifetime));
        }
        Ok(is_won)
    }

    fn unlock(&mut self, holder: i64) -> rusqlite::Result<()> {
        let Some((key, _)) = self.held.remove(&holder) else { return Ok(()) };
        self.connection
            .prepare_cached("DELETE FROM locks WHERE key = ? AND holder = ?")?
            .execute((key, holder))
            .map(drop)
    }

    pub fn renew_locks(&self) -> rusqlite::Result<()> {
        let mut renew = self
            .connection
            .prepare_cached("UPDATE locks SET expires_at = ? WHERE key = ? AND holder = ?")?;
        self.held.iter().try_for_each(|(holder, (key, lifetime))| {
            renew.execute((now() + lifetime, key, holder)).map(drop)
        })
    }
}
