//! Work units for templates, mail and any HTTP API.
//!
//! The feature `mail` adds `mail.send`. The feature `letters` adds DOCX, ODT and PDF/A files.

pub mod http;
#[cfg(feature = "letters")]
pub mod letter;
#[cfg(feature = "mail")]
pub mod mail;
pub mod template;
pub mod termijn;

use bptl_core::{AnyUnit, Error, Key, Result, code};

/// All units of this crate.
pub fn units() -> Vec<AnyUnit> {
    vec![
        http::HttpRequest::unconfigured(),
        #[cfg(feature = "mail")]
        mail::SendMail.into(),
        template::Calculate::unconfigured(),
        template::Render.into(),
        termijn::ComputeEinddatum.into(),
    ]
}

/// Keeps the reading and filling of a template off the threads that serve other tasks.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| Err(Error::permanent(code::UNIT_FAULT, "a template panicked")))
}

/// Some services take only a version 4 UUID as a key, and in a log no part of one is masked as a BSN.
fn as_uuid(key: Key) -> String {
    uuid::Builder::from_random_bytes(key.as_u128().to_be_bytes()).into_uuid().to_string()
}
