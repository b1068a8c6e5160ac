//! The units of the Besluiten API. Each module has a unit with its `Input` and `Output`.

pub mod create_besluit;
pub mod get_besluit;
pub mod list_besluiten;
pub mod relate_document;
pub mod update_besluit;

use bptl_core::AnyUnit;

/// All `besluiten.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![
        create_besluit::CreateBesluit.into(),
        get_besluit::GetBesluit.into(),
        list_besluiten::ListBesluiten.into(),
        relate_document::RelateDocument.into(),
        update_besluit::UpdateBesluit.into(),
    ]
}
