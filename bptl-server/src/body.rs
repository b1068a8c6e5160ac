use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    http::StatusCode,
};
use bptl_core::{Variables, without_values};
use serde_json::Value;

use crate::reply::Refusal;

const MAX_BYTES: usize = Variables::MAX_BYTES;
const TIMEOUT: Duration = Duration::from_secs(10);

/// Reads JSON, within the limits of size and time.
pub(crate) async fn read_json(body: Body) -> Result<Value, Refusal> {
    let too_large = || {
        Refusal::detail(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The request is larger than {} MiB.", MAX_BYTES >> 20),
        )
    };
    if body.size_hint().lower() > MAX_BYTES as u64 {
        return Err(too_large());
    }
    let too_slow = |_| {
        Refusal::detail(
            StatusCode::REQUEST_TIMEOUT,
            format!("The request did not arrive within {TIMEOUT:?}."),
        )
    };
    let bytes = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_BYTES))
        .await
        .map_err(too_slow)?
        .map_err(|error| match error.into_inner().is::<http_body_util::LengthLimitError>() {
            true => too_large(),
            false => Refusal::detail(StatusCode::BAD_REQUEST, "The body of the request is broken."),
        })?;
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(
        |error| {
            Refusal::detail(
                StatusCode::BAD_REQUEST,
                format!("JSON parse error - {}", without_values(&error.to_string())),
            )
        },
    )
}
