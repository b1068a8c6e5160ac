//! One harmless read from a service.

use bptl_core::{Api, Context, Executor, Result, Spec, WorkUnit, async_trait, code};
use serde_json::{Value, json};

use super::{Login, own_task};
use crate::{Finding, Kind, Level};

/// An identificatie that no record has.
const NOTHING: &str = "bptl-check-finds-nothing";

struct Probe(Api);

#[async_trait]
impl WorkUnit for Probe {
    type Input = ();
    /// Whether the request needed the right to read.
    type Output = bool;

    fn spec(&self) -> Spec {
        Spec::new("check.probe").needs(self.0)
    }

    async fn perform(&self, cx: &Context, (): ()) -> Result<bool> {
        let service = cx.service(self.0)?;
        let search = |collection| service.get(collection).query("identificatie", NOTHING);
        let list = match self.0.name() {
            "zaken" => search("zaken"),
            "documenten" => search("enkelvoudiginformatieobjecten"),
            "besluiten" => search("besluiten"),
            // A list with entries also shows whether the server spells its URLs as configured.
            "catalogi" => service.get("catalogussen"),
            "autorisaties" => service.get("applicaties").query("clientIds", NOTHING),
            // A search for nobody is refused only after the credentials have passed.
            "brp" => {
                return match service.post("personen").body(&json!({})).read_only().send().await {
                    Err(error) if error.code() != code::REJECTED => Err(error),
                    _ => Ok(true),
                };
            }
            // Any answer at the root of an unknown API shows that it is there.
            _ => {
                return match service.get("").send().await {
                    Err(it)
                        if it.status().is_none()
                            || it.is_transient()
                            || it.code() == code::GATEWAY =>
                    {
                        Err(it)
                    }
                    _ => Ok(false),
                };
            }
        };
        list.first_page::<Value>().await.map(|_| true)
    }
}

pub(super) async fn run(executor: &Executor, login: &Login<'_>) -> Option<Finding> {
    let task = own_task(login.application);
    let finding = match executor.call_with(Probe(login.api), login.choice(), task, ()).await {
        Ok(true) => return None,
        Ok(false) => {
            let what = "it answers, but its credentials could not be tried";
            Finding::new(Level::Note, Kind::Rights, what, "try a topic with `bptl run --dry-run`")
        }
        Err(error) if error.code() == code::FORBIDDEN => {
            let advice = "check the credentials, and that they may read there";
            Finding::new(Level::Error, Kind::Rights, error, advice)
        }
        Err(error) => {
            let advice = "check its `url`, `gateway` and `tls`, and that it is running";
            Finding::new(Level::Error, Kind::Connection, error, advice)
        }
    };
    Some(finding.about(&login.table()))
}
