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
mod batch;
mod campaign;
#[doc(hidden)]
pub mod cli;
mod corpus;
mod diff;
mod external;
mod facts;
mod force_red;
mod fuzz;
mod ir;
mod passes;
pub mod proto;
mod random;
mod replay;
mod schedule;
mod shader;
mod shrink;
mod transformations;

pub use fuzz::{FuzzOptions, Fuzzer, Length, Strategy};
pub use replay::{Replay, ReplayOptions, replay};
pub use shader::{Shader, Variant};
pub use shrink::{ShrinkOptions, Shrunk, shrink};
pub use transformations::{Hazard, Outcome};
