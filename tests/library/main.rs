//! Tests of the public API. They pass without the `cli` feature too.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod extremes;
mod findings;
mod in_process;
mod invented;
mod layers;
mod live;
mod manual;
mod meaning;
mod properties;
mod recordings;
mod reduction;
