//! Open Klant's internetaken as a source of tasks, and the mail that tells an employee of one.

mod calls;
pub mod notify_actor;
mod source;

use bptl_core::AnyUnit;
pub use source::{Internetaken, InternetakenConfig};

/// The unit `klantinteracties.notify-actor`.
pub fn units() -> Vec<AnyUnit> {
    vec![notify_actor::NotifyActor.into()]
}
