//! Adds `%unused = OpFunctionCall %type %f ..`, in a dead block or to a livesafe function.

use crate::analysis::Access;
use crate::transformations::prelude::*;

impl Context {
    /// The type of `id`, if a call at `at` may take it as an argument.
    pub(super) fn argument_type(&self, id: Id, at: Inst) -> Option<Id> {
        let m = &self.module;
        let ty = m.operand_type(id, at).filter(|&ty| !m.holds(ty, Traits::STORAGE_ONLY))?;
        if m.is_pointer(ty) {
            let (class, _) = self.usable_pointer(id, at)?;
            // Without variable pointers, an argument must name a whole object.
            let is_whole = matches!(m.op_of(id), Op::Variable | Op::FunctionParameter);
            require!(m.can_pass_pointer(class) && is_whole);
        }
        Some(ty)
    }

    /// The risk in passing `id` where the callee may do anything with it.
    pub(super) fn argument_hazard(&self, id: Id, at: Inst) -> Option<Hazard> {
        let is_undefined = || match self.module.pointer_of(id) {
            // Nothing may touch shared memory in live code anyway.
            Some((StorageClass::Workgroup, _)) => false,
            Some(_) => self.may_be_uninitialised(id, at),
            None => self.may_be_undefined(id),
        };
        self.static_use_hazard(id, at)
            .or_else(|| Hazard::UndefinedValue.when(self.may_run(at) && is_undefined()))
    }

    /// What it means for the entry points among `callers` to reach `callee` too.
    fn reach(&self, callers: &[Function], callee: Function) -> Access {
        let m = &self.module;
        // Only those that do not reach it already gain anything.
        let mut entry_points = m.entry_points_among(callers);
        if !entry_points.is_empty() {
            let reaching = m.entry_points_reaching(callee);
            entry_points.retain(|entry| !reaching.iter().any(|other| other.inst == entry.inst));
        }
        if entry_points.is_empty() {
            return Access::Established;
        }
        let access = |inst| {
            let op = m.op(inst);
            let suits =
                |entry: &&EntryPoint| entry.model.is_some_and(|model| m.suits_stage(inst, model));
            if !entry_points.iter().all(suits) {
                return Access::Invalid;
            }
            let stores = matches!(op, Op::Store | Op::CopyMemory) || is_atomic(op);
            let [target] = m.leading_args(inst);
            // A device need not offer these in every stage.
            let needs_feature = is_subgroup(op)
                || op == Op::ImageWrite
                || (stores && !self.is_freely_writable(target));
            let operands = m
                .id_args(inst)
                .map(|(_, id)| self.usage.access_from(m, id, || entry_points.clone()));
            operands
                .fold(if needs_feature { Access::New } else { Access::Established }, Access::max)
        };
        let of_function = |function| match m.is_frozen(function) {
            true => Access::Invalid,
            false => m.body(function).map(access).max().unwrap_or(Access::Established),
        };
        m.with_callees(callee).into_iter().map(of_function).max().unwrap_or(Access::Established)
    }
}

impl Transform for FunctionCall {
    type Site = (Inst, Function, Access);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        let callee = cx.function(self.callee_id)?;
        require!(m.is_fresh(self.fresh_id) && !m.is_entry_point(callee));
        require!(!cx.may_run(at) || cx.facts.has(self.callee_id, Mark::LIVESAFE));
        require!(m.parameters(callee).count() == self.argument_id.len());
        for (parameter, &id) in m.parameters(callee).zip(&self.argument_id) {
            require!(cx.argument_type(id, at)? == m.ty(parameter));
            // Even a livesafe function writes through its parameters.
            let is_written = m.is_pointer(m.ty(parameter)) && cx.may_run(at);
            require!(!is_written || cx.has_irrelevant_pointee(id));
        }
        let callers = m.with_callers(m.function_of(at)?);
        // Shaders may not recurse.
        require!(!callers.contains(&callee));
        let access = cx.reach(&callers, callee);
        (access != Access::Invalid).then_some((at, callee, access))
    }

    fn hazard(&self, cx: &Context, &(at, callee, access): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        let passes_argument = |inst| {
            matches!(m.op(inst), Op::Store | Op::CopyMemory)
                && cx.facts.has(m.arg(inst, OpStore::POINTER), Mark::CARRIES_ARGUMENT)
        };
        Hazard::StaticUse
            .when(access == Access::New)
            .or_else(|| cx.purity_hazard(m.function_of(at)?, true))
            .or_else(|| self.argument_id.iter().find_map(|&id| cx.argument_hazard(id, at)))
            .or_else(|| {
                require!(cx.may_run(at));
                // The call might land between another call and the store of its argument.
                let is_unsafe = cx.facts.has(self.callee_id, Mark::OUTLINED)
                    || m.any_executed(m.body(callee), passes_argument);
                Hazard::NotLivesafe
                    .when(is_unsafe)
                    .or_else(|| cx.divergence_hazard(m.body(callee)))
                    .or_else(|| cx.reconvergence_hazard(at))
            })
    }

    fn apply(&self, cx: &mut Context, (at, callee, _): Self::Site) {
        let args = [&[self.callee_id], &self.argument_id[..]].concat();
        cx.module.insert(at, Op::FunctionCall, cx.module.return_type(callee), self.fresh_id, &args);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        format!(
            "call %{}{} before {}",
            self.callee_id,
            list(&self.argument_id),
            place(self.instruction_to_insert_before)
        )
    }
}
