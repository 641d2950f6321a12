//! The search for bugs: from a folder of shaders to minimal, deduplicated reports.
//!
//! A campaign's folder holds the truth in `state/`. Everything else in it is rendered from that, so
//! resuming and merging have only the state to deal with.
//!
//! `workers` hands out the jobs. A failure goes through `finding`, `confirming` and `shrinking`,
//! which enter it in the `ledger`, and `report` renders that.

mod compiler;
mod confirming;
mod digest;
mod evidence;
mod finding;
mod folder;
mod groups;
mod ledger;
mod originals;
mod report;
mod schedule;
mod search;
mod shrinking;
mod signature;
#[cfg(test)]
mod signature_tests;
mod state;
mod target;
mod workers;

pub(crate) use compiler::Compiler;
pub(crate) use folder::Folder;
pub(crate) use groups::Known;
pub(crate) use originals::{Source, admit};
pub(crate) use report::{Report, publish};
pub(crate) use schedule::Limits;
pub(crate) use search::{Event, Search};
pub(crate) use state::{Plan, Shard};
pub(crate) use target::{Driver, Target};
pub(crate) use workers::run;
