//! `zaken.add-notitie`

use bptl_core::{
    Context, Error, Patch, Result, Spec, Url, Variables, WorkUnit, async_trait, at_most_one, code,
    has_values, variables,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ZAKEN, Zaken, model::NotitieFields};

/// Adds a note to a zaak. It needs Open Zaak, or Zaken 1.7.
#[derive(Debug, Clone, Copy)]
pub struct AddNotitie;

/// The variables that [`AddNotitie`] reads.
#[derive(Clone, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Input {
    /// The zaak.
    pub zaak_url: Url,
    /// The note. It needs an `onderwerp` and a `tekst`.
    #[schemars(extend("required" = ["onderwerp", "tekst"]))]
    pub notitie: NotitieFields,
}

/// The variables that [`AddNotitie`] sets.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Output {
    /// The note.
    pub notitie_url: Url,
}

#[derive(Deserialize)]
struct Notitie {
    url: Url,
    #[serde(flatten)]
    fields: Variables,
}

#[async_trait]
impl WorkUnit for AddNotitie {
    type Input = Input;
    type Output = Output;

    fn spec(&self) -> Spec {
        Spec::new("zaken.add-notitie")
            .summary("Adds a note to a zaak. It needs Open Zaak, or Zaken 1.7.")
            .needs(ZAKEN)
            .writes("Adds nothing if the zaak has a note with this onderwerp, tekst and author.")
            .error(code::CONFLICT, "That note has another `notitieType` or `status`.")
    }

    async fn perform(&self, cx: &Context, input: Input) -> Result<Output> {
        let NotitieFields {
            onderwerp: Some(onderwerp), tekst: Some(tekst), aangemaakt_door, ..
        } = &input.notitie
        else {
            return Err(Error::invalid_input("`notitie` needs an `onderwerp` and a `tekst`"));
        };
        let zaken = Zaken::of(cx)?.locked(&input.zaak_url).await?;
        let zaak = zaken.zaak_url(&input.zaak_url)?;
        let service = zaken.service().at(&zaak)?;
        let identity = variables! { "gerelateerdAan": zaak, "onderwerp": onderwerp, "tekst": tekst, "aangemaaktDoor": aangemaakt_door };
        let fields = Patch::from(input.notitie.clone())
            .into_fields()
            .with(variables! { "gerelateerdAan": zaak });
        let find = || async {
            let request = service.get("zaaknotities").query("gerelateerdAan", &zaak);
            let equal =
                request.list_where(|it: &Notitie| has_values(&it.fields, &identity)).await?;
            match equal.iter().find(|it| !has_values(&it.fields, &fields)) {
                Some(other) => Err(Error::conflict(
                    &other.url,
                    "the zaak has this note with another type or status",
                )),
                None => at_most_one(equal.into_iter().map(|it| it.url)),
            }
        };
        let create = || async {
            Ok(service.post("zaaknotities").body(&fields).json::<Notitie>().await?.url)
        };
        Ok(Output { notitie_url: zaken.cx().ensure("notitie", find, create).await?.record })
    }
}
