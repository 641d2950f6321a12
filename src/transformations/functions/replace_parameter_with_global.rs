//! `f(x)` becomes `global = x; f()`, and `f` begins by loading `global`.

use super::signature::{demote_parameter, edit_calls, update_function_type};
use crate::transformations::memory::variables::NewVariable;
use crate::transformations::prelude::*;

impl Transform for ReplaceParameterWithGlobal {
    /// The parameter's position, its function, and the variable.
    type Site = (usize, Function, NewVariable);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (index, function) = cx.removable_parameter(self.parameter_id)?;
        require!(cx.are_fresh(&self.fresh_ids()));
        let (ty, class) = (m.type_of(self.parameter_id), StorageClass::Private as u32);
        let zero = cx.find_zero(ty, Relevant)?;
        let (id, at) = (self.global_variable_fresh_id, m.function_inst(function));
        let variable = NewVariable::scratch(m, id, class, ty, zero, at)?;
        Some((index, function, variable))
    }

    fn hazard(&self, cx: &Context, (_, function, variable): &Self::Site) -> Option<Hazard> {
        cx.signature_hazard(*function)
            .or_else(|| variable.hazard(cx, cx.module.function_inst(*function)))
    }

    fn apply(&self, cx: &mut Context, (index, function, variable): Self::Site) {
        let m = &mut cx.module;
        variable.declare(m);
        edit_calls(m, function, |m, call, arguments| {
            m.emit(call, Op::Store, &[variable.id, arguments.remove(index)]);
        });
        demote_parameter(m, function, self.parameter_id, Op::Load, &[variable.id]);
        update_function_type(m, function, self.function_type_fresh_id);
        cx.mark(variable.id, Mark::CARRIES_ARGUMENT);
        cx.mark_if(cx.is_irrelevant(self.parameter_id), variable.id, Mark::IRRELEVANT_POINTEE);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.function_type_fresh_id, self.global_variable_fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "pass the parameter %{} through a new variable %{}",
            self.parameter_id, self.global_variable_fresh_id
        )
    }
}
