//! Beside `%x = OpAny %bool %v`, extracts the lanes of `%v` and ors them into a synonym of `%x`.

use crate::transformations::prelude::*;

impl Transform for ExpandVectorReduction {
    type Site = (Inst, u32);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, _) = cx.local(self.instruction_result_id)?;
        require!(matches!(m.op(inst), Op::Any | Op::All));
        let [vector] = m.leading_args(inst);
        let lanes = m.numeric_of(vector)?.lanes;
        // An extraction for each lane, and an operation between each two.
        let id_count = 2 * lanes as usize - 1;
        require!(self.fresh_ids.len() == id_count && cx.are_fresh(&self.fresh_ids));
        Some((inst, lanes))
    }

    fn hazard(&self, cx: &Context, &(inst, _): &Self::Site) -> Option<Hazard> {
        cx.recomputation_hazard(inst).filter(|_| cx.may_run(inst))
    }

    fn apply(&self, cx: &mut Context, (inst, lanes): Self::Site) {
        let m = &mut cx.module;
        let op = if m.op(inst) == Op::Any { Op::LogicalOr } else { Op::LogicalAnd };
        let [vector] = m.leading_args(inst);
        let mut code = Builder::before(&mut *m, inst).with_ids(&self.fresh_ids);
        let parts: Ids = (0..lanes).map(|lane| code.extract(vector, lane)).collect();
        let result = code.reduce(op, &parts);
        if cx.can_make_synonym_of(self.instruction_result_id) {
            cx.equate(result, self.instruction_result_id);
        }
    }

    fn fresh_ids(&self) -> Ids {
        self.fresh_ids[..].into()
    }

    fn describe(&self) -> String {
        format!("recompute %{} one lane at a time", self.instruction_result_id)
    }
}
