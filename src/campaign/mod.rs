//! The search for bugs: from a folder of shaders to minimal, deduplicated reports.
//!
//! A campaign's folder holds the truth in `state/`. Everything else in it is rendered from that, so
//! resuming and merging have only the state to deal with.
//!
//! `roster` picks the `sources`, and `admission` tries them as `originals`.
//! `workers` hands out the jobs. `finding` tests a module, and `triage` enters a failure in the
//! `ledger` as a sample. `refining` shrinks and reduces that and finds its `cause`, by which `groups`
//! makes findings of the samples. `report` renders those, and `retest` runs them again.

mod admission;
mod amber;
mod backtrace;
mod cause;
mod circumstance;
mod compiler;
mod confirming;
mod damage;
mod digest;
mod evidence;
mod features;
mod finding;
mod folder;
mod forms;
mod fuzzing;
mod generated;
mod groups;
mod known;
mod leads;
mod ledger;
mod merging;
mod operations;
mod originals;
mod pipeline;
mod reducing;
mod refining;
mod report;
mod retest;
mod roster;
mod routing;
mod sample;
mod schedule;
mod search;
mod shrinking;
mod signature;
#[cfg(test)]
mod signature_tests;
mod sources;
mod state;
mod steering;
mod step_kinds;
mod target;
mod triage;
mod varying;
mod workers;

pub(crate) use admission::admit;
pub(crate) use compiler::Compiler;
pub(crate) use folder::Folder;
pub(crate) use fuzzing::Fuzzing;
pub(crate) use known::Known;
pub(crate) use merging::merge;
pub(crate) use report::{Report, publish};
pub(crate) use retest::{Retested, retest};
pub(crate) use roster::{Selection, Tree};
pub(crate) use schedule::Limits;
pub(crate) use search::{Event, Search};
pub(crate) use sources::Reader;
pub(crate) use state::{Plan, Shard};
pub(crate) use target::{Driver, Target, read_routes};
pub(crate) use workers::run;
