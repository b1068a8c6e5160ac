//! Work units for Dutch municipal processes. A repeated task repeats no write.
//!
//! This crate is the front door: all of `bptl-core`, and a module for each feature.
//!
//! | Feature | Adds |
//! |---|---|
//! | `tls` (default) | HTTPS, client certificates and private CAs |
//! | `zaken`, `documenten`, `brp` | the units and the typed client of that API |
//! | `catalogi` | cached look-ups in a catalogue |
//! | `nlx` | NLX and FSC outways |
//! | `testkit` | the sandbox, the test host and the fault sweep |
//! | `testkit-server` | the sandbox over HTTP, and tests on a real Open Zaak |
//!
//! A feature adds code and registers nothing. Start at [`Executor`] and [`WorkUnit`].

#[cfg(feature = "brp")]
pub use bptl_brp as brp;
#[cfg(feature = "catalogi")]
pub use bptl_catalogi as catalogi;
pub use bptl_core::*;
#[cfg(feature = "documenten")]
pub use bptl_documenten as documenten;
#[cfg(feature = "nlx")]
pub use bptl_nlx as nlx;
#[cfg(feature = "testkit")]
pub use bptl_testkit as testkit;
#[cfg(feature = "zaken")]
pub use bptl_zaken as zaken;

/// The units of all the features that are on, for [`ExecutorBuilder::units`].
pub fn units() -> Vec<AnyUnit> {
    let lists = [
        bptl_core::units(),
        #[cfg(feature = "brp")]
        brp::units(),
        #[cfg(feature = "documenten")]
        documenten::units(),
        #[cfg(feature = "zaken")]
        zaken::units(),
    ];
    lists.concat()
}
