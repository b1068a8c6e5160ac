//! The connection, on a thread of its own since SQLite blocks.

use std::{
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use bptl_core::{Error, Result, jiff::Timestamp};
use rusqlite::Connection;

use crate::{STORE, journal, locks::HeldLocks, migrations::migrate};

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);

pub(crate) struct Session {
    pub connection: Connection,
    pub held: HeldLocks,
}

type Job = Box<dyn FnOnce(&mut Session) + Send>;

pub(crate) struct Database(Option<(mpsc::Sender<Job>, JoinHandle<()>)>);

pub(crate) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Database {
    pub fn open(path: Option<&Path>, keep: Duration) -> Result<Self> {
        path.map(create_private).transpose().map_err(Error::configuration)?;
        let mut connection = path
            .map_or_else(Connection::open_in_memory, Connection::open)
            .map_err(Error::configuration)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(Error::configuration)?;
        migrate(&mut connection)?;
        // Changing the mode does not wait for another process that is starting too.
        let started = Instant::now();
        while let Err(error) =
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        {
            if started.elapsed() > BUSY_TIMEOUT {
                return Err(Error::configuration(error));
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(1..20)));
        }
        let (jobs, inbox) = mpsc::channel();
        let session = Session { connection, held: HeldLocks::default() };
        let thread = std::thread::Builder::new()
            .name("bptl-store".into())
            .spawn(move || session.serve(&inbox, keep));
        Ok(Self(Some((jobs, thread.map_err(Error::configuration)?))))
    }

    /// Queues work without waiting for it.
    pub fn post(&self, job: impl FnOnce(&mut Session) + Send + 'static) {
        let (jobs, _) = self.0.as_ref().expect("only `drop` takes it");
        // If the thread is gone, `run` reports that.
        let _ = jobs.send(Box::new(job));
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Session) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, result) = tokio::sync::oneshot::channel();
        self.post(move |session| drop(reply.send(job(session))));
        let failed = |error: &dyn std::fmt::Display| {
            Error::transient(STORE, format!("the store failed: {error}"))
        };
        result.await.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
    }
}

impl Drop for Database {
    /// Waits for the queue, so that a program that ends has given back its locks.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.0.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

impl Session {
    fn serve(mut self, inbox: &mpsc::Receiver<Job>, keep: Duration) {
        let (mut next_beat, mut next_prune) = (Instant::now(), Instant::now());
        loop {
            if Instant::now() >= next_beat {
                next_beat = Instant::now() + HEARTBEAT;
                warn_if_failed(self.renew_locks());
            }
            if Instant::now() >= next_prune {
                next_prune = Instant::now() + PRUNE_EVERY;
                warn_if_failed(journal::prune(&self.connection, keep));
            }
            let wake = if self.held.is_empty() { next_prune } else { next_beat };
            match inbox.recv_timeout(wake.saturating_duration_since(Instant::now())) {
                Ok(job) => job(&mut self),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}

pub(crate) fn warn_if_failed(result: rusqlite::Result<()>) {
    if let Err(error) = result {
        tracing::warn!("the store failed: {error}");
    }
}

/// The journal holds lock ids, so only the owner may read the file.
fn create_private(path: &Path) -> std::io::Result<()> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Closing a file that exists would drop the locks that SQLite holds on it in this process.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
