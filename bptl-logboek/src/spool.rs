//! The folder in which batches wait, a file each. Several processes may share it.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind::NotFound, Read, Write},
    path::{Path, PathBuf},
};

use bptl_core::{SpanId, jiff::Timestamp};

/// Marks the files that are ours, since each is sent and deleted.
const WAITING: &str = "otlp";

#[derive(Clone)]
pub(crate) struct Spool(PathBuf);

/// A batch that no other process sends while this is held.
pub(crate) struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Spool {
    /// Fails unless files can be made there.
    pub fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let spool = Self(folder.canonicalize()?);
        let probe = spool.new_path();
        File::create_new(&probe).and_then(|_| fs::remove_file(probe))?;
        Ok(spool)
    }

    fn new_path(&self) -> PathBuf {
        self.0.join(format!("{:020}-{}.part", Timestamp::now().as_nanosecond(), SpanId::random()))
    }

    /// A batch is either whole and on the disk, or not there.
    pub fn add(&self, batch: &str) -> io::Result<()> {
        let part = self.new_path();
        let written = File::create_new(&part)
            .and_then(|mut file| file.write_all(batch.as_bytes()).and_then(|()| file.sync_all()))
            .and_then(|()| fs::rename(&part, part.with_extension(WAITING)));
        written.inspect_err(|_| drop(fs::remove_file(&part)))?;
        if cfg!(unix) { File::open(&self.0)?.sync_all() } else { Ok(()) }
    }

    /// The oldest first.
    pub fn waiting(&self) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.0)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == WAITING));
        paths.sort_unstable();
        Ok(paths)
    }
}

impl Claim {
    /// The batch with its content, unless another process has it.
    pub fn take(path: PathBuf) -> io::Result<Option<(Self, Vec<u8>)>> {
        let mut file = match File::options().read(true).write(true).open(&path) {
            Err(error) if error.kind() == NotFound => return Ok(None),
            file => file?,
        };
        match file.try_lock() {
            Err(TryLockError::Error(error)) => Err(error),
            Ok(()) if path.try_exists()? => {
                let mut content = Vec::new();
                file.read_to_end(&mut content)?;
                Ok(Some((Self { path, _lock: file }, content)))
            }
            _ => Ok(None),
        }
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }

    /// Keeps it for an operator, out of the way of the others.
    pub fn set_aside(self) -> io::Result<PathBuf> {
        let aside = self.path.with_extension("rejected");
        fs::rename(&self.path, &aside).map(|()| aside)
    }
}

/// Runs file work off the runtime's threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> bptl_core::Result<T> {
    let result = tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into()));
    result.map_err(|error| crate::unavailable(format_args!("its spool failed: {error}")))
}
