//! The units of the Notificaties API. Each module has a unit with its `Input` and `Output`.

pub mod publish;

use bptl_core::AnyUnit;

/// All `notificaties.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![publish::Publish.into()]
}
