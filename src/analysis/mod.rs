//! What can be worked out from a module alone. Most of it extends [`crate::ir::Module`].

mod availability;
mod calls;
mod edges;
mod operands;
mod regions;
mod rules;
mod usage;
mod verify;

pub(crate) use operands::Demand;
pub(crate) use regions::Region;
pub(crate) use rules::{MAX_MEMBERS, MAX_PARAMETERS};
pub(crate) use usage::{Access, Usage};
pub(crate) use verify::{operands_fit, verify, verify_function};
