//! Whether a value may be undefined, so that two uses of it need not agree.

use std::cell::Cell;

use super::origins::{FUEL, Values, add_contents, add_operands, holds_throughout, only_moves};
use super::totality::Proposal;
use crate::facts::Mark;
use crate::ir::opcodes::{is_atomic, is_bitwise, is_simple, within};
use crate::ir::operands::{OpLoad, OpStore};
use crate::ir::{ExecutionModel, Id, Inst, Module, Op, StorageClass};
use crate::semantics::Partiality;
use crate::transformations::pointers::pointer_root;
use crate::transformations::{Context, Hazard};

/// The operations on images and subgroups that always have a result. A fetch may be out of range,
/// a derivative or a shuffle may lack a neighbour, and a ballot may have no bit to find.
fn always_answers(op: Op) -> bool {
    use Op::*;
    matches!(op, ImageSampleExplicitLod | ImageSampleDrefExplicitLod)
        || matches!(op, ImageGather | ImageDrefGather)
        || within(op, GroupNonUniformElect, GroupNonUniformAllEqual)
        || matches!(op, GroupNonUniformBroadcastFirst | GroupNonUniformBallot)
        || within(op, GroupNonUniformIAdd, GroupNonUniformLogicalXor)
}

pub(super) fn is_literal(m: &Module, id: Id) -> bool {
    matches!(m.op_of(id), Op::Constant | Op::ConstantTrue | Op::ConstantFalse)
}

/// Whether a load at `at` may find a variable of its invocation unset. Adds what is stored there.
fn is_unset_variable(m: &Module, pointer: Id, at: Inst, stored: &mut Values) -> bool {
    let variable = pointer_root(m, pointer);
    let is_own =
        matches!(m.pointer_of(variable), Some((StorageClass::Function | StorageClass::Private, _)));
    if !is_own || m.op_of(variable) != Op::Variable {
        return false;
    }
    // Earlier steps may have made the stores go through copies of the pointer.
    let mut pointers = vec![variable];
    for _ in 0..FUEL {
        let Some(pointer) = pointers.pop() else { break };
        for used in m.uses(pointer).take(FUEL) {
            match (m.op(used.inst), used.index) {
                (Op::CopyObject, _) => pointers.push(m.id(used.inst)),
                (Op::Store, OpStore::POINTER) => stored.push(m.arg(used.inst, OpStore::OBJECT)),
                _ => {}
            }
        }
    }
    m.initialiser(variable).is_none() && !add_contents(m, variable, at, &mut Values::new())
}

impl Context {
    pub(crate) fn may_be_undefined(&self, id: Id) -> bool {
        !self.all_defined(Values::from_slice(&[id]))
    }

    /// Whether `id` looks like an integer that is being put together in an unset value. Arithmetic on
    /// it would spread the undefined bits over the defined ones.
    pub(crate) fn may_be_partly_set(&self, id: Id) -> bool {
        let m = &self.module;
        if !m.numeric_of(id).is_some_and(|number| number.is_int()) {
            return false;
        }
        let (is_assembled, has_unset) = (Cell::new(false), Cell::new(false));
        let follow = |inst, inputs: &mut Values| {
            let op = m.op(inst);
            is_assembled.update(|it| it || matches!(op, Op::BitFieldInsert | Op::BitwiseOr));
            let is_unset = match op {
                Op::Load => is_unset_variable(m, m.arg(inst, OpLoad::POINTER), inst, inputs),
                _ if only_moves(op) || is_bitwise(op) => {
                    add_operands(m, inst, inputs);
                    false
                }
                _ => op == Op::Undef,
            };
            has_unset.update(|it| it || is_unset);
            true
        };
        holds_throughout(m, Values::from_slice(&[id]), |id| is_literal(m, id), follow);
        is_assembled.get() && has_unset.get()
    }

    /// Whether a load through `pointer`, placed before `at`, may give an undefined value.
    pub(crate) fn may_be_uninitialised(&self, pointer: Id, at: Inst) -> bool {
        let mut stored = Values::new();
        !(self.is_initialised(pointer, at, &mut stored) && self.all_defined(stored))
    }

    /// The risk in recording, at `at`, that something equals one of `ids`.
    pub(crate) fn undef_hazard(&self, ids: &[Id], at: Inst) -> Option<Hazard> {
        let is_undef = |&id: &Id| self.module.op_of(id) == Op::Undef;
        Hazard::UndefinedValue.when(self.may_run(at) && ids.iter().any(is_undef))
    }

    /// The risk in computing from an instruction's operands a second time and equating the results.
    pub(crate) fn recomputation_hazard(&self, inst: Inst) -> Option<Hazard> {
        let m = &self.module;
        let operands = || m.id_args(inst).map(|(_, id)| id);
        // Each use of an irrelevant id or of an OpUndef may see another value.
        let reads_irrelevant = operands().any(|id| self.is_irrelevant(id));
        let reads_undef = m.op(inst) == Op::Undef || operands().any(|id| m.op_of(id) == Op::Undef);
        Hazard::IrrelevantOperand
            .when(reads_irrelevant)
            .or(Hazard::UndefinedValue.when(reads_undef))
    }

    fn all_defined(&self, values: Values) -> bool {
        let m = &self.module;
        let follow = |inst, inputs: &mut Values| self.is_defined(inst, inputs);
        holds_throughout(m, values, |id| is_literal(m, id), follow)
    }

    /// Whether a result is defined, provided that the values added to `inputs` are.
    pub(super) fn is_defined(&self, inst: Inst, inputs: &mut Values) -> bool {
        let m = &self.module;
        let follows_from_operands = match m.op(inst) {
            Op::Load => return self.is_initialised(m.arg(inst, OpLoad::POINTER), inst, inputs),
            // Steps pass only defined values for an irrelevant parameter. Other callers may not.
            Op::FunctionParameter => self.facts.has(m.id(inst), Mark::IRRELEVANT),
            // Before SPIR-V 1.6 a lane out of range was only an undefined value.
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.is_total(inst),
            // In a helper invocation an atomic returns an undefined value.
            op if is_atomic(op) => m.all_stages(|model| model != ExecutionModel::Fragment),
            // Undefined behaviour need not be feared, as the original has none.
            op if is_simple(op) || op == Op::SpecConstantOp || m.is_pure_extended(inst) => {
                let is_undefined_value = |outcome| outcome == Partiality::Value;
                !self.may_come_to(Proposal::of(m, inst), |id| m.type_of(id), is_undefined_value)
            }
            // What is not known to be defined is not: a callee may return what it never set.
            op => op.is_constant() || op == Op::Phi || always_answers(op),
        };
        follows_from_operands && add_operands(m, inst, inputs)
    }

    /// Whether the memory is set before `at`, provided that the values added to `stored` are defined.
    fn is_initialised(&self, pointer: Id, at: Inst, stored: &mut Values) -> bool {
        use StorageClass::*;
        let m = &self.module;
        let root = pointer_root(m, pointer);
        match m.pointer_of(root).map(|(class, _)| class) {
            // Steps only put defined values in irrelevant memory.
            Some(Function | Private) if self.has_irrelevant_pointee(root) => {
                m.initialiser(root).is_some() || m.op_of(root) == Op::FunctionParameter
            }
            Some(Function | Private) => add_contents(m, root, at, stored),
            // The pipeline supplies these.
            Some(Input | Uniform | UniformConstant | PushConstant | StorageBuffer) => true,
            _ => false,
        }
    }
}
