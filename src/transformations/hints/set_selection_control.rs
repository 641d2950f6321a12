//! `OpSelectionMerge %m None` becomes `OpSelectionMerge %m Flatten`.

use spirv::SelectionControl;

use crate::transformations::prelude::*;

impl Transform for SetSelectionControl {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        // Flatten and DontFlatten contradict each other.
        require!(SelectionControl::from_bits(self.selection_control)? != SelectionControl::all());
        m.merge_inst(cx.block_around(self.block_id)?)
            .filter(|&merge| m.op(merge) == Op::SelectionMerge)
    }

    fn apply(&self, cx: &mut Context, merge: Self::Site) {
        cx.module.set_arg(merge, OpSelectionMerge::CONTROL, self.selection_control);
    }

    fn describe(&self) -> String {
        format!(
            "set the control of the selection at %{} to {:#x}",
            self.block_id, self.selection_control
        )
    }
}
