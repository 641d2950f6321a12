//! A pass, and how its sites are sampled.

use std::ops::RangeInclusive;

use super::run::Run;
use crate::invent::Host as _;
use crate::ir::{Block, Function, Inst, Op};

pub(crate) struct Pass {
    pub name: &'static str,
    /// The percentage of its sites that it visits is drawn from this, once for each run.
    pub chance: RangeInclusive<u32>,
    pub(super) visit: Visit,
    pub follow_ups: &'static [&'static str],
}

/// A pass's sites, and what it does at one. `None` says that nothing, or not all, applied.
pub(super) enum Visit {
    /// The instructions with certain opcodes.
    Ops(fn(Op) -> bool, fn(&mut Run, Inst) -> Option<()>),
    /// Every instruction before which another can go.
    Gaps(fn(&mut Run, Inst) -> Option<()>),
    Blocks(fn(&mut Run, Block) -> Option<()>),
    Functions(fn(&mut Run, Function) -> Option<()>),
    /// The pass finds its own sites; the first function starts a round and says how many there are.
    Own(fn(&mut Run) -> usize, fn(&mut Run) -> Option<()>),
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
