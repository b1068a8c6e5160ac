//! The units of the Zaken API. Each module has a unit with its `Input` and `Output`.

pub mod add_rol;
pub mod close_zaak;
pub mod create_zaak;
pub mod find_zaak;
pub mod list_objecten;
pub mod list_relaties;
pub mod relate_document;
pub mod relate_object;
pub mod relate_panden;
pub mod relate_zaak;
pub mod set_eigenschap;
pub mod set_resultaat;
pub mod set_status;

use bptl_core::AnyUnit;

/// All `zaken.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![
        add_rol::AddRol.into(),
        close_zaak::CloseZaak.into(),
        create_zaak::CreateZaak.into(),
        find_zaak::FindZaak.into(),
        list_objecten::ListObjecten.into(),
        list_relaties::ListRelaties.into(),
        relate_document::RelateDocument.into(),
        relate_object::RelateObject.into(),
        relate_panden::RelatePanden.into(),
        relate_zaak::RelateZaak.into(),
        set_eigenschap::SetEigenschap.into(),
        set_resultaat::SetResultaat.into(),
        set_status::SetStatus.into(),
    ]
}
