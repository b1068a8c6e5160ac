//! The Rust samples in the manual, as documentation tests.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/writing-a-unit.md")]
struct WritingAUnit;

#[cfg(doctest)]
#[doc = include_str!("../docs/worker.md")]
struct Worker;

#[cfg(doctest)]
#[doc = include_str!("../docs/documents.md")]
struct Documents;

#[cfg(doctest)]
#[doc = include_str!("../docs/purpose.md")]
struct Purpose;

#[cfg(doctest)]
#[doc = include_str!("../docs/store.md")]
struct Store;

#[cfg(doctest)]
#[doc = include_str!("../docs/operations.md")]
struct Operations;

#[cfg(doctest)]
#[doc = include_str!("../docs/check.md")]
struct Check;

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes.md")]
struct Recipes;
