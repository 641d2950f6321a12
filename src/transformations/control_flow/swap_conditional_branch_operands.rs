//! `OpBranchConditional %c %a %b` becomes `%n = OpLogicalNot %bool %c`, `OpBranchConditional %n %b %a`.

use crate::transformations::prelude::*;

impl Transform for SwapConditionalBranchOperands {
    type Site = (Inst, Block);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let branch = cx.locate_op(self.instruction_descriptor, Op::BranchConditional)?;
        require!(m.is_fresh(self.fresh_id));
        Some((branch, m.block_of(branch)?))
    }

    fn apply(&self, cx: &mut Context, (branch, block): Self::Site) {
        let m = &mut cx.module;
        let mut args = Ids::from_slice(m.args(branch));
        let [condition, pairs @ ..] = &mut args[..] else { return };
        m.insert(
            m.body_end(block),
            Op::LogicalNot,
            m.type_of(*condition),
            self.fresh_id,
            &[*condition],
        );
        *condition = self.fresh_id;
        // The labels are a pair, and so are the weights.
        pairs.chunks_mut(2).for_each(<[u32]>::reverse);
        m.keeping_flow(block, |m| m.set_args(branch, &args));
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "negate the condition of {} and exchange its targets",
            place(self.instruction_descriptor)
        )
    }
}
