//! The units of the Catalogi API. Each module has a unit with its `Input` and `Output`.

pub mod find_type;
pub mod find_zaaktype;
pub mod list_typen;

use bptl_core::AnyUnit;

/// All `catalogi.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![
        find_type::FindType.into(),
        find_zaaktype::FindZaaktype.into(),
        list_typen::ListTypen.into(),
    ]
}
