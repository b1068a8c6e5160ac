//! Work units for templates, mail and any HTTP API.

/// All units of this crate.
pub fn units() -> Vec<bptl_core::AnyUnit> {
    Vec::new()
}
