//! `%a: x; OpBranch %b` and `%b: y` become `%a: x; y`.

use crate::transformations::prelude::*;

impl Transform for MergeBlocks {
    type Site = (Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let block = cx.block(self.block_id)?;
        let first = m.only_incoming(block)?;
        require!(m.is_reachable(first) && m.terminator_op(first) == Op::Branch);
        let (is_merge, is_continue) = (m.is_merge_block(block), m.is_continue_target(block));
        if is_merge || is_continue {
            // `first` takes over the role, which must not clash with one that it has.
            require!(!m.is_merge_block(first) && !m.is_case_target(first));
            // Its code would move past the point where invocations are promised to meet again.
            require!(!(is_merge && m.has_extension("SPV_KHR_maximal_reconvergence")));
        }
        if let Some(merge) =
            m.loop_merge(first).filter(|&merge| m.merge_label(merge) != self.block_id)
        {
            // The OpLoopMerge moves down to the terminator, which must be one that can follow it.
            require!(m.merge_inst(block).is_none());
            require!(matches!(m.terminator_op(block), Op::Branch | Op::BranchConditional));
            // A loop that is its own continue target has one block.
            let is_own_target = m.arg(merge, OpLoopMerge::CONTINUE_TARGET) == self.block_id;
            require!(!is_own_target || m.successors(block).any(|next| next == first));
        }
        require!(m.phis(block).all(|phi| m.can_substitute(m.id(phi), only_value(m, phi))));
        Some((first, block))
    }

    fn hazard(&self, cx: &Context, &(first, block): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        // Even from dead code, the decorations may land on a value that live code uses.
        if m.phis(block).any(|phi| m.is_decorated(m.id(phi))) {
            return Some(Hazard::Decoration);
        }
        require!(!cx.is_dead(first));
        let moves_to_reconvergence = m.is_merge_or_continue(block);
        // One use of an irrelevant id would become many, which may then change one by one.
        Hazard::IrrelevantOperand
            .when(m.phis(block).any(|phi| cx.is_irrelevant(only_value(m, phi))))
            .or_else(|| moves_to_reconvergence.then(|| cx.divergence_hazard(m.insts(first)))?)
    }

    fn apply(&self, cx: &mut Context, (first, block): Self::Site) {
        match cx.module.is_merge_or_continue(block) {
            true => join(&mut cx.module, first, block),
            false => cx.module.keeping_flow(first, |m| join(m, first, block)),
        }
    }

    fn describe(&self) -> String {
        format!("merge block %{} into its predecessor", self.block_id)
    }
}

/// What a phi takes in a block that has one predecessor.
fn only_value(m: &Module, phi: Inst) -> Id {
    m.arg(phi, OpPhi::value(0))
}

fn join(m: &mut Module, first: Block, second: Block) {
    for phi in m.phis(second).collect::<Vec<_>>() {
        let (old, new) = (m.id(phi), only_value(m, phi));
        m.replace_uses(old, new, |_, _| true);
        m.retarget_notes(old, new);
        m.remove(phi);
    }
    m.retarget_notes(m.label(second), m.label(first));
    m.join_blocks(first, second);
}
