//! The resources of the Besluiten API.

use bptl_core::{Date, Rsin, Url, Variables, resource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A decision.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Besluit {
    /// Its URL.
    pub url: Url,
    /// Its number.
    pub identificatie: String,
    /// Its type.
    pub besluittype: Url,
    /// The URL of its zaak; empty or null when it has none.
    pub zaak: Option<String>,
    /// The day on which it was taken.
    pub datum: Date,
    /// The day on which it takes effect.
    pub ingangsdatum: Date,
    /// The day on which it lapses.
    pub vervaldatum: Option<Date>,
    /// All other fields, as the server gave them.
    #[serde(flatten)]
    pub other: Variables,
}

/// The link between a besluit and a document that records it.
#[derive(Clone, Deserialize)]
#[non_exhaustive]
pub struct BesluitInformatieobject {
    /// The URL of the link.
    pub url: Url,
    /// The besluit.
    pub besluit: Url,
    /// The document.
    pub informatieobject: Url,
}

resource!(Besluit, BesluitInformatieobject);

/// The fields of a besluit that can be written, apart from its type and zaak.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct BesluitFields {
    /// A number of your own, in place of the server's.
    #[schemars(length(max = 50))]
    pub identificatie: Option<String>,
    /// The organisation that answers for it.
    pub verantwoordelijke_organisatie: Option<Rsin>,
    /// The day on which it was taken, which is not in the future.
    pub datum: Option<Date>,
    /// The day on which it takes effect.
    pub ingangsdatum: Option<Date>,
    /// What was decided, and why.
    pub toelichting: Option<String>,
    /// The body that took it.
    #[schemars(length(max = 50))]
    pub bestuursorgaan: Option<String>,
    /// The day on which it lapses.
    pub vervaldatum: Option<Date>,
    /// Why it lapses.
    #[schemars(extend("enum" = ["tijdelijk", "ingetrokken_overheid", "ingetrokken_belanghebbende", null]))]
    pub vervalreden: Option<String>,
    /// The day of publication.
    pub publicatiedatum: Option<Date>,
    /// The day on which it was sent.
    pub verzenddatum: Option<Date>,
    /// The last day for an objection.
    pub uiterlijke_reactiedatum: Option<Date>,
}
