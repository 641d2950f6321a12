//! The risks of running code on other paths, or with other invocations, than before.

use spirv::FunctionControl;

use crate::ir::opcodes::{is_access_chain, is_shift, is_subgroup};
use crate::ir::{Decoration, Function, Id, Inst, Module, Numeric, Op};
use crate::transformations::{Context, Hazard};

impl Context {
    /// Whether `id` is a constant that no step will replace, and `test` accepts each of its lanes.
    fn all_fixed_lanes(&self, id: Id, test: impl Fn(u64) -> bool) -> bool {
        !self.is_irrelevant(id)
            && self.module.constant_lanes(id).is_some_and(|lanes| lanes.into_iter().all(test))
    }

    /// The value of a scalar constant whose uses no step will give another value.
    pub(crate) fn fixed_value(&self, id: Id) -> Option<u64> {
        self.module.constant_bits(id).filter(|_| !self.is_irrelevant(id))
    }

    /// Whether a simple instruction is defined whatever its variable operands are.
    pub(crate) fn is_total(&self, inst: Inst) -> bool {
        let module = &self.module;
        if is_access_chain(module.op(inst)) {
            return self.chain_is_in_bounds(inst);
        }
        // Each of these rules out some operands, which only the old paths are known to avoid.
        let promises =
            [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap, Decoration::FPFastMathMode];
        !module.has_any_decoration(module.id(inst), &promises)
            && self.operation_is_total(module, module.op(inst), module.ty(inst), module.args(inst))
    }

    /// As [`Self::is_total`], for an undecorated operation other than an access chain. Its constants
    /// are ours, but its other operands may belong to a trial `module`.
    pub(crate) fn operation_is_total(&self, module: &Module, op: Op, ty: Id, args: &[u32]) -> bool {
        use Op::*;
        let number = module.numeric(ty);
        let width = number.map_or(0, |number| u64::from(number.width));
        let minus_one = number.map_or(0, Numeric::mask);
        match (op, args) {
            (UDiv | UMod, &[_, divisor]) => self.all_fixed_lanes(divisor, |bits| bits != 0),
            // The least integer divided by -1 overflows.
            (SDiv, &[_, divisor]) => {
                self.all_fixed_lanes(divisor, |bits| bits != 0 && bits != minus_one)
            }
            // Vulkan leaves the remainder undefined if either operand is negative.
            (SMod | SRem, &[dividend, divisor]) => {
                let greatest = minus_one / 2;
                self.all_fixed_lanes(dividend, |bits| bits <= greatest)
                    && self.all_fixed_lanes(divisor, |bits| (1..=greatest).contains(&bits))
            }
            // A denormal may be flushed to zero.
            (FDiv | FMod | FRem, &[_, divisor]) => self.all_fixed_lanes(divisor, |bits| {
                bits != 0 && number.is_some_and(|float| float.is_portable(bits))
            }),
            // The float may not fit the integer.
            (ConvertFToS | ConvertFToU, _) => false,
            // The pointers may lead to different buffers.
            (PtrEqual | PtrNotEqual, _) => false,
            (VectorExtractDynamic | VectorInsertDynamic, &[vector, .., index]) => {
                let lanes = module.numeric_of(vector).map_or(0, |vector| vector.lanes);
                self.all_fixed_lanes(index, |lane| lane < lanes.into())
            }
            (BitFieldInsert | BitFieldSExtract | BitFieldUExtract, &[.., offset, count]) => {
                let fits = |offset: u64| {
                    self.all_fixed_lanes(count, |count| offset.saturating_add(count) <= width)
                };
                self.fixed_value(offset).is_some_and(fits)
            }
            (_, &[_, amount]) if is_shift(op) => self.all_fixed_lanes(amount, |bits| bits < width),
            _ => true,
        }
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
