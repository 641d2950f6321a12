//! Whether a value may be undefined, so that two uses of it need not agree.

use smallvec::SmallVec;

use crate::facts::Mark;
use crate::ir::opcodes::{is_shift, is_total_extended};
use crate::ir::operands::{OpCopyMemory, OpLoad, OpStore, UNDEFINED_LANE};
use crate::ir::{Id, Inst, Module, Op, StorageClass};
use crate::transformations::pointers::pointer_root;
use crate::transformations::{Context, Hazard};

/// How many values a search visits before it gives up.
const FUEL: usize = 24;

type Values = SmallVec<[Id; FUEL]>;

/// A shader may run these out of range, as long as it makes no use of the result.
fn is_undefined_out_of_range(op: Op) -> bool {
    use Op::*;
    is_shift(op)
        || matches!(op, BitFieldInsert | BitFieldSExtract | BitFieldUExtract)
        || matches!(op, VectorExtractDynamic | VectorInsertDynamic)
}

/// Whether `first` runs before `then` on every path to `then`.
fn runs_before(m: &Module, first: Inst, then: Inst) -> bool {
    match (m.block_of(first), m.block_of(then)) {
        (Some(a), Some(b)) if a == b => m.position(first) < m.position(then),
        (Some(a), Some(b)) => m.dominates(a, b),
        _ => false,
    }
}

impl Context {
    pub(crate) fn may_be_undefined(&self, id: Id) -> bool {
        !self.all_defined(Values::from_slice(&[id]))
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

    /// Follows operands backwards; `values` doubles as the set of those already seen.
    fn all_defined(&self, mut values: Values) -> bool {
        let m = &self.module;
        let is_literal =
            |id| matches!(m.op_of(id), Op::Constant | Op::ConstantTrue | Op::ConstantFalse);
        let mut done = 0;
        while let Some(&id) = values.get(done) {
            done += 1;
            let mut inputs = Values::new();
            if values.len() > FUEL
                || !m.def(id).is_some_and(|def| self.is_defined(def, &mut inputs))
            {
                return false;
            }
            for input in inputs {
                if !is_literal(input) && !values.contains(&input) {
                    values.push(input);
                }
            }
        }
        true
    }

    /// Whether a result is defined, provided that the values added to `inputs` are.
    fn is_defined(&self, inst: Inst, inputs: &mut Values) -> bool {
        let m = &self.module;
        match m.op(inst) {
            Op::Undef => false,
            // Steps pass only defined values for an irrelevant parameter. Other callers may not.
            Op::FunctionParameter => self.facts.has(m.id(inst), Mark::IRRELEVANT),
            Op::Load => self.is_initialised(m.arg(inst, OpLoad::POINTER), inst, inputs),
            Op::VectorShuffle if m.args(inst).contains(&UNDEFINED_LANE) => false,
            op if is_undefined_out_of_range(op) && !self.is_total(inst) => false,
            // A callee may return what it never set.
            Op::FunctionCall => false,
            Op::ExtInst if !m.glsl_op(inst).is_some_and(is_total_extended) => false,
            _ => {
                let operands = m.id_args(inst).map(|(_, id)| id);
                let is_data = |&id: &Id| m.is_value_type(m.type_of(id));
                inputs.extend(operands.filter(is_data).take(FUEL + 1));
                true
            }
        }
    }

    /// Whether the memory is set before `at`, provided that the values added to `stored` are defined.
    fn is_initialised(&self, pointer: Id, at: Inst, stored: &mut Values) -> bool {
        use StorageClass::*;
        let m = &self.module;
        let root = pointer_root(m, pointer);
        match m.pointer_of(root) {
            Some((Function | Private, _)) => {}
            // The pipeline supplies these.
            Some((Input | Uniform | UniformConstant | PushConstant | StorageBuffer, _)) => {
                return true;
            }
            _ => return false,
        }
        let initialiser = m.initialiser(root);
        // Steps only put defined values in irrelevant memory.
        if self.has_irrelevant_pointee(root) {
            return initialiser.is_some() || m.op_of(root) == Op::FunctionParameter;
        }
        // We cannot see what else writes the memory behind a parameter or a variable pointer.
        if m.op_of(root) != Op::Variable {
            return false;
        }
        stored.extend(initialiser);
        let mut is_set = initialiser.is_some();
        for (count, used) in m.uses(root).enumerate() {
            match (m.op(used.inst), used.index) {
                _ if count >= FUEL => return false,
                (Op::Load, _) | (Op::CopyMemory, OpCopyMemory::SOURCE) => {}
                (Op::Store, OpStore::POINTER) => {
                    stored.push(m.arg(used.inst, OpStore::OBJECT));
                    is_set |= runs_before(m, used.inst, at);
                }
                // Any other use may write it, in ways that we do not follow.
                _ => return false,
            }
        }
        is_set
    }
}
