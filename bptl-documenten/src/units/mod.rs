//! The units of the Documenten API. Each module has a unit with its `Input` and `Output`.

pub mod lock;
pub mod set_gebruiksrecht;
pub mod unlock;

use bptl_core::AnyUnit;

/// All `documenten.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![lock::Lock.into(), set_gebruiksrecht::SetGebruiksrecht.into(), unlock::Unlock.into()]
}
