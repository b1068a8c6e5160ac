//! Recipes through the program: its commands, the REST routes, hooks, pages, and being killed.

mod commands;
#[path = "../../../tests/postgres/databases.rs"]
mod databases;
mod killing;
mod server;
mod serving;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/recipes");
