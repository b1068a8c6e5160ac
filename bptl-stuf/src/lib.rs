//! StUF in both directions: work units for old systems, and a bridge to the ZGW APIs.
//!
//! The [`units()`] speak Zaak- en Documentservices 1.1 and 1.2 to a zaaksysteem, and StUF-BG 3.10 to
//! a register of persons. A [`Bridge`] takes such messages from an old application, does the work on
//! the ZGW APIs or hands it to a process, and answers in StUF.

mod bridge;
mod client;
mod fault;
mod message;
mod model;
mod operation;
mod persoon;
pub mod units;
mod xml;

use bptl_core::Api;
pub use bridge::{Bridge, BridgeConfig, Codes, SenderConfig};
pub use model::Relation;
pub use operation::Operation;
pub use units::units;

/// Zaak- en Documentservices.
pub const ZDS: Api = Api::new("zds").with_settings(client::Settings::check);

/// StUF-BG 3.10.
pub const BG: Api = Api::new("stuf-bg").with_settings(client::Settings::check);
