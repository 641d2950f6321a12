//! `%x = OpCopyObject %type %source` becomes `OpStore %new %source` and `%x = OpLoad %type %new`.

use super::variables::NewVariable;
use crate::transformations::prelude::*;

impl Transform for ReplaceCopyObjectWithStoreLoad {
    type Site = (Inst, NewVariable);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let copy = cx.local_op(self.copy_object_result_id, Op::CopyObject)?;
        let (class, initialiser) = (self.variable_storage_class, self.variable_initializer_id);
        Some((
            copy,
            NewVariable::scratch(m, self.fresh_variable_id, class, m.ty(copy), initialiser, copy)?,
        ))
    }

    fn hazard(&self, cx: &Context, (copy, variable): &Self::Site) -> Option<Hazard> {
        let (m, source) = (&cx.module, cx.module.arg(*copy, OpCopyObject::OPERAND));
        // The step drops the result's decorations, and the synonym bypasses the source's.
        let is_decorated = m.is_decorated(self.copy_object_result_id) || m.is_decorated(source);
        variable
            .hazard(cx, *copy)
            .or(Hazard::Decoration.when(is_decorated && cx.may_run(*copy)))
            .or_else(|| cx.undef_hazard(&[source], *copy))
    }

    fn apply(&self, cx: &mut Context, (copy, variable): Self::Site) {
        let m = &mut cx.module;
        let (result, source) = (m.id(copy), m.arg(copy, OpCopyObject::OPERAND));
        variable.declare(m);
        m.emit(copy, Op::Store, &[variable.id, source]);
        m.replace(copy, Op::Load, &[variable.id]);
        m.strip(result);
        cx.equate(result, source);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_variable_id]
    }

    fn describe(&self) -> String {
        format!(
            "route the copy %{} through a new variable %{}",
            self.copy_object_result_id, self.fresh_variable_id
        )
    }
}
