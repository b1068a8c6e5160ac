//! The store on a real file. Two handles on one file stand for two processes.

use std::{path::Path, time::Duration};

use bptl_core::{Entry, Journal, Key, Locks, Result};
use bptl_store::{Store, StoreConfig};
use serde_json::json;
use tokio::time::timeout;

fn key(name: &str) -> Key {
    Key::of(&[name.as_bytes()])
}

fn open(folder: &Path) -> Result<Store> {
    Store::open(&StoreConfig::new(format!("sqlite:{}", folder.join("bptl.db").display())))
}

fn prepare(folder: &Path, sql: &str) {
    rusqlite::Connection::open(folder.join("bptl.db")).unwrap().execute_batch(sql).unwrap();
}

#[tokio::test]
async fn the_journal_survives_a_restart() -> Result<()> {
    let (folder, result) =
        (tempfile::tempdir().unwrap(), json!({ "big": i64::MIN, "text": "Ş\0" }));
    let store = open(folder.path())?;
    for (name, entry) in [
        ("a", Entry::Started),
        ("a", Entry::Done(result.clone())),
        ("b", Entry::Done(json!(null))),
        ("c", Entry::Started),
    ] {
        store.put(key(name), entry).await?;
    }
    store.remove(key("c")).await?;
    drop(store);

    let store = open(folder.path())?;
    assert_eq!(store.get(key("a")).await?, Some(Entry::Done(result)));
    assert_eq!(store.get(key("b")).await?, Some(Entry::Done(json!(null))));
    assert_eq!(store.get(key("c")).await?, None);
    Ok(())
}

#[tokio::test]
async fn format_1_opens_and_a_dead_holders_lock_comes_free() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    prepare(folder.path(), include_str!("format-1.sql"));
    let store = open(folder.path())?;
    assert_eq!(store.get(key("done")).await?, Some(Entry::Done(json!("a-lock-id"))));
    assert_eq!(store.get(key("started")).await?, Some(Entry::Started));
    assert_eq!(store.get(key("old")).await?, None, "entries expire");
    timeout(Duration::from_secs(30), store.acquire(key("done"), Duration::ZERO))
        .await
        .expect("the lock expires")
        .map(drop)
}

#[tokio::test]
async fn a_lock_keeps_out_another_process_for_as_long_as_it_is_held() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (one, other) = (open(folder.path())?, open(folder.path())?);
    let held = one.acquire(key("zaak"), Duration::ZERO).await?;
    drop(other.acquire(key("another zaak"), Duration::ZERO).await?);
    // Longer than its lifetime, so it must have been renewed.
    assert!(
        timeout(Duration::from_secs(4), other.acquire(key("zaak"), Duration::ZERO)).await.is_err()
    );
    drop(held);
    other.acquire(key("zaak"), Duration::ZERO).await.map(drop)
}

#[test]
fn a_file_that_is_not_ours_or_is_newer_is_refused() {
    for (sql, part) in [
        ("CREATE TABLE other (x)", "another program"),
        ("PRAGMA user_version = 99", "from a later release"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        prepare(folder.path(), sql);
        assert!(open(folder.path()).unwrap_err().to_string().contains(part));
    }
    let error =
        Store::open(&StoreConfig::new("postgres://u:hunter2@db/bptl")).unwrap_err().to_string();
    assert!(error.contains("sqlite:PATH") && !error.contains("hunter2"));
}
