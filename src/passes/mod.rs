//! The random choice of steps. A pass is a function that tries something at one site; the table says
//! which sites, how often, and which passes should follow it.

mod control_flow;
mod declare;
mod donate;
mod dressing;
mod expressions;
mod functions;
mod hints;
mod invent;
mod live;
mod memory;
mod pass;
mod regions;
mod run;
mod sample;
mod sites;
mod synonyms;
mod table;

pub(crate) use pass::Pass;
pub(crate) use run::Run;
pub(crate) use sites::Sites;
pub(crate) use table::{DRESSING, FINAL, REPEATED};

/// The name of each pass, and whether it is a final one.
pub(crate) fn list() -> impl Iterator<Item = (&'static str, bool)> {
    REPEATED
        .iter()
        .map(|pass| (pass.name, false))
        .chain(FINAL.iter().chain(DRESSING).map(|pass| (pass.name, true)))
}

/// What nearly every file of passes needs.
mod prelude {
    pub(super) use super::Run;
    pub(super) use crate::facts::Mark;
    pub(super) use crate::invent::{Host, is_small};
    pub(super) use crate::ir::opcodes::*;
    pub(super) use crate::ir::operands::*;
    pub(super) use crate::ir::*;
    pub(super) use crate::proto::UInt32Pair;
    pub(super) use crate::transformations::descriptors::{describe, describe_use};
    pub(super) use crate::transformations::kinds::*;
    pub(super) use crate::transformations::pointers::{is_in_storage_buffer, memory_has};
    pub(super) use crate::transformations::{Context, Proposal, Relevance, Relevance::*, require};
}
