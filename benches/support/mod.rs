//! What the benchmarks share: figures with their spread, processes to watch, and a real engine.

mod engine;
mod figures;
mod process;

pub use engine::{RealEngine, process_model, service_tasks};
pub use figures::{Samples, heading, milliseconds, row};
pub use process::{Process, own_cpu};
