//! `OpPhi %t %x %live %y %dead` becomes `OpPhi %t %x %live %anything %dead`.

use crate::transformations::prelude::*;

impl Transform for ReplaceOpphiIdFromDeadPredecessor {
    type Site = Use;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let phi = cx.local_op(self.opphi_id, Op::Phi)?;
        let parent = cx.block(self.pred_label_id).filter(|&block| cx.is_dead(block))?;
        // A phi reads its value at the end of the parent.
        require!(m.operand_type(self.replacement_id, m.terminator(parent))? == m.ty(phi));
        require!(m.can_join(self.replacement_id, phi));
        let pair = m.phi_pairs(phi).iter().position(|&[_, label]| label == self.pred_label_id)?;
        Some(Use { inst: phi, index: OpPhi::value(pair) })
    }

    fn apply(&self, cx: &mut Context, used: Self::Site) {
        cx.module.set_arg(used.inst, used.index, self.replacement_id);
    }

    fn describe(&self) -> String {
        format!(
            "make phi %{} take %{} from the dead block %{}",
            self.opphi_id, self.replacement_id, self.pred_label_id
        )
    }
}
