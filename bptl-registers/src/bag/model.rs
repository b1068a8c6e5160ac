//! The BAG's resources.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An address.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Adres {
    /// Its number in the BAG.
    pub nummeraanduiding_identificatie: String,
    /// The street.
    pub openbare_ruimte_naam: String,
    /// The number.
    pub huisnummer: u32,
    /// The letter behind the number.
    pub huisletter: Option<String>,
    /// The addition behind that.
    pub huisnummertoevoeging: Option<String>,
    /// The postcode, without a space.
    pub postcode: Option<String>,
    /// The town.
    pub woonplaats_naam: String,
    /// The street and number, as on an envelope.
    pub adresregel5: Option<String>,
    /// The postcode and town, as on an envelope.
    pub adresregel6: Option<String>,
    /// The verblijfsobject, ligplaats or standplaats that has this address.
    pub adresseerbaar_object_identificatie: Option<String>,
    /// The buildings that it is in. A berth or a pitch has none.
    #[serde(default)]
    pub pand_identificaties: Vec<String>,
    /// Whether it is not that object's main address.
    #[serde(default)]
    pub indicatie_nevenadres: bool,
    /// The fields that the municipality is investigating, if any.
    pub inonderzoek: Option<Value>,
}

/// A building.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pand {
    /// Its number in the BAG.
    pub identificatie: String,
    /// The year in which it was built.
    pub oorspronkelijk_bouwjaar: String,
    /// Such as `Pand in gebruik` or `Pand gesloopt`.
    pub status: String,
    /// Its outline, in Rijksdriehoek coordinates (EPSG:28992).
    pub geometrie: Value,
    /// The investigations into its fields, if any.
    pub inonderzoek: Option<Value>,
}
