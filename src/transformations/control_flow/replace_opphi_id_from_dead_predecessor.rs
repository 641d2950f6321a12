//! `OpPhi %t %x %live %y %dead` becomes `OpPhi %t %x %live %anything %dead`.

use crate::transformations::prelude::*;

impl Transform for ReplaceOpphiIdFromDeadPredecessor {
    type Site = Use;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (phi, _) = cx.local(self.opphi_id).filter(|&(inst, _)| m.op(inst) == Op::Phi)?;
        let parent = cx.block(self.pred_label_id).filter(|&block| cx.is_dead(block))?;
        require!(
            m.operand_type(self.replacement_id, m.terminator(parent))? == m.ty(phi)
                && m.can_join(self.replacement_id, phi)
        );
        let pair = m.args(phi).chunks(2).position(|pair| pair[1] == self.pred_label_id)?;
        Some(Use { inst: phi, index: 2 * pair })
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
