//! `OpCompositeExtract %float %v 2` becomes `OpVectorExtractDynamic %float %v %two`; likewise inserts.

use crate::transformations::prelude::*;

pub(crate) struct Site {
    inst: Inst,
    lane: u32,
    op: Op,
    args: Ids,
}

impl Transform for MakeVectorOperationDynamic {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, index) = (cx.local(self.instruction_result_id)?.0, self.constant_index_id);
        let (op, vector, args, lane): (_, _, Ids, _) = match (m.op(inst), m.args(inst)) {
            (Op::CompositeExtract, &[vector, lane]) => {
                (Op::VectorExtractDynamic, vector, smallvec![vector, index], lane)
            }
            (Op::CompositeInsert, &[object, vector, lane]) => {
                (Op::VectorInsertDynamic, vector, smallvec![vector, object, index], lane)
            }
            _ => return None,
        };
        let index_type = m.operand_type(index, inst).filter(|&ty| m.is_arithmetic_type(ty))?;
        require!(m.numeric(index_type).is_some_and(|index| index.is_int() && index.lanes == 1));
        // Of all composites, only vectors have dynamic forms.
        require!(m.numeric_of(vector).is_some());
        Some(Site { inst, lane, op, args })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        let keeps_lane = cx.fixed_value(self.constant_index_id) == Some(site.lane.into());
        Hazard::ChangedOperand.when(!keeps_lane && cx.may_run(site.inst))
    }

    fn apply(&self, cx: &mut Context, site: Self::Site) {
        cx.module.replace(site.inst, site.op, &site.args);
    }

    fn describe(&self) -> String {
        format!(
            "give %{} its lane as the operand %{}",
            self.instruction_result_id, self.constant_index_id
        )
    }
}
