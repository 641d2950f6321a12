//! What the steps that change a function's parameters share.

use crate::transformations::prelude::*;

impl Context {
    /// The function `id`, if its parameters and all its calls can be changed together.
    pub(crate) fn resignable(&self, id: Id) -> Option<Function> {
        let (m, function) = (&self.module, self.function(id)?);
        let is_known = |used: Use| match m.op(used.inst) {
            Op::FunctionCall => m.function_of(used.inst).is_some_and(|caller| !m.is_frozen(caller)),
            _ => m.is_debug_info(used.inst),
        };
        // An import and an entry point have their signatures fixed from outside.
        require!(m.entry(function).is_some() && !m.is_entry_point(function) && !m.is_reserved(id));
        m.uses(id).all(is_known).then_some(function)
    }

    /// A parameter and its function, if the parameter can become an ordinary instruction.
    pub(super) fn removable_parameter(&self, id: Id) -> Option<(usize, Function)> {
        let m = &self.module;
        let parameter = m.def_as(id, Op::FunctionParameter)?;
        let function = self.resignable(m.function_id(m.function_of(parameter)?))?;
        require!(m.can_create_constant(m.ty(parameter)));
        // The id lives on, with its decorations and its debug information, which are for parameters.
        require!(!m.has_decoration(id, Decoration::FuncParamAttr));
        require!(!m.uses(id).any(|used| m.is_debug_info(used.inst)));
        Some((m.parameters(function).position(|inst| inst == parameter)?, function))
    }

    /// Linkage and debug information would go on describing the old signature.
    pub(super) fn signature_hazard(&self, function: Function) -> Option<Hazard> {
        let (m, id) = (&self.module, self.module.function_id(function));
        let is_described = m.uses(id).any(|used| m.is_debug_info(used.inst));
        Hazard::Decoration.when(is_described || m.has_decoration(id, Decoration::LinkageAttributes))
    }
}

/// Gives a function the type that its parameters now call for, declaring `fresh_id` if needed.
pub(super) fn update_function_type(m: &mut Module, function: Function, fresh_id: Id) {
    let header = m.function_inst(function);
    let signature: Ids =
        [header].into_iter().chain(m.parameters(function)).map(|inst| m.ty(inst)).collect();
    let (old, existing) =
        (m.arg(header, OpFunction::TYPE), m.find_type(Op::TypeFunction, &signature));
    if existing == Some(old) {
        return;
    }
    // A type that only this function has is redeclared under its old id.
    let sole = m.def(old).filter(|_| m.mention_count(old, 2) == 1 && !m.is_reserved(old));
    let new = existing.unwrap_or(if sole.is_some() { old } else { fresh_id });
    if let Some(declaration) = sole {
        m.remove(declaration);
    }
    if existing.is_none() {
        m.declare(Op::TypeFunction, 0, new, &signature);
    }
    m.set_arg(header, OpFunction::TYPE, new);
}

/// Lets `edit` change the arguments of each call, and add instructions before it.
pub(super) fn edit_calls(
    m: &mut Module,
    function: Function,
    mut edit: impl FnMut(&mut Module, Inst, &mut Ids),
) {
    for call in m.calls(function).collect::<Vec<_>>() {
        let mut arguments = Ids::from_slice(m.call_arguments(call));
        edit(m, call, &mut arguments);
        arguments.insert(OpFunctionCall::FUNCTION, m.function_id(function));
        m.set_args(call, &arguments);
    }
}

/// Removes a parameter, and defines its id at the start of the function instead.
pub(super) fn demote_parameter(m: &mut Module, function: Function, id: Id, op: Op, args: &[u32]) {
    if let Some((parameter, entry)) = m.def(id).zip(m.entry(function)) {
        m.remove(parameter);
        m.insert(m.body_start(entry), op, m.ty(parameter), id, args);
    }
}
