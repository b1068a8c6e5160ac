//! A catalogue in outline, and how it is put on a server through the Catalogi API.

use std::collections::BTreeMap;

use bptl_core::{Date, Error, Result, Rsin};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Admin;

/// A catalogue for tests, read from TOML. [`Catalogue::DEMO`] shows the format.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    /// The organisation that owns it.
    pub rsin: Rsin,
    /// Its name: at most five characters.
    pub domein: String,
    #[serde(default)]
    informatieobjecttypen: Vec<String>,
    #[serde(default)]
    besluittypen: Vec<String>,
    zaaktypen: Vec<Zaaktype>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Zaaktype {
    identificatie: String,
    omschrijving: Option<String>,
    vertrouwelijkheidaanduiding: Option<String>,
    #[serde(default = "one_version")]
    versions: Vec<Version>,
    statustypen: Vec<Statustype>,
    roltypen: Vec<Roltype>,
    resultaattypen: Vec<String>,
    #[serde(default)]
    eigenschappen: Vec<Eigenschap>,
    /// The identificaties of zaaktypen that have no deelzaaktypen themselves.
    #[serde(default)]
    deelzaaktypen: Vec<String>,
    /// Those of the catalogue that it has; all by default.
    informatieobjecttypen: Option<Vec<String>>,
    /// Whether its zaken may be suspended and extended.
    #[serde(default = "yes")]
    termijnen_verschuifbaar: bool,
}

