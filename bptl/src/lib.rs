//! Work units for Dutch municipal processes. A repeated task repeats no write.
//!
//! This crate is the front door: all of `bptl-core`, and a module for each feature.
//!
//! | Feature | Adds |
//! |---|---|
//! | `tls` (default) | HTTPS, client certificates and private CAs |
//! | `zaken`, `catalogi`, `documenten`, `besluiten`, `brp` | the units and the typed client of that API |
//! | `objecten`, `klantinteracties`, `internetaken`, `notificaties`, `bag`, `brk` | that module of `registers`; the feature `registers` is all six |
//! | `toolbox` | templates, mail and requests to any HTTP API |
//! | `generate` | `documenten.generate`: letters as DOCX, ODT and PDF/A |
//! | `stuf` | units for StUF systems, and the bridge from StUF |
//! | `logboek` | Logboek Dataverwerkingen records, over OTLP |
//! | `nlx` | NLX and FSC outways |
//! | `worker` | the worker for Camunda 7 and 8, Operaton and Flowable, and the `process.*` units |
//! | `server` | the REST host and hooks |
//! | `pages` | the operator's pages |
//! | `store`, `postgres` | the journal, locks and task log on SQLite, and on PostgreSQL |
//! | `recipe` | recipes: units in a Petri net that is checked, drawn and run in your program |
//! | `modeler` | element templates, and checks of BPMN models |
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
#[cfg(any(
    feature = "bag",
    feature = "brk",
    feature = "klantinteracties",
    feature = "notificaties",
    feature = "objecten"
))]
pub use bptl_registers as registers;
#[cfg(feature = "server")]
pub use bptl_server as server;
#[cfg(feature = "store")]
pub use bptl_store as store;
#[cfg(feature = "stuf")]
pub use bptl_stuf as stuf;
#[cfg(feature = "testkit")]
pub use bptl_testkit as testkit;
#[cfg(feature = "toolbox")]
pub use bptl_toolbox as toolbox;
#[cfg(feature = "worker")]
pub use bptl_worker as worker;
#[cfg(feature = "zaken")]
pub use bptl_zaken as zaken;

/// The units of all the features that are on, for [`ExecutorBuilder::units`].
pub fn units() -> Vec<AnyUnit> {
    let lists = [
        bptl_core::units(),
        #[cfg(feature = "besluiten")]
        besluiten::units(),
        #[cfg(feature = "brp")]
        brp::units(),
        #[cfg(feature = "catalogi")]
        catalogi::units(),
        #[cfg(feature = "documenten")]
        documenten::units(),
        #[cfg(feature = "toolbox")]
        toolbox::units(),
        #[cfg(any(
            feature = "bag",
            feature = "brk",
            feature = "klantinteracties",
            feature = "notificaties",
            feature = "objecten"
        ))]
        registers::units(),
        #[cfg(feature = "stuf")]
        stuf::units(),
        #[cfg(feature = "recipe")]
        recipe::units(),
        #[cfg(feature = "worker")]
        worker::units(),
        #[cfg(feature = "zaken")]
        zaken::units(),
    ];
    lists.concat()
}
