//! `OpAccessChain` becomes `OpInBoundsAccessChain`, or the reverse.

use crate::transformations::prelude::*;

impl Transform for ToggleAccessChainInstruction {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        cx.locate(self.instruction_descriptor).filter(|&inst| is_access_chain(m.op(inst)))
    }

    fn hazard(&self, cx: &Context, &chain: &Self::Site) -> Option<Hazard> {
        // The shader may form a chain out of range, and use it only under a test.
        let promises_more = cx.module.op(chain) == Op::AccessChain && cx.may_run(chain);
        Hazard::OutOfBounds.when(promises_more && !cx.chain_is_in_bounds(chain))
    }

    fn apply(&self, cx: &mut Context, chain: Self::Site) {
        let m = &mut cx.module;
        let op =
            if m.op(chain) == Op::AccessChain { Op::InBoundsAccessChain } else { Op::AccessChain };
        m.replace(chain, op, &Ids::from_slice(m.args(chain)));
    }

    fn describe(&self) -> String {
        format!("toggle the in-bounds promise of {}", place(self.instruction_descriptor))
    }
}
