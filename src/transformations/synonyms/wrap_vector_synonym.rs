//! Beside `%x = OpIMul %int %a %b`, adds `%w = OpIMul %ivec2 %u %v`, where one lane of `%u` and `%v`
//! holds `%a` and `%b`. That lane of `%w` is `%x`.

use crate::transformations::prelude::*;

impl Transform for WrapVectorSynonym {
    type Site = (Inst, Id);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (inst, _) = cx.local(self.instruction_id)?;
        require!(matches!(
            m.op(inst),
            Op::IAdd | Op::ISub | Op::IMul | Op::FAdd | Op::FSub | Op::FMul
        ));
        require!(m.is_fresh(self.fresh_id) && cx.can_make_synonym_of(self.instruction_id));
        let lanes = m.numeric_of(self.vector_operand1)?.lanes;
        let ty = m.find_type(Op::TypeVector, &[m.ty(inst), lanes])?;
        let vectors = [self.vector_operand1, self.vector_operand2];
        for (&scalar, vector) in m.args(inst).iter().zip(vectors) {
            // A bitcast makes synonyms of integers and floats, so the type must be checked too.
            require!(m.equal_up_to_sign(m.operand_type(vector, inst)?, ty));
            require!(cx.facts.synonyms.are_equal((vector, &[self.scalar_position]), (scalar, &[])));
        }
        Some((inst, ty))
    }

    fn hazard(&self, cx: &Context, &(inst, ty): &Self::Site) -> Option<Hazard> {
        // A compiler may fuse the scalar operation and not the vector one.
        let must_match =
            cx.module.numeric(ty)?.is_float() && (cx.usage.invariance || cx.usage.float_bits);
        Hazard::InexactFloat.when(must_match).or_else(|| cx.recomputation_hazard(inst))
    }

    fn apply(&self, cx: &mut Context, (inst, ty): Self::Site) {
        let vectors = [self.vector_operand1, self.vector_operand2];
        cx.module.insert(inst, cx.module.op(inst), ty, self.fresh_id, &vectors);
        cx.equate_parts((self.fresh_id, &[self.scalar_position]), (self.instruction_id, &[]));
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "repeat %{} in lane {} of the vector %{}",
            self.instruction_id, self.scalar_position, self.fresh_id
        )
    }
}
