//! `besluiten.create-besluit`

use bptl_catalogi::{Catalogi, model::Besluittype, with_catalogue};
use bptl_core::{
    Context, Date, Error, Patch, Result, Spec, Url, Variables, WorkUnit, async_trait, at_most_one,
    code, has_values, jiff::Span, variables,
};
use bptl_zaken::{ZAKEN, Zaken};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    BESLUITEN, Besluiten,
    client::{DOCUMENTEN, fitting_document},
    model::{Besluit, BesluitFields},
};

/// How long ago a task may first have run, where the host does not say.
const UNKNOWN_AGE_DAYS: i32 = 30;

/// Records a decision on a zaak, with the documents that hold it.
#[derive(Debug, Clone, Copy)]
pub struct CreateBesluit;

/// The variables that [`CreateBesluit`] reads.
#[derive(Clone, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase")]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Input {
    /// The zaak.
    pub zaak_url: Url,
    /// Its type, by omschrijving or URL. It must belong to the zaak's zaaktype.
    #[schemars(length(min = 1), extend("x-catalogue" = "besluittype"))]
    pub besluittype: String,
    /// Fields of the besluit. By default it is taken today by the zaak's organisation, and takes
    /// effect on that day.
    pub besluit_details: Option<BesluitFields>,
    /// The documents that record it.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    #[builder(default)]
    pub besluit_documenten: Vec<Url>,
}

/// The variables that [`CreateBesluit`] sets.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Output {
    /// The besluit.
    pub besluit_url: Url,
    /// Its number.
    pub besluit_identificatie: String,
}

#[async_trait]
impl WorkUnit for CreateBesluit {
    type Input = Input;
    type Output = Output;

    fn spec(&self) -> Spec {
        with_catalogue(Spec::new("besluiten.create-besluit").needs(BESLUITEN).needs(ZAKEN).needs(DOCUMENTEN))
            .summary("Records a decision on a zaak, with the documents that hold it.")
            .writes(
                "Adds nothing if the zaak has a besluit with the given identificatie, or else a recent one with this type, \
                 toelichting and given dates. It links the documents that are missing.",
            )
            .error(code::CONFLICT, "That besluit differs in another field.")
    }

    async fn perform(&self, cx: &Context, input: Input) -> Result<Output> {
        let mut details = input.besluit_details.unwrap_or_default();
        details.identificatie.take_if(|number| number.trim().is_empty());
        if details.datum.is_some_and(|day| day > cx.today()) {
            return Err(Error::invalid_input("`besluitDetails.datum` lies in the future"));
        }
        let zaken = Zaken::of(cx)?.locked(&input.zaak_url).await?;
        let (cx, zaak) = (zaken.service().context(), zaken.zaak(&input.zaak_url).await?);
        let (besluiten, catalogi) = (Besluiten::of(cx)?, Catalogi::of(cx)?);
        let besluittype: Besluittype = catalogi.named(&zaak.zaaktype, &input.besluittype).await?;
        let mut documents = Vec::new();
        for url in &input.besluit_documenten {
            let url = fitting_document(cx, &besluittype, url).await?;
            if !documents.contains(&url) {
                documents.push(url);
            }
        }

        // Today's version of the type may be a later one than the first run's.
        let of_this_name = |all: &[Besluittype]| {
            Ok(all
                .iter()
                .filter(|it| it.omschrijving == besluittype.omschrijving)
                .map(|it| it.url.clone())
                .collect())
        };
        let wanted = Wanted::new(cx, &details, catalogi.pick(&zaak.zaaktype, of_this_name).await?);
        let datum = details.datum.unwrap_or(cx.today());
        let defaults = variables! {
            "zaak": zaak.url, "besluittype": besluittype.url, "datum": datum, "ingangsdatum": datum,
            "verantwoordelijkeOrganisatie": zaak.verantwoordelijke_organisatie,
        };
        let fields = defaults.with(wanted.given.clone());
        let find = || async { wanted.among(besluiten.of_zaak(&zaak.url).await?) };
        let besluit =
            cx.ensure("besluit", find, || besluiten.create_besluit(&fields)).await?.record;
        for document in documents {
            besluiten.ensure_document(&format!("link {document}"), &besluit.url, &document).await?;
        }
        Ok(Output { besluit_url: besluit.url, besluit_identificatie: besluit.identificatie })
    }
}

/// A besluit has no field for a marker, so it is known by what it says.
struct Wanted {
    given: Variables,
    identity: Variables,
    typen: Vec<Url>,
    /// The first day on which this task may have run.
    since: Date,
}

impl Wanted {
    fn new(cx: &Context, details: &BesluitFields, typen: Vec<Url>) -> Self {
        let identity = match &details.identificatie {
            Some(number) => BesluitFields::builder().identificatie(number).build(),
            None => BesluitFields::builder()
                .toelichting(details.toelichting.clone().unwrap_or_default())
                .maybe_datum(details.datum)
                .maybe_ingangsdatum(details.ingangsdatum)
                .build(),
        };
        let (from, days) = cx
            .created_at()
            .map_or((cx.now(), UNKNOWN_AGE_DAYS), |created| (created.min(cx.now()), 1));
        Self {
            since: details
                .datum
                .unwrap_or(Date(from.date().saturating_sub(Span::new().days(days)))),
            given: Patch::from(details.clone()).into_fields(),
            identity: Patch::from(identity).into_fields(),
            typen,
        }
    }

    /// An older besluit that says the same, or one that has been withdrawn, is another decision.
    fn may_be_own(&self, besluit: &Besluit) -> bool {
        let reason = besluit
            .other
            .get("vervalreden")
            .filter(|it| it.as_str().is_some_and(|it| it.starts_with("ingetrokken")));
        besluit.datum >= self.since
            && reason.is_none_or(|reason| self.given.get("vervalreden") == Some(reason))
    }

    fn among(&self, mut besluiten: Vec<Besluit>) -> Result<Option<Besluit>> {
        let has =
            |besluit: &Besluit, fields| has_values(&Patch::from(besluit).into_fields(), fields);
        let has_type = |besluit: &Besluit| self.typen.contains(&besluit.besluittype);
        let by_number = self.identity.contains_key("identificatie");
        besluiten.retain(|it| {
            has(it, &self.identity) && (by_number || has_type(it) && self.may_be_own(it))
        });
        match at_most_one(besluiten)? {
            Some(other) if !has_type(&other) || !has(&other, &self.given) => {
                Err(Error::conflict(&other.url, "the zaak has this besluit with other fields"))
            }
            same => Ok(same),
        }
    }
}
