//! `OpBranch %next` becomes a selection on a constant, whose other arm is a new dead block:
//!
//! ```text
//!         OpSelectionMerge %next None
//!         OpBranchConditional %true %next %dead
//! %dead = OpLabel
//!         OpBranch %next
//! ```

use crate::transformations::prelude::*;

pub(crate) struct Site {
    block: Block,
    next: Block,
    condition: Id,
    phi_values: Ids,
}

impl Transform for AddDeadBlock {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        // A block has at most one merge instruction.
        let block = cx.block(self.existing_block).filter(|&block| !m.is_loop_header(block))?;
        let next = m.branch_target(block)?;
        require!(m.is_fresh(self.fresh_id) && m.can_nest(block, 1));
        // `next` becomes a merge block, so it may have no other role, and its header must dominate it.
        require!(!m.is_merge_or_continue(next) && !m.is_loop_header(next));
        require!(m.strictly_dominates(block, next));
        // Structurally too, which counts some blocks that nothing branches to.
        require!(m.incoming(next).all(|from| from == block || !m.nesting(from).structured));
        // The new edge repeats each phi's first value, which may come from an unreachable block.
        let phi_values: Ids = m.phis(next).map(|phi| m.arg(phi, OpPhi::value(0))).collect();
        require!(phi_values.iter().all(|&value| m.is_available_before(value, m.terminator(block))));
        let condition = cx.find_bool(self.condition_value, Relevant)?;
        Some(Site { block, next, condition, phi_values })
    }

    fn apply(&self, cx: &mut Context, Site { block, next, condition, phi_values }: Self::Site) {
        let (live, dead) = (cx.module.label(next), self.fresh_id);
        let arm = cx.module.keeping_flow(block, |m| {
            let targets = if self.condition_value {
                [condition, live, dead]
            } else {
                [condition, dead, live]
            };
            let branch = m.replace(m.terminator(block), Op::BranchConditional, &targets);
            m.emit(branch, Op::SelectionMerge, &[live, NO_CONTROL]);
            let arm = m.add_block_after(block, dead);
            m.emit(arm, Op::Branch, &[live]);
            m.extend_phis(next, dead, &phi_values);
            arm
        });
        cx.module.flow_insert_arm(block, arm);
        cx.mark(dead, Mark::DEAD_BLOCK);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!("add the dead block %{} after block %{}", self.fresh_id, self.existing_block)
    }
}
