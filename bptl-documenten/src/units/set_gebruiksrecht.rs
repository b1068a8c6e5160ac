//! `documenten.set-gebruiksrecht`

use std::time::Duration;

use bptl_core::{Context, Result, Spec, Url, WorkUnit, async_trait, duration::back_off, variables};
use bptl_zaken::{MARKER_BRON, ZAKEN, Zaken};
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Documenten,
    locking::{locked_by_unknown, with_locking},
    model::{Document, LockId},
};

const AT_ONCE: usize = 4;
const UNLOCK_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Sets `indicatieGebruiksrecht` to false on each document of a zaak where it is unknown.
#[derive(Debug, Clone, Copy)]
pub struct SetGebruiksrecht;

/// The variables that [`SetGebruiksrecht`] reads.
#[derive(Clone, Deserialize, JsonSchema, bon::Builder)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Input {
    /// The zaak.
    pub zaak_url: Url,
}

#[async_trait]
impl WorkUnit for SetGebruiksrecht {
    type Input = Input;
    type Output = ();

    fn spec(&self) -> Spec {
        with_locking(Spec::new("documenten.set-gebruiksrecht").needs(ZAKEN))
            .alias("SetIndicatieGebruiksrecht")
            .summary("Sets `indicatieGebruiksrecht` to false on each document of a zaak where it is unknown, so that the zaak can be closed.")
            .writes(
                "Leaves finished documents alone, and gives back a lock that the first run left. A lock whose id \
                 the journal does not have is an incident.",
            )
    }

    async fn perform(&self, cx: &Context, input: Input) -> Result<()> {
        let zaken = Zaken::of(cx)?.locked(&input.zaak_url).await?;
        let cx = zaken.service().context();
        let links = zaken.documenten(&input.zaak_url, None).await?;
        let inspected = stream::iter(links).map(|link| inspect(cx, link.informatieobject));
        let unfinished: Vec<_> = inspected.buffered(AT_ONCE).try_collect().await?;
        // Each runs to its end, whatever happens to the others, so that none stays locked.
        let finished = stream::iter(unfinished).map(|document| finish(cx, document));
        let results: Vec<_> = finished.buffer_unordered(AT_ONCE).collect().await;
        let failures = results.into_iter().filter_map(Result::err);
        failures.min_by_key(|failure| failure.is_transient()).map_or(Ok(()), Err)
    }
}

fn lock_step(document: &Document) -> String {
    format!("lock {}", document.url)
}

/// The keyword by which a later run tells the version that this task made.
fn marker(cx: &Context) -> String {
    format!("{MARKER_BRON}:{}", cx.key().step("gebruiksrecht"))
}

/// The document, if there is something to do. All are read before the first is locked.
async fn inspect(cx: &Context, url: Url) -> Result<Option<Document>> {
    let document = Documenten::of(cx)?.document(&url).await?;
    let is_unset = document.indicatie_gebruiksrecht.is_none();
    let holds_lock = cx.recall::<LockId>(&lock_step(&document)).await?.is_some();
    let is_ours = document.trefwoorden.iter().flatten().any(|word| *word == marker(cx));
    match (document.locked, holds_lock) {
        (true, true) => return Ok(Some(document)),
        (true, false) if is_unset || is_ours => return Err(locked_by_unknown(&url)),
        (false, true) => cx.forget(&lock_step(&document)).await?,
        _ => {}
    }
    Ok(is_unset.then_some(document))
}

async fn finish(cx: &Context, document: Option<Document>) -> Result<()> {
    let Some(document) = document else { return Ok(()) };
    let (step, url) = (lock_step(&document), &document.url);
    let cx = &cx.lock(url).await?;
    let documenten = Documenten::of(cx)?;
    let lock = documenten.ensure_locked(&step, url).await?;
    let updated = update(&documenten, url, &lock).await;
    give_back(&Documenten::of(&cx.for_cleanup())?, url, &lock).await?;
    cx.forget(&step).await?;
    updated
}

/// Reads the document again, since it may have changed before the lock was ours.
async fn update(documenten: &Documenten, url: &Url, lock: &LockId) -> Result<()> {
    let document = documenten.document(url).await?;
    if document.indicatie_gebruiksrecht.is_some() {
        return Ok(());
    }
    let mut fields = variables! { "indicatieGebruiksrecht": false };
    if let Some(mut words) = document.trefwoorden {
        words.push(marker(documenten.service().context()));
        fields.insert("trefwoorden".into(), words.into());
    }
    documenten.update(url, lock, fields).await.map(drop)
}

/// Tried more than once: without a durable journal, the next attempt may not have the lock's id.
async fn give_back(documenten: &Documenten, url: &Url, lock: &LockId) -> Result<()> {
    for earlier in 0..UNLOCK_RETRIES {
        match documenten.ensure_unlocked(&format!("unlock {url} {earlier}"), url, lock).await {
            Err(error) if error.is_transient() => {
                let asked = error.retry_after().unwrap_or_default().min(LONGEST_PAUSE);
                tokio::time::sleep(back_off(FIRST_PAUSE, earlier, LONGEST_PAUSE).max(asked)).await;
            }
            result => return result,
        }
    }
    documenten.ensure_unlocked(&format!("unlock {url}"), url, lock).await
}
