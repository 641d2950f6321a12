//! A module's interface, the inputs that we give it, its results and their comparison.
//!
//! [`Inputs::derive`] works out a pipeline and input values from an original. A [`Device`] runs it,
//! or any of its variants, on them.

mod allowed;
mod compare;
pub(crate) mod description;
mod device;
pub(crate) mod format;
mod inputs;
pub(crate) mod number;
mod output;
#[cfg(feature = "cli")]
mod picture;
pub(crate) mod ports;
mod resources;
pub(crate) mod setup;
mod tolerance;

pub(crate) use allowed::Allowed;
pub(crate) use compare::{Difference, Yardstick};
pub(crate) use device::{Device, Outcome, Undefined};
#[cfg(feature = "cli")]
pub(crate) use inputs::Interface;
pub(crate) use inputs::{Given, Inputs, MAX_SIZE, Settings, attribute, local_size};
pub(crate) use output::{Output, Place};
pub use resources::{Binding, Image, Resource};
pub(crate) use tolerance::Tolerance;
