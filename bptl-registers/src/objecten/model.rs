//! The resources of the Objecten and Objecttypen APIs.

use bptl_core::{Date, Url, Variables, resource};
use serde::Deserialize;
use serde_json::Value;

/// An object, as it is on one day.
#[derive(Clone, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// Its URL.
    pub url: Url,
    /// Its objecttype.
    pub r#type: Url,
    /// Its content on that day.
    pub record: Record,
}

/// One state in an object's history.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    /// The version of the objecttype that `data` follows.
    pub type_version: Option<u32>,
    /// The fields that the token may see.
    #[serde(default)]
    pub data: Variables,
    /// A GeoJSON geometry.
    pub geometry: Option<Value>,
    /// The first day of this state.
    pub start_at: Option<Date>,
    /// The first day of the next one.
    pub end_at: Option<Date>,
}

/// A kind of object.
#[derive(Clone, Deserialize)]
#[non_exhaustive]
pub struct Objecttype {
    /// Its URL.
    pub url: Url,
    /// Its name, which need not be unique.
    pub name: String,
    /// Free keys and values.
    #[serde(default)]
    pub labels: Value,
}

resource!(Object, Objecttype);
