//! Setting a status once.

use std::sync::OnceLock;

use bptl_catalogi::{Catalogi, model::Statustype};
use bptl_core::{Error, Result, Timestamp, Url};

use crate::{
    Zaken,
    model::{NewStatus, Status},
    signature::Signature,
};

/// The error code for a new status on a closed zaak.
pub const ZAAK_CLOSED: &str = "zaak-closed";

struct Wanted<'a> {
    statustype: &'a Statustype,
    toelichting: &'a str,
    reopen: bool,
    signature: Signature,
    task_created: Option<Timestamp>,
}

/// A status of the zaak, as it compares to the wanted one.
struct Seen<'a> {
    status: &'a Status,
    /// It has the wanted type and toelichting.
    is_equal: bool,
    /// It has the wanted type, and this task set it.
    is_own: bool,
}

impl Wanted<'_> {
    fn compare<'a>(&self, history: &'a [Status]) -> Vec<Seen<'a>> {
        let times = history.iter().map(|status| Some(status.datum_status_gezet));
        let seen = history.iter().zip([None].into_iter().chain(times)).map(|(status, previous)| {
            let has_type = status.statustype == self.statustype.url;
            let is_signed =
                self.signature.is_on(status.datum_status_gezet, previous, self.task_created);
            Seen {
                status,
                is_equal: has_type && status.statustoelichting.trim() == self.toelichting,
                is_own: has_type && is_signed,
            }
        });
        seen.collect()
    }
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
        let (cx, toelichting) = (zaken.cx(), toelichting.trim());
        let signature = Signature::of(cx.key().step(step));
        let wanted =
            Wanted { statustype, toelichting, reopen, signature, task_created: cx.created_at() };
        let previous = OnceLock::new();
        let find = || async {
            let history = zaken.statussen(zaak).await?;
            previous.get_or_init(|| history.last().map(|status| status.datum_status_gezet));
            zaken.find_status(zaak, &history, &wanted).await
        };
        let create = || async {
            let status = NewStatus {
                statustype: statustype.url.clone(),
                datum_status_gezet: signature
                    .time(&zaken.service().at(zaak)?, previous.get().copied().flatten())
                    .await,
                statustoelichting: toelichting.to_owned(),
            };
            zaken.add_status(zaak, &status).await
        };
        Ok(cx.ensure(step, find, create).await?.record)
    }

    async fn find_status(
        &self,
        zaak: &Url,
        history: &[Status],
        wanted: &Wanted<'_>,
    ) -> Result<Option<Status>> {
        let history = wanted.compare(history);
        if let Some(own) = history
            .iter()
            .find(|seen| wanted.task_created.is_some() && seen.is_own && seen.is_equal)
        {
            return Ok(Some(own.status.clone()));
        }
        let zaaktype = self.zaaktype_of(zaak).await?;
        let end = Catalogi::of(self.cx())?.end_statustype(&zaaktype).await?;
        let last_closing = history.iter().rfind(|seen| seen.status.statustype == end.url);
        // Only a zaak that has had its eindstatus can be closed, which saves reading the others.
        let is_closed = last_closing.is_some() && self.zaak(zaak).await?.is_closed();
        let standing = match (is_closed, wanted.statustype.is_eindstatus) {
            (true, true) => last_closing,
            (false, true) => None,
            (true, false) if wanted.reopen => None,
            (_, false) => history.last(),
        };
        // Its own status also counts when the task comes back with a corrected toelichting.
        match standing.filter(|seen| seen.is_equal || seen.is_own) {
            None if is_closed && !wanted.reopen => Err(Error::permanent(
                ZAAK_CLOSED,
                format!("the zaak is closed, so it gets no new status: {zaak}"),
            )),
            found => Ok(found.map(|seen| seen.status.clone())),
        }
    }
}
