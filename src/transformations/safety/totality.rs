//! Whether an operation is defined whatever its variable operands hold. `semantics` knows the
//! domains; this tells it which operands are constants that will stay.

use smallvec::SmallVec;
use spirv::GlslStd450Op;

use crate::ir::opcodes::is_access_chain;
use crate::ir::operands::{OpExtInst, UNDEFINED_LANE};
use crate::ir::{Decoration, ExtSet, Id, Inst, Lanes, Module, Op};
use crate::semantics::{Known, Operation, Partiality};
use crate::transformations::Context;

/// An instruction that need not be in the module yet. Its type and its constants are.
#[derive(Clone, Copy)]
pub(crate) struct Proposal<'a> {
    pub op: Op,
    pub ty: Id,
    pub args: &'a [u32],
}

impl<'a> Proposal<'a> {
    /// For OpSpecConstantOp, the operation inside it.
    pub(crate) fn of(m: &'a Module, inst: Inst) -> Self {
        let (op, ty, args) = (m.op(inst), m.ty(inst), m.args(inst));
        match args.split_first().filter(|_| op == Op::SpecConstantOp) {
            Some((&opcode, args)) => {
                Self { op: Op::from_u32(opcode).unwrap_or(Op::Undef), ty, args }
            }
            None => Self { op, ty, args },
        }
    }
}

impl Context {
    /// Whether a simple instruction is defined whatever its variable operands are.
    pub(crate) fn is_total(&self, inst: Inst) -> bool {
        let m = &self.module;
        if is_access_chain(m.op(inst)) {
            return self.chain_is_in_bounds(inst);
        }
        // Each of these rules out some operands, which only the old paths are known to avoid.
        let promises =
            [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap, Decoration::FPFastMathMode];
        // An undefined value that is there by design is no worse on a new path.
        let is_harmless = matches!(m.op(inst), Op::Undef | Op::VectorShuffle);
        !m.has_any_decoration(m.id(inst), &promises)
            && (is_harmless || self.operation_is_total(Proposal::of(m, inst), |id| m.type_of(id)))
    }

    /// Whether an undecorated operation, other than an access chain, always has a defined result.
    /// `type_of` knows its operands.
    pub(crate) fn operation_is_total(&self, it: Proposal, type_of: impl Fn(Id) -> Id) -> bool {
        !self.may_come_to(it, type_of, |outcome| outcome != Partiality::Total)
    }

    /// As [`Self::operation_is_total`], for live code that steps add.
    pub(crate) fn is_fit_to_run(&self, it: Proposal, type_of: impl Fn(Id) -> Id) -> bool {
        // Before SPIR-V 1.5 a float divided by zero was undefined, and not just an infinity.
        let divides_by_zero = it.op == Op::FDiv
            && it.args.last().and_then(|&id| self.fixed_lanes(id)).is_none_or(|it| it.contains(&0));
        !divides_by_zero && self.operation_is_total(it, type_of)
    }

    /// Whether an operation can have an outcome that `is_feared`.
    pub(super) fn may_come_to(
        &self,
        Proposal { op, ty, args }: Proposal,
        type_of: impl Fn(Id) -> Id,
        is_feared: impl Fn(Partiality) -> bool,
    ) -> bool {
        let m = &self.module;
        let (operation, operands) = match (op, args) {
            (Op::Undef, _) => return is_feared(Partiality::Value),
            (Op::VectorShuffle, _) => {
                return args.contains(&UNDEFINED_LANE) && is_feared(Partiality::Value);
            }
            // The pointers may lead to different buffers.
            (Op::PtrEqual | Op::PtrNotEqual, _) => return true,
            (Op::ExtInst, &[set, number, ..]) => {
                let op = GlslStd450Op::from_u32(number).filter(|_| m.ext_set(set) == ExtSet::Glsl);
                let Some(op) = op else { return true };
                (Operation::Glsl(op), &args[OpExtInst::OPERANDS..])
            }
            _ => (Operation::Core(op), args),
        };
        let known = |&id: &Id| Some((m.numeric(type_of(id))?, self.fixed_lanes(id)));
        let outcomes_are_feared = || {
            let operands: SmallVec<[Known; 4]> =
                operands.iter().take(4).map(known).collect::<Option<_>>()?;
            Some(operation.outcomes(m.numeric(ty)?, &operands).any(&is_feared))
        };
        operation.partiality() != Partiality::Total && outcomes_are_feared().unwrap_or(true)
    }

    /// The lanes of a constant that no step will replace, and that no device will flush.
    fn fixed_lanes(&self, id: Id) -> Option<Lanes> {
        let is_fixed = match self.module.numeric_of(id)?.is_float() {
            true => self.is_portable_float(id),
            false => !self.is_irrelevant(id),
        };
        self.module.constant_lanes(id).filter(|_| is_fixed)
    }
}
