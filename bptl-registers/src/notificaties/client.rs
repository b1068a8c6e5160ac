use bptl_core::{Context, Error, Result, Service, did_you_mean};
use serde::Deserialize;

use super::NOTIFICATIES;

/// The error code for a kanaal that the server does not have.
pub const UNKNOWN_KANAAL: &str = "unknown-kanaal";

/// A channel of notifications.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Kanaal {
    /// Its name.
    pub naam: String,
    /// The names of the kenmerken that its notifications have.
    #[serde(default)]
    pub filters: Vec<String>,
}

/// A task's client for the Notificaties API.
#[derive(Debug, Clone)]
pub struct Notificaties(Service);

impl Notificaties {
    /// The client of a unit that needs [`NOTIFICATIES`].
    pub fn of(cx: &Context) -> Result<Self> {
        cx.service(NOTIFICATIES).map(Self)
    }

    /// The untyped client, for calls that this one lacks.
    pub fn service(&self) -> &Service {
        &self.0
    }

    /// The kanaal with this name. It is cached.
    pub async fn kanaal(&self, naam: &str) -> Result<Kanaal> {
        let pick = |all: &Vec<Kanaal>| {
            all.iter().find(|kanaal| kanaal.naam == naam).cloned().ok_or_else(|| {
                let hint = did_you_mean(naam, all.iter().map(|kanaal| &kanaal.naam));
                Error::permanent(UNKNOWN_KANAAL, format!("there is no kanaal `{naam}`{hint}"))
            })
        };
        self.0.pick_cached("kanalen", || self.0.get("kanaal").list(), pick).await
    }
}

impl Kanaal {
    /// Its own name for a kenmerk, which it spells `object_type` where a notification has `objectType`.
    pub(super) fn filter(&self, kenmerk: &str) -> Option<&String> {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        self.filters.iter().find(|filter| plain(filter) == plain(kenmerk))
    }
}
