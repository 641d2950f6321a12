//! A module's interface, the inputs that we give it, its results and their comparison.
//!
//! [`Inputs::derive`] works out a pipeline and input values from an original. A [`Device`] runs it,
//! or any of its variants, on them.

mod compare;
mod device;
pub(crate) mod format;
mod inputs;
pub(crate) mod number;
mod output;
pub(crate) mod setup;

pub(crate) use compare::Tolerance;
pub(crate) use device::{Device, Outcome};
pub(crate) use inputs::{Inputs, MAX_SIZE, Settings};
pub(crate) use output::Output;
