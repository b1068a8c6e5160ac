use jiff::{Timestamp, tz::TimeZone};

/// The time zone of every date that a unit writes.
pub static AMSTERDAM: TimeZone = jiff::tz::get!("Europe/Amsterdam");

/// Where units get the time. Tests supply their own.
pub trait Clock: Send + Sync + 'static {
    /// The current instant.
    fn now(&self) -> Timestamp;
}

/// The machine's clock.
#[derive(Debug, Clone, Copy, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
