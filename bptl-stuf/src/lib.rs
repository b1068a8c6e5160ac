//! StUF in both directions: work units for old systems, and a bridge to the ZGW APIs.

/// All units of this crate.
pub fn units() -> Vec<bptl_core::AnyUnit> {
    Vec::new()
}
