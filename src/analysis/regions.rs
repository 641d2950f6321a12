//! Post-dominance and single-entry, single-exit regions. Both are found by a search from the entry,
//! so their cost is that of the region rather than of the function.

use rustc_hash::FxHashSet;

use crate::ir::opcodes::is_branch;
use crate::ir::operands::OpLoopMerge;
use crate::ir::{Block, Inst, Module};

/// The blocks that `entry` dominates and `exit` post-dominates.
pub(crate) struct Region {
    pub entry: Block,
    pub exit: Block,
    /// In layout order.
    pub blocks: Vec<Block>,
    members: FxHashSet<Block>,
}

impl Region {
    pub(crate) fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    pub(crate) fn holds(&self, module: &Module, inst: Inst) -> bool {
        module.block_of(inst).is_some_and(|block| self.contains(block))
    }

    pub(crate) fn insts(&self, module: &Module) -> impl Iterator<Item = Inst> + Clone {
        self.blocks.iter().flat_map(|&block| module.insts(block))
    }

    /// Whether each construct lies inside or outside as a whole. One headed by the exit is ignored.
    fn has_whole_constructs(&self, module: &Module) -> bool {
        self.blocks.iter().all(|&block| {
            let header_inside =
                |merge| module.block_of(merge) != Some(self.exit) && self.holds(module, merge);
            let own = module.merge_inst(block).filter(|_| block != self.exit);
            let mut targets = own.into_iter().flat_map(|merge| module.id_args(merge));
            module.merge_roles(block).all(|role| header_inside(role.inst))
                && targets.all(|(_, label)| module.block(label).is_some_and(|b| self.contains(b)))
        })
    }
}

impl Module {
    /// The blocks that paths from `from` visit up to and including `to`, or `None` if a path leaves
    /// the function first or none gets there.
    pub(crate) fn blocks_between(&self, from: Block, to: Block) -> Option<FxHashSet<Block>> {
        let mut seen = FxHashSet::from_iter([from]);
        let mut pending = vec![from];
        while let Some(block) = pending.pop() {
            if block != to {
                if !is_branch(self.terminator_op(block)) {
                    return None;
                }
                pending.extend(self.successors(block).filter(|&next| seen.insert(next)));
            }
        }
        seen.contains(&to).then_some(seen)
    }

    /// Whether every path from `from` out of the function passes `to`.
    pub(crate) fn post_dominates(&self, to: Block, from: Block) -> bool {
        self.blocks_between(from, to).is_some()
    }

    /// The region from `entry` to `exit`, if control enters and leaves it nowhere else and it cuts
    /// through no construct.
    pub(crate) fn region(&self, entry: Block, exit: Block) -> Option<Region> {
        if !self.dominates(entry, exit) {
            return None;
        }
        let members = self.blocks_between(entry, exit)?;
        let mut blocks: Vec<Block> = members.iter().copied().collect();
        blocks.sort_unstable_by_key(|&block| self.block_position(block));
        let region = Region { entry, exit, blocks, members };
        let is_sealed = |&block: &Block| {
            let from_inside = |from| from != exit && region.contains(from);
            block == entry || self.incoming(block).all(from_inside)
        };
        let sealed = region.blocks.iter().all(is_sealed);
        let is_whole =
            sealed && region.has_whole_constructs(self) && !self.leads_back_into(&region);
        (is_whole && self.all_reach_exit(&region)).then_some(region)
    }

    /// Whether the exit also post-dominates the end of a loop's iteration, by way of the next one.
    /// Stored sequences count such blocks into the region, and then skip the step.
    fn leads_back_into(&self, region: &Region) -> bool {
        let continue_target = self
            .nesting(region.exit)
            .in_loop
            .and_then(|merge| self.target(merge, OpLoopMerge::CONTINUE_TARGET));
        continue_target.is_some_and(|target| {
            let is_beyond =
                |&block: &Block| self.dominates(region.entry, block) && !region.contains(block);
            self.incoming(target)
                .chain([target])
                .filter(is_beyond)
                .any(|b| self.post_dominates(region.exit, b))
        })
    }

    /// A loop that never ends has no post-dominator.
    fn all_reach_exit(&self, region: &Region) -> bool {
        let mut seen = FxHashSet::from_iter([region.exit]);
        let mut pending = vec![region.exit];
        while let Some(block) = pending.pop() {
            pending.extend(self.incoming(block).filter(|&b| region.contains(b) && seen.insert(b)));
        }
        seen.len() == region.blocks.len()
    }
}
