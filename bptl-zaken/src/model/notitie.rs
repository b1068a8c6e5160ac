use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The fields of a note on a zaak.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct NotitieFields {
    /// Its title.
    #[schemars(length(min = 1, max = 255))]
    pub onderwerp: Option<String>,
    /// Its text.
    #[schemars(length(min = 1))]
    pub tekst: Option<String>,
    /// Its author.
    #[schemars(length(max = 255))]
    pub aangemaakt_door: Option<String>,
    /// Whether the initiator may see it too. A new note is `intern`.
    #[schemars(extend("enum" = ["intern", "extern", null]))]
    pub notitie_type: Option<String>,
    /// Whether it is finished. A new note is `concept`.
    #[schemars(extend("enum" = ["concept", "definitief", null]))]
    pub status: Option<String>,
}
