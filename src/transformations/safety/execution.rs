//! The risks of running code on other paths, or with other invocations, than before.

use spirv::FunctionControl;

use crate::ir::opcodes::is_subgroup;
use crate::ir::{Function, Id, Inst};
use crate::transformations::{Context, Hazard};

impl Context {
    /// The value of a scalar constant whose uses no step will give another value.
    pub(crate) fn fixed_value(&self, id: Id) -> Option<u64> {
        self.module.constant_bits(id).filter(|_| !self.is_irrelevant(id))
    }

    /// The risk in running `insts` where invocations may have diverged.
    pub(crate) fn divergence_hazard(&self, insts: impl Iterator<Item = Inst>) -> Option<Hazard> {
        let module = &self.module;
        let is_at_risk = self.usage.convergent_operations
            && module.any_executed(insts, |i| module.is_convergent(i));
        Hazard::Convergence.when(is_at_risk)
    }

    /// The risk in letting invocations part before `at`. Where control flow is not uniform they need
    /// not meet again, and any later subgroup operation can tell.
    pub(crate) fn reconvergence_hazard(&self, at: Inst) -> Option<Hazard> {
        let is_at_risk = self.usage.subgroup_operations && !self.module.reconverges_maximally();
        Hazard::Convergence.when(is_at_risk && self.may_run(at))
    }

    pub(crate) fn runs_subgroup_operation(&self, insts: impl Iterator<Item = Inst>) -> bool {
        let module = &self.module;
        self.usage.subgroup_operations
            && module.any_executed(insts, |inst| is_subgroup(module.op(inst)))
    }

    /// The risk in making `function` read, or write, memory that is not its own.
    pub(crate) fn purity_hazard(&self, function: Function, writes: bool) -> Option<Hazard> {
        // A Pure function may read any memory, and a Const one only its own.
        let mut broken = FunctionControl::CONST;
        broken.set(FunctionControl::PURE, writes);
        // A function's promise covers all that it calls.
        let promises = |&caller: &Function| self.module.function_control(caller).intersects(broken);
        let is_broken =
            self.usage.purity && self.module.with_callers(function).iter().any(promises);
        Hazard::Purity.when(is_broken)
    }
}
