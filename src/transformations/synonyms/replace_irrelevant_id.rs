//! `OpFunctionCall %void %f %irrelevant` becomes `OpFunctionCall %void %f %anything`.

use crate::transformations::prelude::*;

impl Transform for ReplaceIrrelevantId {
    type Site = Use;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (used, new) = (cx.locate_use(self.id_use_descriptor)?, self.replacement_id);
        let old = m.arg(used.inst, used.index);
        require!(cx.is_irrelevant(old) && m.value_type(new)? == m.type_of(old));
        require!(
            m.is_available_at_use(new, used)
                && cx.is_replaceable(used)
                && m.accepts(used, new, false)
        );
        Some(used)
    }

    fn hazard(&self, cx: &Context, &used: &Self::Site) -> Option<Hazard> {
        let (m, new) = (&cx.module, self.replacement_id);
        // Any defined value will do, but live code may branch on it or index with it.
        let is_read =
            m.reading_block(used).is_some_and(|block| !cx.is_dead(block)) && cx.may_run(used.inst);
        Hazard::OpaqueHandle
            .when(m.holds(m.type_of(new), Traits::OPAQUE))
            .or_else(|| Hazard::UndefinedValue.when(is_read && cx.may_be_undefined(new)))
    }

    fn apply(&self, cx: &mut Context, used: Self::Site) {
        cx.module.set_arg(used.inst, used.index, self.replacement_id);
    }

    fn describe(&self) -> String {
        format!(
            "replace the irrelevant {} by %{}",
            operand(self.id_use_descriptor),
            self.replacement_id
        )
    }
}
