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
//! | `worker` | the worker for Camunda 7 and 8, Operaton and Flowable, and the `process.*` units |
//! | `server` | the REST host and hooks |
//! | `store` | the journal and locks on SQLite |
//! | `modeler` | element templates |
//! | `discover` | `register!` and `discovered()`: units that are found at link time |
//! | `testkit` | the sandbox, the test host and the fault sweep |
//! | `testkit-server` | the sandbox over HTTP, and tests on a real Open Zaak |
//!
//! A feature adds code and registers nothing. Start at [`Executor`] and [`WorkUnit`].

#[cfg(feature = "besluiten")]
pub use bptl_besluiten as besluiten;
#[cfg(feature = "brp")]
pub use bptl_brp as brp;
#[cfg(feature = "catalogi")]
pub use bptl_catalogi as catalogi;
pub use bptl_core::*;
#[cfg(feature = "documenten")]
pub use bptl_documenten as documenten;
#[cfg(feature = "logboek")]
pub use bptl_logboek as logboek;
#[cfg(feature = "modeler")]
pub use bptl_modeler as modeler;
#[cfg(feature = "nlx")]
pub use bptl_nlx as nlx;
#[cfg(feature = "recipe")]
pub use bptl_recipe as recipe;
#[cfg(feature = "server")]
pub use bptl_server as server;
#[cfg(feature = "store")]
pub use bptl_store as store;
#[cfg(feature = "testkit")]
pub use bptl_testkit as testkit;
#[cfg(feature = "worker")]
pub use bptl_worker as worker;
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
        #[cfg(feature = "worker")]
        worker::units(),
        #[cfg(feature = "zaken")]
        zaken::units(),
    ];
    lists.concat()
}