fn yes() -> bool {
    true
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Version {
    #[serde(deserialize_with = "date")]
    begin: Date,
    #[serde(default, deserialize_with = "some_date")]
    einde: Option<Date>,
    #[serde(default)]
    concept: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Statustype {
    volgnummer: u32,
    omschrijving: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Roltype {
    omschrijving: String,
    generiek: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Eigenschap {
    naam: String,
    formaat: String,
    lengte: String,
    #[serde(default)]
    waarden: Vec<String>,
}

const LONG_AGO: &str = "2020-01-01";

fn one_version() -> Vec<Version> {
    vec![Version { begin: LONG_AGO.parse().expect("a date"), einde: None, concept: false }]
}

/// TOML has dates of its own, so users write them with and without quotes.
fn date<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Date, D::Error> {
    let text = toml::Value::deserialize(from)?.to_string();
    text.trim_matches('"').parse().map_err(serde::de::Error::custom)
}

fn some_date<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Date>, D::Error> {
    date(from).map(Some)
}

/// Where the parts of a [`Catalogue`] are on a server.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Installed {
    /// Its RSIN.
    pub rsin: String,
    /// Its domein.
    pub domein: String,
    /// The URL of the catalogus.
    pub url: String,
    /// The identificatie of its first zaaktype.
    pub identificatie: String,
    /// The URL of the last published version of that zaaktype.
    pub zaaktype: String,
    /// The URLs of each zaaktype's versions, in the order of the file.
    pub versions: BTreeMap<String, Vec<String>>,
    /// The URL of each informatieobjecttype.
    pub informatieobjecttypen: BTreeMap<String, String>,
    /// The URL of each besluittype.
    pub besluittypen: Vec<String>,
}

impl Catalogue {
    /// The text of the sandbox's own catalogue.
    pub const DEMO: &str = include_str!("demo-catalogue.toml");

    /// The sandbox's own catalogue.
    pub fn demo() -> Self {
        Self::from_toml(Self::DEMO).expect("the demo catalogue is valid")
    }

    /// Reads a catalogue.
    pub fn from_toml(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(Error::configuration)
    }

    /// Creates and publishes the catalogue. The server fetches archive classes from the sandbox
    /// whose root is `helper`.
    pub(crate) async fn install(&self, admin: &Admin, helper: &str) -> Result<Installed> {
        let owner = json!({ "domein": self.domein, "rsin": self.rsin, "contactpersoonBeheerNaam": "Beheer" });
        let url = admin.create("catalogi/api/v1/catalogussen", owner).await?;
        let mut installer = Installer {
            admin,
            helper,
            catalogus: &url,
            documents: BTreeMap::new(),
            besluiten: Vec::new(),
        };
        for name in &self.informatieobjecttypen {
            let fields = json!({ "vertrouwelijkheidaanduiding": "zaakvertrouwelijk", "informatieobjectcategorie": "brief" });
            let url = installer.shared_type("informatieobjecttypen", name, fields).await?;
            installer.documents.insert(name.clone(), url);
        }
        for name in &self.besluittypen {
            let documents: Vec<_> = installer.documents.values().collect();
            let fields =
                json!({ "publicatieIndicatie": false, "informatieobjecttypen": documents });
            let url = installer.shared_type("besluittypen", name, fields).await?;
            installer.besluiten.push(url);
        }
        let (mut versions, mut published) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut in_order: Vec<_> = self.zaaktypen.iter().collect();
        in_order.sort_by_key(|zaaktype| !zaaktype.deelzaaktypen.is_empty());
        for zaaktype in in_order {
            for version in &zaaktype.versions {
                let url = installer.zaaktype(zaaktype, version, &versions).await;
                let url = url.map_err(|error| {
                    error.context(format!("zaaktype `{}`", zaaktype.identificatie))
                })?;
                versions.entry(zaaktype.identificatie.clone()).or_default().push(url.clone());
                published.extend((!version.concept).then_some((&zaaktype.identificatie, url)));
            }
        }
        let zaaktypen = published.iter().map(|(_, url)| url);
        for url in installer.documents.values().chain(&installer.besluiten).chain(zaaktypen) {
            admin.post(&format!("{url}/publish"), json!({})).await?;
        }
        let is_published = |zaaktype: &&Zaaktype| zaaktype.versions.iter().any(|it| !it.concept);
        let first = self.zaaktypen.iter().find(is_published).map(|it| &it.identificatie);
        let main = published.into_iter().rfind(|(identificatie, _)| Some(*identificatie) == first);
        let (identificatie, zaaktype) =
            main.ok_or_else(|| Error::configuration("the catalogue has no published zaaktype"))?;
        Ok(Installed {
            rsin: self.rsin.to_string(),
            domein: self.domein.clone(),
            identificatie: identificatie.clone(),
            zaaktype,
            versions,
            informatieobjecttypen: installer.documents,
            besluittypen: installer.besluiten,
            url,
        })
    }
}

struct Installer<'a> {
    admin: &'a Admin,
    helper: &'a str,
    catalogus: &'a str,
    documents: BTreeMap<String, String>,
    besluiten: Vec<String>,
}

impl Installer<'_> {
    async fn shared_type(&self, collection: &str, name: &str, mut fields: Value) -> Result<String> {
        fields["catalogus"] = self.catalogus.into();
        fields["omschrijving"] = name.into();
        fields["beginGeldigheid"] = LONG_AGO.into();
        self.admin.create(&format!("catalogi/api/v1/{collection}"), fields).await
    }

    async fn zaaktype(
        &self,
        zaaktype: &Zaaktype,
        version: &Version,
        earlier: &BTreeMap<String, Vec<String>>,
    ) -> Result<String> {
        let deelzaaktypen = zaaktype.deelzaaktypen.iter().map(|name| {
            earlier.get(name).ok_or_else(|| {
                Error::configuration(format!("no zaaktype `{name}` can be its deelzaaktype"))
            })
        });
        let deelzaaktypen: Vec<_> =
            deelzaaktypen.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let may_move = zaaktype.termijnen_verschuifbaar;
        let name = zaaktype.omschrijving.as_ref().unwrap_or(&zaaktype.identificatie);
        let mut fields = json!({
            "catalogus": self.catalogus,
            "identificatie": zaaktype.identificatie,
            "vertrouwelijkheidaanduiding": zaaktype.vertrouwelijkheidaanduiding.as_deref().unwrap_or("zaakvertrouwelijk"),
            "beginGeldigheid": version.begin, "eindeGeldigheid": version.einde, "versiedatum": version.begin,
            "indicatieInternOfExtern": "extern", "handelingInitiator": "Indienen", "handelingBehandelaar": "Beoordelen",
            "doorlooptijd": "P56D", "servicenorm": "P28D", "verlengingstermijn": may_move.then_some("P42D"),
            "opschortingEnAanhoudingMogelijk": may_move, "verlengingMogelijk": may_move, "deelzaaktypen": deelzaaktypen, "publicatieIndicatie": false,
            "productenOfDiensten": [], "gerelateerdeZaaktypen": [], "besluittypen": self.besluiten,
            "referentieproces": { "naam": name },
            "selectielijstProcestype": format!("{}selectielijst/procestype", self.helper),
        });
        for text in ["omschrijving", "doel", "aanleiding", "onderwerp", "verantwoordelijke"] {
            fields[text] = name.chars().take(50).collect::<String>().into();
        }
        let url = self.admin.create("catalogi/api/v1/zaaktypen", fields).await?;
        for (collection, mut part) in self.parts(zaaktype) {
            part["zaaktype"] = url.as_str().into();
            self.admin.create(&format!("catalogi/api/v1/{collection}"), part).await?;
        }
        Ok(url)
    }

    fn parts(&self, zaaktype: &Zaaktype) -> Vec<(&'static str, Value)> {
        let statussen =
            zaaktype.statustypen.iter().map(|Statustype { volgnummer, omschrijving }| {
                ("statustypen", json!({ "volgnummer": volgnummer, "omschrijving": omschrijving }))
            });
        let rollen = zaaktype.roltypen.iter().map(|Roltype { omschrijving, generiek }| {
            ("roltypen", json!({ "omschrijving": omschrijving, "omschrijvingGeneriek": generiek }))
        });
        let resultaten = zaaktype.resultaattypen.iter().map(|omschrijving| {
            let fields = json!({
                "omschrijving": omschrijving,
                "resultaattypeomschrijving": format!("{}selectielijst/omschrijving", self.helper),
                "selectielijstklasse": format!("{}selectielijst/resultaat", self.helper),
                "archiefnominatie": "vernietigen", "archiefactietermijn": "P10Y",
                "brondatumArchiefprocedure": { "afleidingswijze": "afgehandeld" },
            });
            ("resultaattypen", fields)
        });
        let eigenschappen = zaaktype.eigenschappen.iter().map(|Eigenschap { naam, formaat, lengte, waarden }| {
            let specificatie = json!({ "formaat": formaat, "lengte": lengte, "kardinaliteit": "1", "waardenverzameling": waarden });
            ("eigenschappen", json!({ "naam": naam, "definitie": naam, "specificatie": specificatie }))
        });
        let has =
            |name| zaaktype.informatieobjecttypen.as_ref().is_none_or(|own| own.contains(name));
        let documents = self.documents.iter().filter(|(name, _)| has(name)).zip(1..).map(|((_, url), number)| {
            (
                "zaaktype-informatieobjecttypen",
                json!({ "informatieobjecttype": url, "volgnummer": number, "richting": "intern" }),
            )
        });
        statussen.chain(rollen).chain(resultaten).chain(eigenschappen).chain(documents).collect()
    }
}
