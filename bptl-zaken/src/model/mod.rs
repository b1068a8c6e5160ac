//! The resources of the Zaken API. `Debug` shows only their URLs, since any text may be personal.

mod parts;
mod rol;
mod zaak;

pub use parts::{
    NewStatus, NewZaakobject, Resultaat, Status, ZaakEigenschap, ZaakInformatieobject, Zaakobject,
};
pub use rol::{Betrokkene, BetrokkeneType, Identificatie, NewRol, Rol};
use serde::{Deserialize, Deserializer};
pub use zaak::{AardRelatie, Kenmerk, Relatie, Zaak, ZaakFields};

/// Servers differ in whether an empty field is null or its empty value.
fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
