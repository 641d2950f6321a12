//! `OpIAdd %int %a %b` becomes `OpIAdd %int %b %a`.

use crate::transformations::prelude::*;

pub(crate) fn accepts(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | FAdd | IMul | FMul | Dot | IAddCarry | UMulExtended | SMulExtended)
        || matches!(
            op,
            BitwiseOr | BitwiseXor | BitwiseAnd | Ordered | Unordered | PtrEqual | PtrNotEqual
        )
        || matches!(
            op,
            LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | IEqual | INotEqual
        )
        || matches!(op, FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual)
}

impl Transform for SwapCommutableOperands {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        cx.locate(self.instruction_descriptor).filter(|&inst| accepts(m.op(inst)))
    }

    fn apply(&self, cx: &mut Context, inst: Self::Site) {
        let m = &mut cx.module;
        let [left, right] = m.leading_args(inst);
        m.set_args(inst, &[right, left]);
    }

    fn describe(&self) -> String {
        format!("exchange the operands of {}", place(self.instruction_descriptor))
    }
}
