use bptl_core::{Bsn, Context, Error, Result, Service};
use serde::Deserialize;
use serde_json::json;

use crate::{BRP, model::Persoon};

/// The error code for a BSN that the BRP does not know.
pub const PERSON_NOT_FOUND: &str = "person-not-found";

const MOST_PER_REQUEST: usize = 20;

/// A task's client for the BRP.
#[derive(Debug, Clone)]
pub struct Brp(Service);

impl Brp {
    /// The client of a unit that needs [`BRP`].
    pub fn of(cx: &Context) -> Result<Self> {
        cx.service(BRP).map(Self)
    }

    /// The untyped client, for calls that this one lacks.
    pub fn service(&self) -> &Service {
        &self.0
    }

    /// The persons with these BSNs, in any order, with only these dotted `fields` and the BSN.
    /// A BSN that finds nobody is left out.
    pub async fn personen(&self, bsns: &[Bsn], fields: &[&str]) -> Result<Vec<Persoon>> {
        #[derive(Deserialize)]
        struct Found {
            personen: Vec<Persoon>,
        }
        let asked = fields.iter().copied().filter(|field| *field != "burgerservicenummer");
        let fields: Vec<_> = ["burgerservicenummer"].into_iter().chain(asked).collect();
        let mut personen = Vec::new();
        for bsns in bsns.chunks(MOST_PER_REQUEST) {
            let query = json!({ "type": "RaadpleegMetBurgerservicenummer", "burgerservicenummer": bsns, "fields": fields });
            let found: Found = self.0.post("personen").body(&query).read_only().json().await?;
            personen.extend(
                found.personen.into_iter().filter(|it| bsns.contains(&it.burgerservicenummer)),
            );
        }
        Ok(personen)
    }

    /// The person with this BSN.
    pub async fn persoon(&self, bsn: &Bsn, fields: &[&str]) -> Result<Option<Persoon>> {
        Ok(self.personen(std::slice::from_ref(bsn), fields).await?.pop())
    }
}

pub(crate) fn not_found(variable: &str, bsn: &Bsn) -> Error {
    let typo = if bsn.passes_eleven_test() { "" } else { ", which fails the eleven test" };
    Error::permanent(
        PERSON_NOT_FOUND,
        format!("the BRP has nobody with the BSN in `{variable}`{typo}"),
    )
}
