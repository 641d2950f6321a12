//! `OpBranchConditional %c %a %b` becomes `OpBranchConditional %c %a %b 7 3`.

use crate::transformations::prelude::*;

impl Transform for AdjustBranchWeights {
    type Site = (Inst, [u32; 5]);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let branch = cx.locate_op(self.instruction_descriptor, Op::BranchConditional)?;
        let weights = self.branch_weights?;
        // The sum divides each weight, so it must fit in 32 bits and not be 0.
        require!(weights.first.checked_add(weights.second)? != 0);
        let [condition, if_true, if_false] = m.leading_args(branch);
        Some((branch, [condition, if_true, if_false, weights.first, weights.second]))
    }

    fn apply(&self, cx: &mut Context, (branch, args): Self::Site) {
        cx.module.set_args(branch, &args);
    }

    fn describe(&self) -> String {
        format!("set the weights of {}", place(self.instruction_descriptor))
    }
}
