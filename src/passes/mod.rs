//! The random choice of steps. A pass is a function that tries something at one site; the table says
//! which sites, how often, and which passes should follow it.

mod constants;
mod control_flow;
mod declare;
mod donate;
mod expressions;
mod functions;
mod hints;
mod invent;
mod memory;
mod messages;
mod regions;
mod run;
mod sample;
mod sites;
mod swarm;
mod synonyms;
mod table;

use std::ops::RangeInclusive;

pub(crate) use run::Run;
pub(crate) use sites::Sites;
pub(crate) use table::{FINAL, REPEATED};

use crate::ir::{Block, Function, Inst, Op};

pub(crate) struct Pass {
    pub name: &'static str,
    /// The percentage of its sites that it visits is drawn from this, once for each run.
    pub chance: RangeInclusive<u32>,
    visit: Visit,
    pub follow_ups: &'static [&'static str],
}

/// A pass's sites, and what it does at one. `None` says that nothing, or not all, applied.
enum Visit {
    /// The instructions with certain opcodes.
    Ops(fn(Op) -> bool, fn(&mut Run, Inst) -> Option<()>),
    /// Every instruction before which another can go.
    Gaps(fn(&mut Run, Inst) -> Option<()>),
    Blocks(fn(&mut Run, Block) -> Option<()>),
    Functions(fn(&mut Run, Function) -> Option<()>),
    /// The pass finds its own sites; the first function starts a round and says how many there are.
    Own(fn(&mut Run) -> usize, fn(&mut Run) -> Option<()>),
}

/// The name of each pass, and whether it is a final one.
pub(crate) fn list() -> impl Iterator<Item = (&'static str, bool)> {
    REPEATED.iter().map(|pass| (pass.name, false)).chain(FINAL.iter().map(|pass| (pass.name, true)))
}

impl Pass {
    /// Samples `chance` percent of the sites, stopping once `quota` steps have been added. Sampling
    /// keeps the cost independent of the module's size, and spreads the steps over all of it.
    pub(crate) fn run(&self, run: &mut Run, chance: u32, quota: usize) {
        let goal = run.step_count() + quota;
        let pools = match self.visit {
            Visit::Ops(filter, _) => run.sites.pools(filter),
            Visit::Blocks(_) => run.sites.pools(|op| op == Op::Label),
            Visit::Functions(_) => run.sites.pools(|op| op == Op::Function),
            Visit::Gaps(_) | Visit::Own(..) => Default::default(),
        };
        let sites = match self.visit {
            // Counting added code too would let these passes crowd out those on control flow.
            Visit::Gaps(_) => run.sites.original_code + 50,
            Visit::Own(start, _) => start(run),
            _ => pools.len(),
        };
        let visits = (sites * chance as usize + run.random.below(100)) / 100;
        for _ in 0..visits.min(2 * quota + 4) {
            if run.step_count() >= goal || run.is_full() {
                break;
            }
            run.attempt(|run| match self.visit {
                Visit::Ops(_, visit) => run.pooled(&pools).and_then(|inst| visit(run, inst)),
                Visit::Gaps(visit) => run.gap().and_then(|inst| visit(run, inst)),
                Visit::Blocks(visit) => {
                    let label = run.pooled(&pools)?;
                    visit(run, run.cx.module.block_of(label)?)
                }
                Visit::Functions(visit) => {
                    let header = run.pooled(&pools)?;
                    visit(run, run.cx.module.function_of(header)?)
                }
                Visit::Own(_, visit) => visit(run),
            });
        }
    }
}

/// What nearly every file of passes needs.
mod prelude {
    pub(super) use super::Run;
    pub(super) use super::swarm::Feature;
    pub(super) use crate::facts::Mark;
    pub(super) use crate::ir::opcodes::*;
    pub(super) use crate::ir::*;
    pub(super) use crate::proto::UInt32Pair;
    pub(super) use crate::transformations::kinds::*;
    pub(super) use crate::transformations::{Context, Relevance, Relevance::*, require};
}
