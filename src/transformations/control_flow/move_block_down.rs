//! Exchanges a block with the next in the layout.

use crate::transformations::prelude::*;

impl Transform for MoveBlockDown {
    type Site = (Block, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let block = cx.block(self.block_id)?;
        require!(!m.is_entry_block(block) && m.is_reachable(block));
        // A block must come after those that dominate it.
        let next = m.next_block(block).filter(|&next| !m.dominates(block, next))?;
        // Even unreachable code must come after the definitions that it uses.
        let needs_block = |inst| {
            let is_from_block = |(_, id)| m.home_of(id) == Some(block) && m.op_of(id) != Op::Label;
            m.op(inst) != Op::Phi && m.id_args(inst).any(is_from_block)
        };
        require!(m.is_reachable(next) || !m.insts(next).any(needs_block));
        Some((block, next))
    }

    fn apply(&self, cx: &mut Context, (block, next): Self::Site) {
        cx.module.move_block_after(block, next);
    }

    fn describe(&self) -> String {
        format!("move block %{} past the next block", self.block_id)
    }
}
