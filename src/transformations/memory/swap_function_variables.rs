//! Exchanges two `OpVariable`s of one function.

use crate::transformations::prelude::*;

impl Transform for SwapFunctionVariables {
    type Site = (Inst, Inst);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let ((a, block), (b, other)) = (cx.local(self.result_id1)?, cx.local(self.result_id2)?);
        require!(block == other && m.op(a) == Op::Variable && m.op(b) == Op::Variable);
        // The old debug sets may describe a variable before the last one is declared.
        let start = m.position(m.body_start(block));
        let is_early =
            |used: Use| m.block_of(used.inst) == Some(block) && m.position(used.inst) < start;
        require!(!m.uses(self.result_id1).chain(m.uses(self.result_id2)).any(is_early));
        Some((a, b))
    }

    fn apply(&self, cx: &mut Context, (a, b): Self::Site) {
        cx.module.swap(a, b);
    }

    fn describe(&self) -> String {
        format!("exchange the variables %{} and %{}", self.result_id1, self.result_id2)
    }
}
