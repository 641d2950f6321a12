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
//!
//! [`shrink`] cuts a sequence down to the steps that a failure needs, [`explain`] says what they do,
//! [`reduce`] cuts down the module itself, and [`corpus`] has shaders to start from.
//! [`interpret`] says what a shader must compute, and [`generate`] makes up programs for it.
//! Inside libFuzzer or cargo-fuzz, [`Program`] and [`Mutator`] make the tests and [`check`] judges what
//! a compiler makes of them. `examples/fuzz_a_compiler.rs` and `fuzz/` put all this together.
//! None of this needs the default feature, `cli`, which builds the program.

#![warn(missing_docs)]
// The lower layers have helpers that only the program uses. The default build finds real dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod amber;
mod analysis;
#[cfg(feature = "cli")]
mod campaign;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod corpus;
mod engines;
mod facts;
mod interpreter;
mod invent;
mod ir;
mod parallel;
mod passes;
pub mod proto;
mod random;
mod scene;
mod semantics;
mod shader;
#[cfg(feature = "cli")]
mod system;
mod transformations;
#[cfg(feature = "cli")]
mod vulkan;

pub use corpus::{CorpusShader, corpus};
pub use engines::check::{Verdict, check};
pub use engines::explain::{ExplainedStep, Explanation, explain};
pub use engines::fuzz::{FuzzOptions, Fuzzer, Length, Strategy};
pub use engines::generate::{GenerateOptions, OptionalCapability, Program, Stage, generate};
pub use engines::interpret::{Interpretation, interpret};
pub use engines::mutate::Mutator;
pub use engines::reduce::{ReduceOptions, Reduced, reduce};
pub use engines::replay::{Replay, ReplayOptions, replay};
pub use engines::shrink::{ShrinkOptions, Shrunk, shrink};
pub use scene::{Binding, Image, Resource};
pub use shader::{Shader, Variant};
pub use transformations::{Hazard, Outcome};
