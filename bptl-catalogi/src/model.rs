//! The resources of the Catalogi API, with the fields that units need.

use bptl_core::{Date, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A catalogue of one organisation.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Catalogus {
    /// Its URL.
    pub url: Url,
    /// Its short name.
    pub domein: String,
    /// The organisation that owns it.
    pub rsin: String,
}

/// One version of a kind of zaak.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Zaaktype {
    /// The URL of this version.
    pub url: Url,
    /// The catalogue that it is in.
    pub catalogus: Url,
    /// The code that all versions share.
    pub identificatie: String,
    /// Its name.
    #[serde(default)]
    pub omschrijving: String,
    /// The confidentiality that its zaken get.
    pub vertrouwelijkheidaanduiding: Option<String>,
    /// Whether it is still unpublished.
    #[serde(default)]
    pub concept: bool,
    /// The first day on which it is valid.
    pub begin_geldigheid: Date,
    /// The last day on which it is valid.
    pub einde_geldigheid: Option<Date>,
    /// The legal term, as an ISO 8601 period such as `P56D`.
    pub doorlooptijd: Option<String>,
    /// The term that the organisation aims for.
    pub servicenorm: Option<String>,
    /// Whether its zaken may be suspended.
    #[serde(default)]
    pub opschorting_en_aanhouding_mogelijk: bool,
    /// Whether its zaken may be extended.
    #[serde(default)]
    pub verlenging_mogelijk: bool,
    /// By how much at most.
    pub verlengingstermijn: Option<String>,
    #[serde(default, skip_serializing)]
    pub(crate) informatieobjecttypen: Vec<String>,
}

impl Zaaktype {
    /// Whether the two are versions of one zaaktype.
    pub fn is_version_of(&self, other: &Zaaktype) -> bool {
        self.catalogus == other.catalogus && self.identificatie == other.identificatie
    }
}

/// A status that zaken of one zaaktype can have.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Statustype {
    /// Its URL.
    pub url: Url,
    /// Its name.
    #[serde(default)]
    pub omschrijving: String,
    /// Its place in the order. The first need not be 1.
    pub volgnummer: u32,
    /// Whether it closes the zaak.
    #[serde(default)]
    pub is_eindstatus: bool,
}

/// A role that a party can have in zaken of one zaaktype.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Roltype {
    /// Its URL.
    pub url: Url,
    /// Its name.
    pub omschrijving: String,
    /// Its kind in the standard, such as `initiator` or `behandelaar`.
    #[serde(default)]
    pub omschrijving_generiek: String,
}

/// A result that zaken of one zaaktype can have.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Resultaattype {
    /// Its URL.
    pub url: Url,
    /// Its name.
    pub omschrijving: String,
}

/// One version of a kind of document.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Informatieobjecttype {
    /// Its URL.
    pub url: Url,
    /// Its name.
    pub omschrijving: String,
    /// The confidentiality that its documents get.
    pub vertrouwelijkheidaanduiding: Option<String>,
    /// The first day on which it is valid.
    pub begin_geldigheid: Date,
    /// The last day on which it is valid.
    pub einde_geldigheid: Option<Date>,
}

/// One version of a kind of decision.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Besluittype {
    /// Its URL.
    pub url: Url,
    /// Its name.
    #[serde(default)]
    pub omschrijving: String,
    /// The URLs of the kinds of document that can record it.
    #[serde(default)]
    pub informatieobjecttypen: Vec<String>,
    /// The first day on which it is valid.
    pub begin_geldigheid: Date,
    /// The last day on which it is valid.
    pub einde_geldigheid: Option<Date>,
}

/// A property that zaken of one zaaktype can have.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Eigenschap {
    /// Its URL.
    pub url: Url,
    /// Its name.
    pub naam: String,
    /// The form of its values.
    pub specificatie: Option<Specificatie>,
}

/// The form of a property's values.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Specificatie {
    /// `tekst`, `getal`, `datum` or `datum_tijd`.
    pub formaat: String,
    /// The most characters. For a number: the digits before the comma and after it, as in `8,2`.
    pub lengte: String,
    /// The only values allowed, if any are listed.
    pub waardenverzameling: Option<Vec<String>>,
}
