//! `zaken.remove-rol`

use bptl_catalogi::{Catalogi, with_catalogue};
use bptl_core::{Context, Error, Maybe, Result, Spec, Url, WorkUnit, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ZAKEN, Zaken, model::Betrokkene};

/// Removes one role, or a type of role from one party or from all.
#[derive(Debug, Clone, Copy)]
pub struct RemoveRol;

/// The variables that [`RemoveRol`] reads.
#[derive(Clone, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase")]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Input {
    /// The zaak.
    pub zaak_url: Url,
    /// The omschrijving of the roltype, exactly. It wins over `rolUrl`.
    #[schemars(length(min = 1), extend("x-required-without" = "rolUrl"))]
    #[schemars(extend("x-catalogue" = "roltype"))]
    pub roltype: Option<String>,
    /// The party that loses this type of role. When it is absent, all do; it may not be empty.
    #[serde(default)]
    #[builder(default, into)]
    pub betrokkene: Maybe<Betrokkene>,
    /// The role.
    pub rol_url: Option<Url>,
}

#[async_trait]
impl WorkUnit for RemoveRol {
    type Input = Input;
    type Output = ();

    fn spec(&self) -> Spec {
        with_catalogue(Spec::new("zaken.remove-rol").needs(ZAKEN))
            .summary("Removes one role, or a type of role from one party or from all.")
            .writes("Removes nothing that is gone.")
    }

    async fn perform(&self, cx: &Context, input: Input) -> Result<()> {
        let (zaken, zaak) = (Zaken::of(cx)?.locked(&input.zaak_url).await?, &input.zaak_url);
        let Some(name) = &input.roltype else {
            let url =
                input.rol_url.ok_or_else(|| Error::invalid_input("give `roltype` or `rolUrl`"))?;
            let rol = zaken.part_at(zaak, &zaken.service().canonical(&url, "rollen")?).await?;
            return zaken.remove_rollen(rol.as_slice()).await;
        };
        let roltype = Catalogi::of(cx)?.roltype(&zaken.zaaktype_of(zaak).await?, name).await?;
        let only = match input.betrokkene {
            Maybe::Absent => None,
            Maybe::Empty => return Err(Error::invalid_input("`betrokkene` is empty")),
            Maybe::Value(party) => {
                Some(party.in_role(&roltype).map_err(|error| error.context("`betrokkene`"))?)
            }
        };
        let mut rollen = zaken.rollen(zaak).await?;
        rollen.retain(|rol| {
            rol.roltype == roltype.url && only.as_ref().is_none_or(|only| only.equals(rol))
        });
        zaken.remove_rollen(&rollen).await
    }
}
