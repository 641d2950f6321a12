//! `OpBranch %next` becomes `OpBranchConditional %true %next %merge`.

use super::dead_edge::DeadEdge;
use crate::transformations::prelude::*;

impl Transform for AddDeadBreak {
    type Site = DeadEdge;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (from, to) = (cx.block(self.from_block)?, cx.block(self.to_block)?);
        let ends_at_target =
            |merge: Option<Inst>| merge.is_some_and(|merge| m.merge_label(merge) == self.to_block);
        let nesting = m.nesting(from);
        let is_break = if m.is_loop_header(from) {
            ends_at_target(m.loop_merge(from))
        } else if ends_at_target(nesting.in_loop) {
            // Only the back-edge block may leave a continue construct.
            !nesting.in_own_continue || m.branch_target(from) == m.block_of(nesting.in_loop?)
        } else {
            // A selection can be left only from directly inside it.
            ends_at_target(nesting.construct)
        };
        require!(is_break);
        DeadEdge::new(cx, from, to, self.break_condition_value, &self.phi_id)
    }

    fn apply(&self, cx: &mut Context, edge: Self::Site) {
        edge.add(&mut cx.module, &self.phi_id);
    }

    fn describe(&self) -> String {
        format!(
            "add a break from block %{} to %{} that is never taken",
            self.from_block, self.to_block
        )
    }
}
