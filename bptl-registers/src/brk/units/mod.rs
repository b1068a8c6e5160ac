//! The units of the BRK. Each module has a unit with its `Input` and `Output`.

pub mod find_percelen;

use bptl_core::AnyUnit;

/// All `brk.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![find_percelen::FindPercelen.into()]
}
