//! The tools with which a repeated task repeats no write.

mod ensure;
mod journal;
mod locks;
mod records;
mod remember;
mod writes;

pub use ensure::{Ensured, Resource, at_most_one};
pub use journal::{Entry, Journal, MemoryJournal};
pub(crate) use locks::{Held, ProcessLocks};
pub use locks::{LockGuard, Locks};
pub use remember::IfStarted;
pub(crate) use writes::Writes;
