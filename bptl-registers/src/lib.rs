//! Work units for Objecten, Klantinteracties, Notificaties, BAG and BRK.

/// All units of this crate.
pub fn units() -> Vec<bptl_core::AnyUnit> {
    Vec::new()
}
