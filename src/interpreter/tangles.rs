//! Whether the invocations at a subgroup operation are those that every device brings together.
//!
//! The interpreter reconverges as early as it can. A device that is not asked to must do so only where
//! the whole subgroup has stayed in step, and may let invocations of different iterations meet.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::invocation::Invocation;
use super::program::{Program, Slot};
use super::run::Run;

/// Later turns are hashed into the last one.
const MAX_TURNS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tangle {
    Sure,
    /// They may run the operation in several groups.
    MaySplit,
    /// Others may join them too.
    MayMix,
}

/// An instance of a branch outside all loops, with a hash of the ways that were taken from there on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Turn {
    instance: u64,
    ways: u64,
}

impl Invocation {
    /// Notes the branch that it is at. `way` is `None` if the condition is open.
    #[cold]
    pub fn note_turn(&mut self, program: &Program, way: Option<u64>) {
        if self.is_exploring {
            return;
        }
        let ways = FxBuildHasher.hash_one(way.ok_or(self.number));
        let is_new = !self.is_in_loop(program) && self.turns.len() < MAX_TURNS;
        match self.turns.last_mut() {
            Some(last) if !is_new => last.ways = FxBuildHasher.hash_one((last.ways, ways)),
            _ => self.turns.push(Turn { instance: self.instance(program), ways }),
        }
    }

    fn is_in_loop(&self, program: &Program) -> bool {
        self.stack().any(|pc| program.sources[pc as usize].inner_loop.is_some())
    }
}

impl Run<'_> {
    /// Of the `lanes` that wait at one instance of an operation.
    pub fn tangle(&mut self, subgroup: &[Invocation], lanes: &[usize]) -> Tangle {
        let (program, first) = (self.program, &subgroup[lanes[0]]);
        let differ = |slot: Slot| {
            let bits = first.get(slot).exact_bits();
            bits.is_none()
                || lanes.iter().any(|&lane| subgroup[lane].get(slot).exact_bits() != bits)
        };
        let is_whole = lanes.len() == subgroup.len();
        if program.may_not_reconverge {
            // Neither a break nor a continue leaves its selection by the merge block.
            let mut loops = first.stack().flat_map(|pc| program.loops_around(pc));
            if loops.any(|around| !is_whole || differ(around.continues)) {
                return Tangle::MayMix;
            }
            if !is_whole && !self.took_one_path(subgroup, lanes) {
                return Tangle::MaySplit;
            }
        }
        // Even maximal reconvergence does not join those that reach one case by different selectors.
        let mut switches = first.stack().flat_map(|pc| program.switches_around(pc));
        if switches.any(|cases| differ(cases.selector)) { Tangle::MaySplit } else { Tangle::Sure }
    }

    /// Whether they have stayed together since the last branch that the whole subgroup reached.
    fn took_one_path(&mut self, subgroup: &[Invocation], lanes: &[usize]) -> bool {
        let mut arrivals: FxHashMap<u64, usize> = FxHashMap::default();
        for turn in subgroup.iter().flat_map(|invocation| &invocation.turns) {
            *arrivals.entry(turn.instance).or_default() += 1;
            self.charge(1);
        }
        let path = |lane: usize| {
            let turns = &subgroup[lane].turns;
            let start = turns.iter().rposition(|turn| arrivals[&turn.instance] == subgroup.len());
            &turns[start.unwrap_or(0)..]
        };
        lanes.iter().all(|&lane| path(lane) == path(lanes[0]))
    }
}
