//! The units of the BAG. Each module has a unit with its `Input` and `Output`.

pub mod find_adres;
pub mod get_pand;

use bptl_core::AnyUnit;

/// All `bag.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![find_adres::FindAdres.into(), get_pand::GetPand.into()]
}
