//! `%x = OpIAdd %uint %a %b` becomes `%s = OpIAddCarry %pair %a %b`, `%x = OpCompositeExtract %uint %s 0`.

use crate::transformations::prelude::*;

/// The member of the extended result that the plain operation gives.
const LOW_HALF: u32 = 0;

impl Transform for ReplaceAddSubMulWithCarryingExtended {
    type Site = (Inst, Op, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, _) = cx.local(self.result_id)?;
        let ty = m.ty(inst);
        // Carries and borrows exist only for unsigned types.
        let op = match (m.op(inst), m.numeric(ty)?.is_signed()) {
            (Op::IAdd, false) => Op::IAddCarry,
            (Op::ISub, false) => Op::ISubBorrow,
            (Op::IMul, false) => Op::UMulExtended,
            (Op::IMul, true) => Op::SMulExtended,
            _ => return None,
        };
        require!(m.is_fresh(self.struct_fresh_id));
        // Unlike the plain forms, these take no operand of the other signedness.
        require!(m.args(inst).iter().all(|&id| m.type_of(id) == ty));
        Some((inst, op, m.find_type(Op::TypeStruct, &[ty, ty])?))
    }

    fn hazard(&self, cx: &Context, &(inst, _, pair): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        // The struct that was found may be a buffer's, and the step drops the result's decorations.
        Hazard::Decoration
            .when(!m.is_plain(pair) || (m.is_decorated(self.result_id) && cx.may_run(inst)))
    }

    fn apply(&self, cx: &mut Context, (inst, op, pair): Self::Site) {
        let m = &mut cx.module;
        let [left, right] = m.leading_args(inst);
        m.insert(inst, op, pair, self.struct_fresh_id, &[left, right]);
        m.replace(inst, Op::CompositeExtract, &[self.struct_fresh_id, LOW_HALF]);
        m.strip(self.result_id);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.struct_fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "take %{} from the low half of the extended result %{}",
            self.result_id, self.struct_fresh_id
        )
    }
}
