//! Moving the deadlines of a zaak once: each move and its marker go in one request.

mod marker;

use std::sync::OnceLock;

use bptl_catalogi::{Catalogi, model::Zaaktype, with_catalogue};
use bptl_core::{Context, Date, Error, Result, Spec, Url};
use jiff::Span;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::marker::is_marker;
pub(crate) use self::marker::{Kind, Move};
use crate::{
    ZAAK_CLOSED, ZAKEN, Zaken,
    model::{Zaak, ZaakFields},
};

/// The deadlines of a zaak after a change.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Deadlines {
    /// When the zaak should be done by the service norm.
    pub einddatum_gepland: Option<Date>,
    /// When it must be done by law.
    pub uiterlijke_einddatum_afdoening: Option<Date>,
}

/// What a unit wants done to a zaak that does not have its marker yet.
pub(crate) struct Plan {
    pub marked: Move,
    /// Later if positive.
    pub shift: i32,
    pub fields: ZaakFields,
}

pub(crate) fn moving_deadlines(name: &str) -> Spec {
    with_catalogue(Spec::new(name).needs(ZAKEN))
        .writes("Moves nothing if the zaak has this task's marker in its `kenmerken`.")
        .error(ZAAK_CLOSED, "The zaak is closed.")
}

/// The day on which the process asked for this, so that a late retry counts the same days.
pub(crate) fn day_of_task(cx: &Context) -> Date {
    cx.created_at().map_or(cx.today(), |created| created.date().min(cx.today()))
}

pub(crate) fn days_between(from: Date, to: Date) -> i32 {
    (to.0 - from.0).get_days()
}

/// `day` plus an ISO 8601 period from the catalogue.
pub(crate) fn after_period(day: Date, period: &str) -> Result<Date> {
    let sum = period.parse::<Span>().and_then(|span| day.checked_add(span));
    sum.map(Date)
        .map_err(|_| Error::bad_response(format!("the zaaktype's term `{period}` is not a period")))
}

pub(crate) fn after_days(day: Date, days: i32) -> Result<Date> {
    let sum = Span::new().try_days(days).and_then(|span| day.checked_add(span));
    sum.map(Date)
        .map_err(|_| Error::invalid_input("the deadline would move past the end of the calendar"))
}

/// Some servers leave the legal deadline to the client.
pub(crate) fn legal_deadline(zaak: &Zaak, zaaktype: &Zaaktype) -> Result<Option<Date>> {
    match (zaak.uiterlijke_einddatum_afdoening, zaak.startdatum, &zaaktype.doorlooptijd) {
        (None, Some(start), Some(period)) if !period.is_empty() => {
            after_period(start, period).map(Some)
        }
        (set, ..) => Ok(set),
    }
}

/// Carries out `plan`, unless this task did. `agrees` compares an earlier run's move with the input.
pub(crate) async fn ensure_moved(
    cx: &Context,
    zaak: &Url,
    agrees: impl Fn(&Move) -> bool,
    plan: impl FnOnce(&Zaak, &Zaaktype) -> Result<Plan>,
) -> Result<Deadlines> {
    let zaken = Zaken::of(cx)?.locked(zaak).await?;
    let (key, unmoved) = (cx.key().step("termijn"), OnceLock::new());
    let find = || async {
        let zaak = zaken.zaak(zaak).await?;
        match Move::made_by(&zaak, key) {
            Some(earlier) if agrees(&earlier) => Ok(Some(zaak)),
            Some(_) => Err(Error::conflict(
                &zaak.url,
                "this task already moved the deadlines, with other input",
            )),
            None => {
                unmoved.get_or_init(|| zaak);
                Ok(None)
            }
        }
    };
    let change = || async {
        let zaak = unmoved.get().expect("the look comes first");
        if zaak.is_closed() {
            return Err(Error::permanent(
                ZAAK_CLOSED,
                format!("the zaak is closed, so its deadlines stay: {}", zaak.url),
            ));
        }
        let zaaktype = Catalogi::of(cx)?.zaaktype(&zaak.zaaktype).await?;
        let Plan { marked, shift, mut fields } = plan(zaak, &zaaktype)?;
        let shifted = |day: Option<Date>| day.map(|day| after_days(day, shift)).transpose();
        fields.einddatum_gepland = shifted(zaak.einddatum_gepland)?;
        fields.uiterlijke_einddatum_afdoening = shifted(legal_deadline(zaak, &zaaktype)?)?;
        fields.kenmerken = Some([&zaak.kenmerken[..], &[marked.to_kenmerk(key)]].concat());
        zaken.update_zaak(&zaak.url, &fields).await
    };
    let Zaak { einddatum_gepland, uiterlijke_einddatum_afdoening, .. } =
        zaken.cx().ensure("termijn", find, change).await?.record;
    Ok(Deadlines { einddatum_gepland, uiterlijke_einddatum_afdoening })
}
