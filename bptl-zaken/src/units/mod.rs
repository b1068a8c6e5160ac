//! The units of the Zaken API. Each module has a unit with its `Input` and `Output`.

pub mod add_notitie;
pub mod add_rol;
pub mod close_zaak;
pub mod create_zaak;
pub mod extend_zaak;
pub mod find_zaak;
pub mod get_zaak;
pub mod list_documenten;
pub mod list_objecten;
pub mod list_relaties;
pub mod reassign_rol;
pub mod relate_document;
pub mod relate_object;
pub mod relate_panden;
pub mod relate_zaak;
pub mod remove_document;
pub mod remove_eigenschap;
pub mod remove_resultaat;
pub mod remove_rol;
pub mod resume_zaak;
pub mod search_zaken;
pub mod set_eigenschap;
pub mod set_resultaat;
pub mod set_status;
pub mod suspend_zaak;
pub mod update_notitie;
pub mod update_zaak;

use bptl_core::AnyUnit;

/// All `zaken.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![
        add_notitie::AddNotitie.into(),
        add_rol::AddRol.into(),
        close_zaak::CloseZaak.into(),
        create_zaak::CreateZaak.into(),
        extend_zaak::ExtendZaak.into(),
        find_zaak::FindZaak.into(),
        get_zaak::GetZaak.into(),
        list_documenten::ListDocumenten.into(),
        list_objecten::ListObjecten.into(),
        list_relaties::ListRelaties.into(),
        reassign_rol::ReassignRol.into(),
        relate_document::RelateDocument.into(),
        relate_object::RelateObject.into(),
        relate_panden::RelatePanden.into(),
        relate_zaak::RelateZaak.into(),
        remove_document::RemoveDocument.into(),
        remove_eigenschap::RemoveEigenschap.into(),
        remove_resultaat::RemoveResultaat.into(),
        remove_rol::RemoveRol.into(),
        resume_zaak::ResumeZaak.into(),
        search_zaken::SearchZaken.into(),
        set_eigenschap::SetEigenschap.into(),
        set_resultaat::SetResultaat.into(),
        set_status::SetStatus.into(),
        suspend_zaak::SuspendZaak.into(),
        update_notitie::UpdateNotitie.into(),
        update_zaak::UpdateZaak.into(),
    ]
}
