use std::time::Duration;

use bptl_core::{Entry, Error, Journal, Key, Result, async_trait};
use rusqlite::{Connection, OptionalExtension, Params};

use crate::{STORE, Store, database::now};

#[async_trait]
impl Journal for Store {
    async fn get(&self, key: Key) -> Result<Option<Entry>> {
        let row = self.0.run(move |session| {
            let sql = "SELECT result FROM journal WHERE key = ?";
            session
                .connection
                .query_row(sql, [key.to_string()], |row| row.get::<_, Option<String>>(0))
                .optional()
        });
        let damaged = |_| Error::permanent(STORE, format!("journal entry {key} is damaged"));
        let entry = |result: Option<String>| {
            result.map_or(Ok(Entry::Started), |text| serde_json::from_str(&text).map(Entry::Done))
        };
        row.await?.map(entry).transpose().map_err(damaged)
    }

    async fn put(&self, key: Key, entry: Entry) -> Result<()> {
        let result = match entry {
            Entry::Started => None,
            Entry::Done(result) => Some(result.to_string()),
        };
        let sql = "INSERT OR REPLACE INTO journal (key, result, written_at) VALUES (?, ?, ?)";
        self.0
            .run(move |session| durably(&session.connection, sql, (key.to_string(), result, now())))
            .await
    }

    async fn remove(&self, key: Key) -> Result<()> {
        self.0
            .run(move |session| {
                durably(&session.connection, "DELETE FROM journal WHERE key = ?", [key.to_string()])
            })
            .await
    }
}

/// Waits for the disk, which a lock need not: none outlives a power cut.
fn durably(connection: &Connection, sql: &str, params: impl Params) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let written = connection.execute(sql, params);
    connection.execute_batch("PRAGMA synchronous = NORMAL").and(written).map(drop)
}

pub(crate) fn prune(connection: &Connection, keep: Duration) -> rusqlite::Result<()> {
    connection
        .execute("DELETE FROM journal WHERE written_at < ?", [now() - keep.as_millis() as i64])?;
    connection.execute("DELETE FROM locks WHERE expires_at < ?", [now()]).map(drop)
}
