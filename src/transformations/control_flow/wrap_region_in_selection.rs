//! `OpBranch %next` becomes `OpSelectionMerge %exit None`, `OpBranchConditional %irrelevant %next %next`.

use rustc_hash::FxHashSet;

use crate::transformations::prelude::*;

/// The blocks of a new selection from `entry` to `exit`, if it would be well structured.
fn enclosed_blocks(m: &Module, entry: Block, exit: Block) -> Option<Vec<Block>> {
    let outer = m.nesting(entry);
    let may_break_to = |block| {
        let label = m.label(block);
        outer.in_loop.is_some_and(|merge| m.args(merge)[..2].contains(&label))
            || outer.in_switch.is_some_and(|merge| m.arg(merge, 0) == label)
    };
    let (mut blocks, mut seen) = (vec![entry], FxHashSet::from_iter([entry]));
    let mut done = 0;
    while let Some(&block) = blocks.get(done) {
        done += 1;
        let declared = m
            .merge_inst(block)
            .into_iter()
            .flat_map(|merge| m.id_args(merge))
            .filter_map(|(_, label)| m.block(label));
        for next in
            m.successors(block).chain(declared).filter(|&next| next != exit && !may_break_to(next))
        {
            require!(m.nesting(next).depth >= outer.depth && m.can_nest(next, 1));
            blocks.extend(seen.insert(next).then_some(next));
        }
    }
    let is_entered_from_inside = |block| {
        let is_latch = |from| block == exit && m.back_edge_block(exit) == Some(from);
        m.incoming(block)
            .all(|from| seen.contains(&from) || !m.nesting(from).structured || is_latch(from))
    };
    (is_entered_from_inside(exit) && blocks[1..].iter().all(|&block| is_entered_from_inside(block)))
        .then_some(blocks)
}

impl Transform for WrapRegionInSelection {
    /// The blocks inside the new selection, its header first, and the condition.
    type Site = (Vec<Block>, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (entry, exit) =
            (cx.block(self.region_entry_block_id)?, cx.block(self.region_exit_block_id)?);
        require!(
            m.allows_equal_labels() && m.strictly_dominates(entry, exit) && m.can_nest(entry, 1)
        );
        require!(
            m.merge_inst(entry).is_none()
                && m.terminator_op(entry) == Op::Branch
                && !m.is_merge_or_continue(exit)
        );
        require!(m.nesting(entry) == m.nesting(exit) && m.post_dominates(exit, entry));
        Some((enclosed_blocks(m, entry, exit)?, cx.find_bool(self.branch_condition, Irrelevant)?))
    }

    fn hazard(&self, cx: &Context, (blocks, _): &Self::Site) -> Option<Hazard> {
        let (m, branch) = (&cx.module, cx.module.terminator(blocks[0]));
        require!(cx.may_run(branch));
        cx.divergence_hazard(blocks[1..].iter().flat_map(|&block| m.insts(block)))
            .or_else(|| cx.reconvergence_hazard(branch))
    }

    fn apply(&self, cx: &mut Context, (blocks, condition): Self::Site) {
        let m = &mut cx.module;
        let old = m.terminator(blocks[0]);
        let branch =
            m.replace(old, Op::BranchConditional, &[condition, m.arg(old, 0), m.arg(old, 0)]);
        m.emit(branch, Op::SelectionMerge, &[self.region_exit_block_id, 0]);
    }

    fn describe(&self) -> String {
        format!(
            "wrap the blocks from %{} to %{} in a selection",
            self.region_entry_block_id, self.region_exit_block_id
        )
    }
}
