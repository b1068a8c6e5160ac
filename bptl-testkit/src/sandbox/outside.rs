//! What a ZGW server fetches from elsewhere: archive classes, and the objects that zaken are about.

use serde_json::{Value, json};

use super::{request::Request, store::LOCAL};

pub(super) fn resource(request: &Request, path: &str) -> Option<Value> {
    let mut resource = match path {
        "/selectielijst/procestype" => json!({
            "nummer": 1, "jaar": 2020, "naam": "Proef", "omschrijving": "Proef", "toelichting": "Proef", "procesobject": "Proef",
        }),
        "/selectielijst/omschrijving" => {
            json!({ "omschrijving": "Afgedaan", "definitie": "Proef" })
        }
        "/selectielijst/resultaat" => json!({
            "nummer": 1, "naam": "Proef", "herkomst": "Proef", "waardering": "vernietigen", "procestermijn": "nihil",
            "bewaartermijn": "P10Y", "procesType": format!("{LOCAL}/selectielijst/procestype"),
        }),
        _ => json!({ "nummer": path.strip_prefix("/objects/")?.parse::<u64>().ok()? }),
    };
    resource["url"] = request.local_url().into();
    Some(resource)
}
