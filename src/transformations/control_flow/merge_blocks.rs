//! `%a: x; OpBranch %b` and `%b: y` become `%a: x; y`.

use crate::transformations::prelude::*;

impl Transform for MergeBlocks {
    type Site = (Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let block = cx.block(self.block_id)?;
        let first = m
            .only_incoming(block)
            .filter(|&first| m.is_reachable(first) && m.terminator_op(first) == Op::Branch)?;
        let (is_merge, is_continue) = (m.is_merge_block(block), m.is_continue_target(block));
        if is_merge || is_continue {
            require!(!m.is_merge_block(first) && !m.is_case_target(first));
            require!(!(is_merge && m.has_extension("SPV_KHR_maximal_reconvergence")));
        }
        if let Some(merge) = m.loop_merge(first).filter(|&merge| m.arg(merge, 0) != self.block_id) {
            require!(
                m.merge_inst(block).is_none()
                    && matches!(m.terminator_op(block), Op::Branch | Op::BranchConditional)
            );
            // A loop that is its own continue target has one block.
            require!(
                m.arg(merge, 1) != self.block_id || m.successors(block).any(|next| next == first)
            );
        }
        require!(m.phis(block).all(|phi| m.can_substitute(m.id(phi), m.arg(phi, 0))));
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
        Hazard::IrrelevantOperand
            .when(m.phis(block).any(|phi| cx.is_irrelevant(m.arg(phi, 0))))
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

fn join(m: &mut Module, first: Block, second: Block) {
    let (kept, lost, merge) = (m.label(first), m.label(second), m.loop_merge(first));
    let substitute = |m: &mut Module, old, new| {
        m.replace_uses(old, new, |_, _| true);
        m.retarget_notes(old, new);
    };
    m.remove(m.terminator(first));
    for phi in m.phis(second).collect::<Vec<_>>() {
        substitute(m, m.id(phi), m.arg(phi, 0));
        m.remove(phi);
    }
    m.move_tail(m.first(second), first);
    match merge {
        Some(merge) if m.arg(merge, 0) == lost => m.remove(merge),
        Some(merge) => m.move_to(merge, m.terminator(first)),
        None => {}
    }
    substitute(m, lost, kept);
    m.remove_block(second);
}
