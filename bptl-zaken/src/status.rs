//! Setting a status once.
//!
//! A status has no field for a marker, and its toelichting is for the citizen. So a task signs its
//! status with the last four digits of the time in microseconds, which it takes from its key.

use std::{sync::OnceLock, time::Duration};

use bptl_catalogi::{Catalogi, model::Statustype};
use bptl_core::{Error, Key, Result, Timestamp, Url};

use crate::{
    Zaken,
    model::{NewStatus, Status},
};

/// The error code for a new status on a closed zaak.
pub const ZAAK_CLOSED: &str = "zaak-closed";

const SIGNATURES: i64 = 10_000;
/// How far an engine's clock may be ahead for a task to still know its own overtaken status.
const CLOCK_TOLERANCE_MICROS: i64 = 300_000_000;

struct Wanted<'a> {
    statustype: &'a Statustype,
    toelichting: &'a str,
    signature: i64,
    task_created: Option<Timestamp>,
}

impl Wanted<'_> {
    fn is_signed(&self, status: &Status) -> bool {
        status.datum_status_gezet.as_microsecond().rem_euclid(SIGNATURES) == self.signature
    }

    /// Also when the task comes back with a corrected toelichting.
    fn is_met_by(&self, status: &Status) -> bool {
        let says_the_same = status.statustoelichting.trim() == self.toelichting;
        status.statustype == self.statustype.url && (says_the_same || self.is_signed(status))
    }

    fn was_set_as(&self, status: &Status) -> bool {
        let is_since = |created: Timestamp| {
            status.datum_status_gezet.as_microsecond()
                >= created.as_microsecond() - CLOCK_TOLERANCE_MICROS
        };
        self.is_met_by(status) && self.is_signed(status) && self.task_created.is_some_and(is_since)
    }
}

fn signature_of(key: Key) -> i64 {
    // Never a whole millisecond, which is what most other clients write.
    (key.as_u128() % SIGNATURES as u128) as i64 | 1
}

impl Zaken {
    /// Sets a status, unless it is the current one or this task set it before.
    ///
    /// On a closed zaak it fails with [`ZAAK_CLOSED`], unless `reopen`. The unit also needs the
    /// Catalogi API.
    pub async fn ensure_status(
        &self,
        step: &str,
        zaak: &Url,
        statustype: &Statustype,
        toelichting: &str,
        reopen: bool,
    ) -> Result<Status> {
        let zaken = self.locked(zaak).await?;
        let cx = zaken.cx();
        let wanted = Wanted {
            statustype,
            toelichting: toelichting.trim(),
            signature: signature_of(cx.key().step(step)),
            task_created: cx.created_at(),
        };
        let current_since = OnceLock::new();
        let find = || async {
            let history = zaken.statussen(zaak).await?;
            current_since.get_or_init(|| history.last().map(|status| status.datum_status_gezet));
            zaken.find_status(zaak, &history, &wanted, reopen).await
        };
        let create = || async {
            let now = zaken.service().at(zaak)?.now();
            let after = current_since.get().copied().flatten();
            let status = new_status(cx.key().step(step), statustype, toelichting, now, after).await;
            zaken.add_status(zaak, &status).await
        };
        Ok(cx.ensure(step, find, create).await?.record)
    }

    async fn find_status(
        &self,
        zaak: &Url,
        history: &[Status],
        wanted: &Wanted<'_>,
        reopen: bool,
    ) -> Result<Option<Status>> {
        if let Some(own) = history.iter().find(|status| wanted.was_set_as(status)) {
            return Ok(Some(own.clone()));
        }
        let zaaktype = self.zaaktype_of(zaak).await?;
        let ends = |all: &[Statustype]| {
            Ok(all.iter().find(|it| it.is_eindstatus).map(|it| it.url.clone()))
        };
        let end = Catalogi::of(self.cx())?.pick(&zaaktype, ends).await?;
        let last_closing = history.iter().rfind(|status| Some(&status.statustype) == end.as_ref());
        // Only a zaak that has had its eindstatus can be closed, which saves reading the others.
        let is_closed = last_closing.is_some() && self.zaak(zaak).await?.is_closed();
        let standing = match (is_closed, wanted.statustype.is_eindstatus) {
            (true, true) => last_closing,
            (false, true) => None,
            (true, false) if reopen => None,
            (_, false) => history.last(),
        };
        match standing.filter(|status| wanted.is_met_by(status)) {
            None if is_closed && !reopen => Err(Error::permanent(
                ZAAK_CLOSED,
                format!("the zaak is closed, so it gets no new status: {zaak}"),
            )),
            found => Ok(found.cloned()),
        }
    }
}

/// A status signed by `key`, timed after the current status and not after the server's `now`.
pub(crate) async fn new_status(
    key: Key,
    statustype: &Statustype,
    toelichting: &str,
    now: Timestamp,
    after: Option<Timestamp>,
) -> NewStatus {
    let (now, after) = (now.as_microsecond(), after.map(|after| after.as_microsecond()));
    let latest = after.map_or(now, |after| now.max(after + SIGNATURES));
    let stamp = latest - (latest - signature_of(key)).rem_euclid(SIGNATURES);
    // The server's clock has passed both `now` and the current status; wait out what remains.
    let ahead = stamp - after.map_or(now, |after| now.max(after));
    if let Ok(ahead @ 1..) = u64::try_from(ahead) {
        tokio::time::sleep(Duration::from_micros(ahead)).await;
    }
    let stamp = jiff::Timestamp::from_microsecond(stamp).unwrap_or(jiff::Timestamp::MAX);
    NewStatus {
        statustype: statustype.url.clone(),
        datum_status_gezet: Timestamp(stamp),
        statustoelichting: toelichting.trim().to_owned(),
    }
}
