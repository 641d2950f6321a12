//! Tests of the public API. They pass without the `cli` feature too.

#[path = "../common/mod.rs"]
mod common;

mod extremes;
mod invented;
mod properties;
mod recordings;
