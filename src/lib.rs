//! Finds bugs in shader compilers and GPU drivers. A [`Fuzzer`] applies a seeded sequence of small,
//! meaning-preserving steps to a SPIR-V module; [`replay`] applies a recorded one again.
//!
//! ```
//! use spirv_fuzz::{FuzzOptions, Fuzzer, ReplayOptions, Shader, replay};
//!
//! let shader = Shader::load(&std::fs::read("fuzz_corpus/insertion_sort.spv")?)?;
//! let variant = Fuzzer::new(&shader, FuzzOptions::default())?.fuzz(7)?;
//! let again = replay(&shader, &variant.sequence.transformation, &ReplayOptions::default())?;
//! assert_eq!(again.variant.module, variant.module);
//! # anyhow::Ok(())
//! ```

#![warn(missing_docs)]

mod analysis;
mod campaign;
#[doc(hidden)]
pub mod cli;
mod corpus;
mod engines;
mod facts;
mod ir;
mod parallel;
mod passes;
pub mod proto;
mod random;
mod scene;
mod shader;
mod system;
mod transformations;
mod vulkan;

pub use engines::fuzz::{FuzzOptions, Fuzzer, Length, Strategy};
pub use engines::replay::{Replay, ReplayOptions, replay};
pub use engines::shrink::{ShrinkOptions, Shrunk, shrink};
pub use shader::{Shader, Variant};
pub use transformations::{Hazard, Outcome};
