//! `f(a)` becomes `f(a, irrelevant)`, in the definition and in every call.

use crate::analysis::MAX_PARAMETERS;
use crate::transformations::prelude::*;

impl Transform for AddParameter {
    /// The function, and the new argument by the id of each call.
    type Site = (Function, IdMap);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (function, ty) = (cx.resignable(self.function_id)?, self.parameter_type_id);
        let (class, data) = m.pointer(ty).unwrap_or((StorageClass::Function, ty));
        require!(matches!(
            class,
            StorageClass::Function | StorageClass::Private | StorageClass::Workgroup
        ));
        require!(!m.holds(data, Traits::NOT_A_VALUE | Traits::BLOCK));
        require!(
            cx.are_fresh(&self.fresh_ids()) && m.parameters(function).count() < MAX_PARAMETERS
        );
        let arguments = id_map(&self.call_parameter_ids);
        for call in m.calls(function) {
            require!(cx.argument_type(*arguments.get(&m.id(call))?, call)? == ty);
        }
        Some((function, arguments))
    }

    fn hazard(&self, cx: &Context, (function, arguments): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        let argument_hazard = |call| {
            let argument = arguments[&m.id(call)];
            // Later steps store through the parameter, so the memory must not matter.
            let is_relevant_memory =
                m.is_pointer(self.parameter_type_id) && !cx.has_irrelevant_pointee(argument);
            Hazard::FalseFact
                .when(is_relevant_memory && cx.may_run(call))
                .or_else(|| cx.argument_hazard(argument, call))
        };
        cx.signature_hazard(*function).or_else(|| m.calls(*function).find_map(argument_hazard))
    }

    fn apply(&self, cx: &mut Context, (function, arguments): Self::Site) {
        let m = &mut cx.module;
        m.add_parameter(function, self.parameter_type_id, self.parameter_fresh_id);
        m.edit_calls(function, |m, call, list| list.push(arguments[&m.id(call)]));
        m.update_function_type(function, self.function_type_fresh_id);
        let mark = if m.is_pointer(self.parameter_type_id) {
            Mark::IRRELEVANT_POINTEE
        } else {
            Mark::IRRELEVANT
        };
        cx.mark(self.parameter_fresh_id, mark);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.parameter_fresh_id, self.function_type_fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "give function %{} the irrelevant parameter %{} of type %{}",
            self.function_id, self.parameter_fresh_id, self.parameter_type_id
        )
    }
}
