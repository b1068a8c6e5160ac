//! `zaken.relate-zaak`

use bptl_core::{Context, Error, Maybe, Result, Spec, Url, Variables, WorkUnit, async_trait};
use futures_util::future::try_join;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    ZAKEN, Zaken,
    model::{AardRelatie, Relatie, Zaak, ZaakFields},
};

/// Links two zaken through their `relevanteAndereZaken`.
#[derive(Debug, Clone, Copy)]
pub struct RelateZaak;

/// The variables that [`RelateZaak`] reads.
#[derive(Clone, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Input {
    /// The zaak that gets the link.
    #[schemars(extend("x-skip" = "absent"))]
    pub hoofd_zaak_url: Url,
    /// The zaak that it points at.
    pub zaak_url: Url,
    /// What that zaak is to the first.
    #[schemars(extend("x-aliases" = ["bijdrageAard"]))]
    pub aard_relatie: AardRelatie,
    /// The link back: `onderwerp` when absent, none when empty. There is none either when
    /// `aardRelatie` is `onderwerp`.
    #[serde(default)]
    #[schemars(extend("default" = "onderwerp", "x-aliases" = ["bijdrageAardOmgekeerdeRichting"]))]
    #[builder(default, into)]
    pub aard_relatie_omgekeerde_richting: Maybe<AardRelatie>,
}

#[async_trait]
impl WorkUnit for RelateZaak {
    type Input = Input;
    type Output = ();

    fn spec(&self) -> Spec {
        Spec::new("zaken.relate-zaak")
            .alias("RelateerZaak")
            .summary("Links two zaken through their `relevanteAndereZaken`.")
            .needs(ZAKEN)
            .writes("Adds only the links that are missing.")
    }

    async fn perform(&self, cx: &Context, input: Input) -> Result<()> {
        let zaken = Zaken::of(cx)?;
        let (main, other) =
            (zaken.zaak_url(&input.hoofd_zaak_url)?, zaken.zaak_url(&input.zaak_url)?);
        if main == other {
            return Err(Error::invalid_input("`hoofdZaakUrl` and `zaakUrl` are the same zaak"));
        }
        let back = match input.aard_relatie_omgekeerde_richting {
            _ if input.aard_relatie == AardRelatie::Onderwerp => None,
            Maybe::Absent => Some(AardRelatie::Onderwerp),
            given => given.value(),
        };
        // Always in the same order, so that two tasks never wait for each other.
        let zaken = zaken.locked((&main).min(&other)).await?.locked((&main).max(&other)).await?;
        let Some(back) = back else {
            return link(&zaken, "link", zaken.zaak(&main).await?, &other, input.aard_relatie)
                .await;
        };
        let (main_zaak, other_zaak) = try_join(zaken.zaak(&main), zaken.zaak(&other)).await?;
        link(&zaken, "link", main_zaak, &other, input.aard_relatie).await?;
        link(&zaken, "link back", other_zaak, &main, back).await
    }
}

async fn link(zaken: &Zaken, step: &str, from: Zaak, to: &Url, aard: AardRelatie) -> Result<()> {
    let is_linked = |zaak: &Zaak| {
        zaak.relevante_andere_zaken
            .iter()
            .any(|it| it.url == *to && it.aard_relatie == aard.as_str())
    };
    if is_linked(&from) {
        zaken.cx().record(bptl_core::Change::Found, &from.url);
        return Ok(());
    }
    let mut relaties = from.relevante_andere_zaken;
    relaties.push(Relatie {
        url: to.clone(),
        aard_relatie: aard.as_str().to_owned(),
        other: Variables::new(),
    });
    let fields = ZaakFields { relevante_andere_zaken: Some(relaties), ..ZaakFields::default() };
    let find = || async { Ok(Some(zaken.zaak(&from.url).await?).filter(is_linked)) };
    let update = || async {
        let updated = Some(zaken.update_zaak(&from.url, &fields).await?).filter(is_linked);
        updated.ok_or_else(|| {
            Error::bad_response(format!("the server did not keep the new relation of {}", from.url))
        })
    };
    zaken.cx().ensure_unique(step, find, update).await.map(drop)
}
