//! `OpBranch %next` becomes `OpBranchConditional %true %next %continue`.

use super::dead_edge::DeadEdge;
use crate::transformations::prelude::*;

impl Transform for AddDeadContinue {
    type Site = DeadEdge;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let from = cx.block(self.from_block)?;
        let nesting = m.nesting(from);
        // From inside the continue construct, the edge would be a second back edge.
        let enclosing = nesting.in_loop.filter(|_| !nesting.in_own_continue);
        let to = m.target(m.loop_merge(from).or(enclosing)?, OpLoopMerge::CONTINUE_TARGET)?;
        // Stored sequences skip a loop of one block, and a continue target that is a merge block too.
        require!(to != from && !m.is_merge_block(to));
        DeadEdge::new(cx, from, to, self.continue_condition_value, &self.phi_id)
    }

    fn apply(&self, cx: &mut Context, edge: Self::Site) {
        edge.add(&mut cx.module, &self.phi_id);
    }

    fn describe(&self) -> String {
        format!("add a continue from block %{} that is never taken", self.from_block)
    }
}
