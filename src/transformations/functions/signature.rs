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
        require!(m.entry(function).is_some() && !m.is_entry_point(function) && !m.is_reserved(id));
        m.uses(id).all(is_known).then_some(function)
    }

    /// A parameter and its function, if the parameter can become an ordinary instruction.
    pub(super) fn removable_parameter(&self, id: Id) -> Option<(usize, Function)> {
        let m = &self.module;
        let parameter = m.def_as(id, Op::FunctionParameter)?;
        let function = self.resignable(m.function_id(m.function_of(parameter)?))?;
        require!(
            m.can_create_constant(m.ty(parameter))
                && !m.has_decoration(id, Decoration::FuncParamAttr)
        );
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

impl Module {
    /// Gives a function the type that its parameters now call for, declaring `fresh_id` if needed.
    pub(super) fn update_function_type(&mut self, function: Function, fresh_id: Id) {
        let header = self.function_inst(function);
        let signature: Ids = [header]
            .into_iter()
            .chain(self.parameters(function))
            .map(|inst| self.ty(inst))
            .collect();
        let (old, existing) = (self.arg(header, 1), self.find_type(Op::TypeFunction, &signature));
        if existing == Some(old) {
            return;
        }
        let sole =
            self.def(old).filter(|_| self.mention_count(old, 2) == 1 && !self.is_reserved(old));
        let new = existing.unwrap_or(if sole.is_some() { old } else { fresh_id });
        if let Some(declaration) = sole {
            self.remove(declaration);
        }
        if existing.is_none() {
            self.declare(Op::TypeFunction, 0, new, &signature);
        }
        self.set_arg(header, 1, new);
    }

    /// Lets `edit` change the arguments of each call, and add instructions before it.
    pub(super) fn edit_calls(
        &mut self,
        function: Function,
        mut edit: impl FnMut(&mut Self, Inst, &mut Ids),
    ) {
        for call in self.calls(function).collect::<Vec<_>>() {
            let mut arguments = Ids::from_slice(&self.args(call)[1..]);
            edit(self, call, &mut arguments);
            arguments.insert(0, self.arg(call, 0));
            self.set_args(call, &arguments);
        }
    }

    /// Removes a parameter, and defines its id at the start of the function instead.
    pub(super) fn demote_parameter(&mut self, function: Function, id: Id, op: Op, args: &[u32]) {
        if let Some((parameter, entry)) = self.def(id).zip(self.entry(function)) {
            self.remove(parameter);
            self.insert(self.body_start(entry), op, self.ty(parameter), id, args);
        }
    }
}
