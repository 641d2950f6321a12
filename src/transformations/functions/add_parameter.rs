//! `f(a)` becomes `f(a, irrelevant)`, in the definition and in every call.

use super::signature::{edit_calls, update_function_type};
use crate::analysis::MAX_PARAMETERS;
use crate::transformations::prelude::*;

pub(crate) struct Site {
    function: Function,
    /// The new argument, by the id of each call.
    arguments: IdMap,
}

/// Whether a new parameter may have this type.
fn is_parameter_type(m: &Module, ty: Id) -> bool {
    use StorageClass::*;
    let data = match m.pointer(ty) {
        Some((Function | Private | Workgroup, pointee)) => pointee,
        // Only those three classes can hold variables whose contents are irrelevant.
        Some(_) => return false,
        None => ty,
    };
    // Later steps make up values of the type, and a Block struct is only for interfaces.
    m.is_value_type(data) && !m.holds(data, Traits::BLOCK)
}

impl Transform for AddParameter {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Site> {
        let m = &cx.module;
        let function = cx.resignable(self.function_id)?;
        require!(cx.are_fresh(&self.fresh_ids()));
        require!(is_parameter_type(m, self.parameter_type_id));
        require!(m.parameters(function).count() < MAX_PARAMETERS);

        // Every call needs an argument. Entries for other ids, which shrinking leaves, do no harm.
        let arguments = id_map(&self.call_parameter_ids);
        for call in m.calls(function) {
            let &argument = arguments.get(&m.id(call))?;
            require!(cx.argument_type(argument, call)? == self.parameter_type_id);
        }
        Some(Site { function, arguments })
    }

    fn hazard(&self, cx: &Context, Site { function, arguments }: &Site) -> Option<Hazard> {
        let m = &cx.module;
        let is_pointer = m.is_pointer(self.parameter_type_id);
        let call_hazard = |call| {
            let argument = arguments[&m.id(call)];
            // Later steps store through the parameter, so the memory must not matter.
            let is_relevant_memory = is_pointer && !cx.has_irrelevant_pointee(argument);
            Hazard::FalseFact
                .when(is_relevant_memory && cx.may_run(call))
                .or_else(|| cx.argument_hazard(argument, call))
        };
        cx.signature_hazard(*function).or_else(|| m.calls(*function).find_map(call_hazard))
    }

    fn apply(&self, cx: &mut Context, Site { function, arguments }: Site) {
        let m = &mut cx.module;
        m.add_parameter(function, self.parameter_type_id, self.parameter_fresh_id);
        edit_calls(m, function, |m, call, list| list.push(arguments[&m.id(call)]));
        update_function_type(m, function, self.function_type_fresh_id);

        // A pointer itself always matters: only what it points to can be irrelevant.
        let is_pointer = m.is_pointer(self.parameter_type_id);
        let mark = if is_pointer { Mark::IRRELEVANT_POINTEE } else { Mark::IRRELEVANT };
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
