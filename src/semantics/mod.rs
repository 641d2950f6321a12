//! What each operation computes, and where it is defined.
//!
//! A [`Computation`] takes operands that are flat lists of [`Value`]s, and gives such a list. It
//! knows nothing of memory, control flow or invocations. Any operands give some result, whatever
//! their shapes, so an invalid module causes no panic here. `docs/interpreter.md` has the rules.

mod addresses;
mod arithmetic;
mod bits;
mod composites;
mod computation;
mod constants;
mod controls;
mod conversions;
pub(crate) mod features;
mod floats;
mod forms;
mod functions;
mod geometry;
pub(crate) mod integers;
mod makeup;
pub(crate) mod named_features;
mod operation;
mod partial;
mod precision;
mod real;
#[cfg(test)]
mod rewrite_tests;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use computation::{Computation, Decorations, Lanes, Operand};
pub(crate) use constants::Constants;
pub(crate) use controls::FloatControls;
pub(crate) use operation::{Operation, Partiality};
pub(crate) use partial::Known;
pub(crate) use precision::Precision;
pub(crate) use real::Real;
pub(crate) use value::{Cause, Danger, Doubt, Origin, Risks, Value};
