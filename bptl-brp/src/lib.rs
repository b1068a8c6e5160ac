//! The BRP Personen API 2: work units that check an age and a kinship, and a typed client.

mod client;
pub mod model;
pub mod units;

use bptl_core::Api;
pub use client::{Brp, PERSON_NOT_FOUND};
pub use units::units;

/// The BRP Personen API, version 2.
pub const BRP: Api = Api::new("brp");
