//! A person in the BRP. Only the fields that were asked for are filled.

use std::fmt;

use bptl_core::{Bsn, Variables};
use serde::Deserialize;

/// A person.
#[derive(Clone, Deserialize)]
#[non_exhaustive]
pub struct Persoon {
    /// The BSN.
    pub burgerservicenummer: Bsn,
    /// The age. There is none for the dead, or when the date of birth is too incomplete.
    pub leeftijd: Option<u32>,
    /// The parents, as the person's own record has them.
    #[serde(default)]
    pub ouders: Vec<Relative>,
    /// The children, as the person's own record has them.
    #[serde(default)]
    pub kinderen: Vec<Relative>,
    /// All other fields, as the server gave them.
    #[serde(flatten)]
    pub other: Variables,
}

/// A parent or a child.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Relative {
    /// The BSN. Many relatives have none, and some have one that finds nobody.
    pub burgerservicenummer: Option<Bsn>,
    /// All other fields, as the server gave them.
    #[serde(flatten)]
    pub other: Variables,
}

impl fmt::Debug for Persoon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Persoon(..)")
    }
}
