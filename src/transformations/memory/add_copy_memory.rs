//! Adds `OpCopyMemory %new %source`, where `%new` is a new variable that nothing relevant reads.

use super::variables::NewVariable;
use crate::transformations::prelude::*;

impl Transform for AddCopyMemory {
    type Site = (Inst, NewVariable);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_descriptor)?;
        let ty = cx.loadable(self.source_id, at).filter(|&ty| !m.is_block_struct(ty))?;
        let (id, class) = (self.fresh_id, self.storage_class);
        let variable = NewVariable::scratch(m, id, class, ty, self.initializer_id, at)?;
        Some((at, variable))
    }

    fn hazard(&self, cx: &Context, (at, variable): &Self::Site) -> Option<Hazard> {
        // Irrelevant memory must stay defined.
        let copies_undefined = || cx.may_run(*at) && cx.may_be_uninitialised(self.source_id, *at);
        variable
            .hazard(cx, *at)
            .or_else(|| variable.initialiser_hazard(cx))
            .or_else(|| cx.read_hazard(self.source_id, *at))
            .or_else(|| Hazard::UndefinedValue.when(copies_undefined()))
    }

    fn apply(&self, cx: &mut Context, (at, variable): Self::Site) {
        variable.declare(&mut cx.module);
        cx.module.emit(at, Op::CopyMemory, &[self.fresh_id, self.source_id]);
        cx.mark(self.fresh_id, Mark::IRRELEVANT_POINTEE);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "copy the memory at %{} to a new variable %{} before {}",
            self.source_id,
            self.fresh_id,
            place(self.instruction_descriptor)
        )
    }
}
