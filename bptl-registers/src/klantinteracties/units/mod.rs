//! The units of the Klantinteracties API. Each module has a unit with its `Input` and `Output`.

pub mod add_digitaal_adres;
pub mod find_or_create_partij;
pub mod find_partij;
pub mod list_digitale_adressen;
pub mod register_klantcontact;

use bptl_core::AnyUnit;

/// The `klantinteracties.*` units, but for the one about an internetaak.
pub fn units() -> Vec<AnyUnit> {
    vec![
        add_digitaal_adres::AddDigitaalAdres.into(),
        find_or_create_partij::FindOrCreatePartij.into(),
        find_partij::FindPartij.into(),
        list_digitale_adressen::ListDigitaleAdressen.into(),
        register_klantcontact::RegisterKlantcontact.into(),
    ]
}
