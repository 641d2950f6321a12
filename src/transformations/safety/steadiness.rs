//! Whether a value is sure to cancel out of a formula that reads it several times.

use super::definedness::is_literal;
use super::origins::{Values, holds_throughout, only_moves};
use crate::ir::opcodes::is_simple;
use crate::ir::operands::OpLoad;
use crate::ir::{Capability, Decoration, ExecutionModel, Id, Inst, Op, StorageClass};
use crate::transformations::{Context, Hazard};

impl Context {
    /// The risk in relying on every read of `id` to see one value, whatever that is.
    pub(crate) fn cancellation_hazard(&self, id: Id) -> Option<Hazard> {
        if self.is_irrelevant(id) {
            return Some(Hazard::IrrelevantOperand);
        }
        let m = &self.module;
        let follow =
            |inst, inputs: &mut Values| self.is_pinned(inst) && self.is_defined(inst, inputs);
        let is_steady =
            holds_throughout(m, Values::from_slice(&[id]), |id| is_literal(m, id), follow);
        match is_steady {
            true => None,
            false if self.may_be_undefined(id) => Some(Hazard::UndefinedValue),
            false => Some(Hazard::OpenValue),
        }
    }

    /// Whether all devices give an input of this type the same value.
    pub(crate) fn is_pinned_input(&self, ty: Id) -> bool {
        let m = &self.module;
        match m.numeric(ty) {
            // It may say where the invocation stands in its subgroup.
            Some(number) if number.is_int() => !m.has(Capability::GroupNonUniform),
            // A fragment's floats are interpolated.
            _ => m.all_stages(|model| model != ExecutionModel::Fragment),
        }
    }

    /// Whether all devices agree on a result, if they agree on what it is computed from. Where they
    /// need not, a compiler may compute it twice with two outcomes, and the interpreter cannot see
    /// it cancel.
    fn is_pinned(&self, inst: Inst) -> bool {
        let (m, op) = (&self.module, self.module.op(inst));
        let is_integral = |id| m.numeric_of(id).is_some_and(|number| !number.is_float());
        let has_no_float = || {
            let mut values =
                m.id_args(inst).map(|(_, id)| id).filter(|&id| m.value_type(id).is_some());
            is_integral(m.id(inst)) && values.all(is_integral)
        };
        let is_exact = match op {
            Op::Load => match m.pointer_of(m.arg(inst, OpLoad::POINTER)) {
                Some((StorageClass::Input, ty)) => self.is_pinned_input(ty),
                _ => true,
            },
            Op::Bitcast => !m.may_cast_chosen_float(inst),
            Op::ArrayLength => true,
            _ if only_moves(op) || op.is_constant() => true,
            _ => (is_simple(op) || op == Op::ExtInst) && has_no_float(),
        };
        is_exact && !m.has_decoration(m.id(inst), Decoration::RelaxedPrecision)
    }
}
