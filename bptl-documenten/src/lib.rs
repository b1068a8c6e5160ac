//! The Documenten API: work units that lock and unlock documents and make a zaak ready to close,
//! and a typed client.

mod client;
mod locking;
pub mod model;
pub mod units;

use bptl_core::Api;
pub use client::Documenten;
pub use locking::{DOCUMENT_LOCKED, LOCK_LOST};
pub use units::units;

/// The Documenten API.
pub const DOCUMENTEN: Api = Api::new("documenten").identified_by_url();
