//! Adds `OpStore %new %value` and `%synonym = OpLoad %type %new`, where `%new` is a new variable.

use super::variables::NewVariable;
use crate::transformations::prelude::*;

impl Transform for PushIdThroughVariable {
    type Site = (Inst, NewVariable);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_descriptor)?;
        require!(cx.are_fresh(&self.fresh_ids()) && m.is_reachable(m.block_of(at)?));
        let ty = m.operand_type(self.value_id, at)?;
        let (id, class) = (self.variable_id, self.variable_storage_class);
        let variable = NewVariable::scratch(m, id, class, ty, self.initializer_id, at)?;
        Some((at, variable))
    }

    fn hazard(&self, cx: &Context, (at, variable): &Self::Site) -> Option<Hazard> {
        variable.hazard(cx, *at).or_else(|| cx.undef_hazard(&[self.value_id], *at))
    }

    fn apply(&self, cx: &mut Context, (at, variable): Self::Site) {
        let m = &mut cx.module;
        variable.declare(m);
        m.emit(at, Op::Store, &[self.variable_id, self.value_id]);
        Builder::before(m, at).with_ids(&[self.value_synonym_id]).load(self.variable_id);
        if cx.can_make_synonym_of(self.value_id) {
            cx.equate(self.value_synonym_id, self.value_id);
        }
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.value_synonym_id, self.variable_id]
    }

    fn describe(&self) -> String {
        format!(
            "store %{} in a new variable %{} and load it as %{}",
            self.value_id, self.variable_id, self.value_synonym_id
        )
    }
}
