//! The units of the BRP. Each module has a unit with its `Input` and `Output`.

pub mod degree_of_kinship;
pub mod get_persoon;
pub mod is_above_age;
pub mod search_personen;

use bptl_core::AnyUnit;

/// All `brp.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![
        degree_of_kinship::DegreeOfKinship.into(),
        get_persoon::GetPersoon.into(),
        is_above_age::IsAboveAge.into(),
        search_personen::SearchPersonen.into(),
    ]
}
