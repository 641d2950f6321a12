//! The risks of running code on other paths, or with other invocations, than before.

use spirv::FunctionControl;

use crate::ir::opcodes::{is_access_chain, is_shift, is_subgroup};
use crate::ir::{Decoration, Function, Id, Inst, Module, Op};
use crate::transformations::{Context, Hazard};

impl Context {
    /// The lanes of a constant whose uses no step will give another value.
    fn fixed_lanes(&self, id: Id) -> Option<impl Iterator<Item = u64> + use<>> {
        self.module
            .constant_lanes(id)
            .filter(|_| !self.is_irrelevant(id))
            .map(IntoIterator::into_iter)
    }

    pub(crate) fn fixed_value(&self, id: Id) -> Option<u64> {
        self.module.constant_bits(id).filter(|_| !self.is_irrelevant(id))
    }

    /// Whether a simple instruction is defined whatever its variable operands are.
    pub(crate) fn is_total(&self, inst: Inst) -> bool {
        let module = &self.module;
        if is_access_chain(module.op(inst)) {
            return self.chain_is_in_bounds(inst);
        }
        let promises =
            [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap, Decoration::FPFastMathMode];
        !module.has_any_decoration(module.id(inst), &promises)
            && self.operation_is_total(module, module.op(inst), module.ty(inst), module.args(inst))
    }

    /// As [`Self::is_total`], for an undecorated operation other than an access chain. Its constants
    /// are ours, but its other operands may belong to a trial `module`.
    pub(crate) fn operation_is_total(&self, module: &Module, op: Op, ty: Id, args: &[u32]) -> bool {
        use Op::*;
        let all = |index: usize, test: &dyn Fn(u64) -> bool| {
            args.get(index)
                .and_then(|&id| self.fixed_lanes(id))
                .is_some_and(|mut lanes| lanes.all(test))
        };
        let number = module.numeric(ty);
        let (width, mask) =
            number.map_or((0, 0), |number| (u64::from(number.width), number.mask()));
        match op {
            UDiv | UMod => all(1, &|divisor| divisor != 0),
            SDiv | SMod | SRem => all(1, &|divisor| divisor != 0 && divisor != mask),
            FMod | FRem => {
                all(1, &|divisor| divisor != 0 && number.is_some_and(|n| n.is_portable(divisor)))
            }
            ConvertFToS | ConvertFToU | PtrEqual | PtrNotEqual => false,
            VectorExtractDynamic | VectorInsertDynamic => {
                let lanes = args
                    .first()
                    .and_then(|&vector| module.numeric_of(vector))
                    .map_or(0, |v| v.lanes);
                all(args.len() - 1, &|index| index < lanes.into())
            }
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => {
                let offset = self.fixed_value(args[args.len() - 2]);
                offset.is_some_and(|offset| {
                    all(args.len() - 1, &|count| offset.saturating_add(count) <= width)
                })
            }
            _ if is_shift(op) => all(1, &|amount| amount < width),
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
        let broken = if writes {
            FunctionControl::PURE | FunctionControl::CONST
        } else {
            FunctionControl::CONST
        };
        let promises =
            |&function: &Function| self.module.function_control(function).intersects(broken);
        Hazard::Purity
            .when(self.usage.purity && self.module.with_callers(function).iter().any(promises))
    }
}
