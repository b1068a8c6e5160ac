use bptl_core::{Context, Error, Result, Service, service::Request};
use serde::Deserialize;

use super::{
    BRK, Locatie,
    model::{Adres, Gerechtigde, Perceel},
};
use crate::address::Address;

/// A task's client for the BRK. It notes each holder with a BSN as a data subject.
#[derive(Debug, Clone)]
pub struct Brk(Service);

impl Brk {
    /// The client of a unit that needs [`BRK`].
    pub fn of(cx: &Context) -> Result<Self> {
        cx.service(BRK).map(Self)
    }

    /// The untyped client, for calls that this one lacks.
    pub fn service(&self) -> &Service {
        &self.0
    }

    /// The parcel or apartment right with a designation such as `Utrecht C 1277`, if there is one.
    pub async fn named(&self, aanduiding: &str) -> Result<Vec<Perceel>> {
        let aanduiding = aanduiding.split_whitespace().collect::<Vec<_>>().join(" ");
        self.read(self.search().query("kadastraleAanduiding", aanduiding)).await
    }

    /// The parcels and apartment rights of exactly this address: number 1 is not 1A.
    pub async fn at(&self, locatie: &Locatie) -> Result<Vec<Perceel>> {
        match locatie.address()? {
            Some(Address::Nummeraanduiding(id)) => {
                self.read(self.search().query("nummeraanduidingIdentificatie", id)).await
            }
            Some(Address::Postal(postal)) => {
                let is_asked =
                    |it: &Adres| postal.is(it.huisnummer, &it.huisletter, &it.huisnummertoevoeging);
                let mut percelen = self.read(postal.ask(self.search())).await?;
                percelen.retain(|perceel| perceel.adressen.iter().any(is_asked));
                Ok(percelen)
            }
            None => Err(Error::invalid_input(
                "`kadastraleAanduiding`, `postcode` with `huisnummer`, or \
                 `nummeraanduidingIdentificatie` is missing",
            )),
        }
    }

    fn search(&self) -> Request {
        self.0.get("kadastraalonroerendezaken").query("expand", "zakelijkGerechtigden")
    }

    async fn read(&self, request: Request) -> Result<Vec<Perceel>> {
        let answer: Answer = request.json().await?;
        let percelen: Vec<_> = (answer._embedded.kadastraal_onroerende_zaken.into_iter())
            .map(|it| Perceel {
                zakelijk_gerechtigden: it._embedded.zakelijk_gerechtigden,
                ..it.perceel
            })
            .collect();
        let holders = percelen.iter().flat_map(|perceel| &perceel.zakelijk_gerechtigden);
        for bsn in holders.filter_map(|holder| holder.persoon.as_ref()?.bsn()) {
            self.0.context().note_subject(&bsn);
        }
        Ok(percelen)
    }
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    _embedded: Embedded,
}

#[derive(Deserialize)]
struct Expanded {
    #[serde(flatten)]
    perceel: Perceel,
    #[serde(default)]
    _embedded: Embedded,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Embedded {
    kadastraal_onroerende_zaken: Vec<Expanded>,
    zakelijk_gerechtigden: Vec<Gerechtigde>,
}
