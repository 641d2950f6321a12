//! The reasoning that hazards share. Each test errs on the side of finding a risk.
//! `docs/architecture.md` has the invariants that they keep together.

mod definedness;
mod execution;
mod floats;
mod origins;
mod pointers;
mod steadiness;
mod totality;

pub(crate) use totality::Proposal;
