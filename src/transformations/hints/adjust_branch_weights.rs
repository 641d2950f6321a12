//! `OpBranchConditional %c %a %b` becomes `OpBranchConditional %c %a %b 7 3`.

use crate::transformations::prelude::*;

impl Transform for AdjustBranchWeights {
    type Site = (Inst, [u32; 5]);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let branch = cx
            .locate(self.instruction_descriptor)
            .filter(|&inst| m.op(inst) == Op::BranchConditional)?;
        let weights = self.branch_weights?;
        require!(weights.first.checked_add(weights.second)? != 0);
        Some((
            branch,
            [m.arg(branch, 0), m.arg(branch, 1), m.arg(branch, 2), weights.first, weights.second],
        ))
    }

    fn apply(&self, cx: &mut Context, (branch, args): Self::Site) {
        cx.module.set_args(branch, &args);
    }

    fn describe(&self) -> String {
        format!("set the weights of {}", place(self.instruction_descriptor))
    }
}
