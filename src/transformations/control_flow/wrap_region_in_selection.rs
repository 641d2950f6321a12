//! `OpBranch %next` becomes `OpSelectionMerge %exit None`, `OpBranchConditional %irrelevant %next %next`.

use rustc_hash::FxHashSet;

use crate::transformations::prelude::*;

/// The blocks of a new selection from `entry` to `exit`, if it would be well structured.
fn enclosed_blocks(m: &Module, entry: Block, exit: Block) -> Option<Vec<Block>> {
    let outer = m.nesting(entry);
    let may_break_to = |block| {
        let label = m.label(block);
        let leaves_loop = |merge| {
            m.merge_label(merge) == label || m.arg(merge, OpLoopMerge::CONTINUE_TARGET) == label
        };
        outer.in_loop.is_some_and(leaves_loop)
            || outer.in_switch.is_some_and(|merge| m.merge_label(merge) == label)
    };
    let (mut blocks, mut seen) = (vec![entry], FxHashSet::from_iter([entry]));
    let mut done = 0;
    while let Some(&block) = blocks.get(done) {
        done += 1;
        // A merge block or continue target belongs with its header, even if nothing branches to it.
        let named = m.merge_inst(block).into_iter().flat_map(|merge| m.id_args(merge));
        let neighbours = m.successors(block).chain(named.filter_map(|(_, label)| m.block(label)));
        for next in neighbours.filter(|&next| next != exit && !may_break_to(next)) {
            // Any other way out, as to the merge block of an outer if, is not structured.
            require!(m.nesting(next).depth >= outer.depth && m.can_nest(next, 1));
            blocks.extend(seen.insert(next).then_some(next));
        }
    }
    let is_entered_from_inside = |block| {
        let is_latch = |from| block == exit && m.back_edge_block(exit) == Some(from);
        m.incoming(block)
            .all(|from| seen.contains(&from) || !m.nesting(from).structured || is_latch(from))
    };
    let mut inner = blocks[1..].iter().copied().chain([exit]);
    inner.all(is_entered_from_inside).then_some(blocks)
}

impl Transform for WrapRegionInSelection {
    /// The blocks inside the new selection, its header first, and the condition.
    type Site = (Vec<Block>, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (entry, exit) =
            (cx.block(self.region_entry_block_id)?, cx.block(self.region_exit_block_id)?);
        require!(m.allows_equal_labels() && m.can_nest(entry, 1));
        // The entry becomes a header and the exit its merge block, so neither may have a role.
        require!(m.merge_inst(entry).is_none() && m.terminator_op(entry) == Op::Branch);
        require!(!m.is_merge_or_continue(exit));
        require!(m.strictly_dominates(entry, exit) && m.post_dominates(exit, entry));
        // A construct may not straddle the edge of another.
        require!(m.nesting(entry) == m.nesting(exit));
        let condition = cx.find_bool(self.branch_condition, Irrelevant)?;
        Some((enclosed_blocks(m, entry, exit)?, condition))
    }

    fn hazard(&self, cx: &Context, (blocks, _): &Self::Site) -> Option<Hazard> {
        let (m, (&header, inner)) = (&cx.module, blocks.split_first()?);
        let branch = m.terminator(header);
        require!(cx.may_run(branch));
        // Later steps may make the condition differ between invocations.
        cx.divergence_hazard(inner.iter().flat_map(|&block| m.insts(block)))
            .or_else(|| cx.reconvergence_hazard(branch))
    }

    fn apply(&self, cx: &mut Context, (blocks, condition): Self::Site) {
        let m = &mut cx.module;
        let old = m.terminator(blocks[0]);
        let next = m.arg(old, OpBranch::TARGET);
        let branch = m.replace(old, Op::BranchConditional, &[condition, next, next]);
        m.emit(branch, Op::SelectionMerge, &[self.region_exit_block_id, NO_CONTROL]);
    }

    fn describe(&self) -> String {
        format!(
            "wrap the blocks from %{} to %{} in a selection",
            self.region_entry_block_id, self.region_exit_block_id
        )
    }
}
