//! The resources of the Documenten API.

use std::fmt;

use bptl_core::{Url, resource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The latest version of an enkelvoudig informatieobject.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Document {
    /// Its URL.
    pub url: Url,
    /// Its title.
    #[serde(default)]
    pub titel: String,
    /// The number of this version.
    pub versie: Option<u32>,
    /// Whether somebody holds its lock.
    pub locked: bool,
    /// Whether its use is restricted. A zaak cannot be closed while this is unknown.
    pub indicatie_gebruiksrecht: Option<bool>,
    /// Its keywords. Servers before Documenten 1.4 have none.
    pub trefwoorden: Option<Vec<String>>,
}

resource!(Document);

/// The key to a document's lock. The server shows it only once, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct LockId(#[schemars(length(min = 1, max = 100))] pub String);

impl fmt::Debug for LockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LockId(..)")
    }
}
