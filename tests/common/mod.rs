//! What the test binaries share.

// Each uses a different part.
#![allow(dead_code, unused_imports)]

pub mod checks;
mod environments;
pub mod mutation;
mod seeds;

pub use environments::VULKAN_ENVIRONMENTS;
pub use seeds::{assert_usually, seed, seeds};
