//! Adds `%v = OpVariable %pointer Function %initialiser` at the start of a function.

use super::variables::NewVariable;
use crate::transformations::prelude::*;

impl Transform for AddLocalVariable {
    type Site = NewVariable;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (class, pointee) =
            m.pointer(self.type_id).filter(|&(class, _)| class == StorageClass::Function)?;
        let start = m.first(m.entry(cx.function(self.function_id)?)?);
        let (id, initialiser) = (self.fresh_id, self.initializer_id);
        let variable = NewVariable::scratch(m, id, class as u32, pointee, initialiser, start)?;
        Some(NewVariable { pointer_type: self.type_id, ..variable })
    }

    fn hazard(&self, cx: &Context, variable: &Self::Site) -> Option<Hazard> {
        variable.size_hazard(&cx.module).or_else(|| variable.initialiser_hazard(cx))
    }

    fn apply(&self, cx: &mut Context, variable: Self::Site) {
        variable.declare(&mut cx.module);
        cx.mark_if(self.value_is_irrelevant, self.fresh_id, Mark::IRRELEVANT_POINTEE);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "declare the variable %{} of type %{} in function %{}",
            self.fresh_id, self.type_id, self.function_id
        )
    }
}
