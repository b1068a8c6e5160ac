use std::sync::Arc;

use bptl_core::{
    Error, Result,
    service::{Answer, Gateway, GatewayConfig},
};
use serde::Deserialize;

use crate::{Failure, Fate};

/// The status with which an outway or inway marks its own errors.
const NLX_ERROR: u16 = 540;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outway {}

pub(crate) fn open(config: &GatewayConfig) -> Result<Arc<dyn Gateway>> {
    if config.url.url().path().split('/').filter(|part| !part.is_empty()).count() < 2 {
        return Err(Error::configuration(
            "an NLX `url` is {outway}/{serial number of the organisation}/{service}/",
        ));
    }
    Ok(Arc::new(config.read_settings::<Outway>()?))
}

impl Gateway for Outway {
    fn failure(&self, answer: &Answer) -> Option<Error> {
        if answer.status != NLX_ERROR {
            return None;
        }
        let failure = Failure::of(answer);
        let fate = match failure.code.as_str() {
            "ACCESS_DENIED"
            | "UNAUTHORIZED"
            | "INVALID_URL"
            | "SERVICE_DOES_NOT_EXIST"
            | "INVALID_DATA_SUBJECT_HEADER" => Fate::Refused,
            other if other.starts_with("ORDER_") => Fate::Refused,
            _ => Fate::Unknown,
        };
        Some(failure.into_error("NLX", fate))
    }
}
