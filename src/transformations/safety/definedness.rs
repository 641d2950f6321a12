//! Whether a value may be undefined, so that two uses of it need not agree.

use smallvec::SmallVec;

use crate::facts::Mark;
use crate::ir::opcodes::{is_shift, is_total_extended};
use crate::ir::{Id, Inst, Op, StorageClass};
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
        Hazard::UndefinedValue
            .when(self.may_run(at) && ids.iter().any(|&id| self.module.op_of(id) == Op::Undef))
    }

    /// The risk in computing from an instruction's operands a second time and equating the results.
    pub(crate) fn recomputation_hazard(&self, inst: Inst) -> Option<Hazard> {
        let mut operands = self.module.id_args(inst).map(|(_, id)| id);
        Hazard::IrrelevantOperand.when(operands.clone().any(|id| self.is_irrelevant(id))).or_else(
            || {
                let is_undef = self.module.op(inst) == Op::Undef;
                Hazard::UndefinedValue
                    .when(is_undef || operands.any(|id| self.module.op_of(id) == Op::Undef))
            },
        )
    }

    /// Follows operands backwards; `values` doubles as the set of those already seen.
    fn all_defined(&self, mut values: Values) -> bool {
        let module = &self.module;
        let mut done = 0;
        while let Some(&id) = values.get(done) {
            done += 1;
            let Some(def) = module.def(id).filter(|_| values.len() <= FUEL) else { return false };
            let mut inputs = Values::new();
            let is_defined = match module.op(def) {
                Op::Undef => false,
                Op::FunctionParameter => self.facts.has(id, Mark::IRRELEVANT),
                Op::Load => self.is_initialised(module.arg(def, 0), def, &mut inputs),
                Op::VectorShuffle if module.args(def).contains(&u32::MAX) => false,
                op if is_undefined_out_of_range(op) && !self.is_total(def) => false,
                // A callee may return what it never set.
                Op::FunctionCall => false,
                Op::ExtInst if !module.glsl_op(def).is_some_and(is_total_extended) => false,
                _ => {
                    let operands = module.id_args(def).map(|(_, id)| id);
                    let is_data = |&id: &Id| module.is_value_type(module.type_of(id));
                    inputs.extend(operands.filter(is_data).take(FUEL + 1));
                    true
                }
            };
            if !is_defined {
                return false;
            }
            for input in inputs {
                let is_leaf = matches!(
                    module.op_of(input),
                    Op::Constant | Op::ConstantTrue | Op::ConstantFalse
                );
                if !is_leaf && !values.contains(&input) {
                    values.push(input);
                }
            }
        }
        true
    }

    /// Whether the memory is set before `at`, provided that the values added to `stored` are defined.
    fn is_initialised(&self, pointer: Id, at: Inst, stored: &mut Values) -> bool {
        let module = &self.module;
        let root = module.pointer_root(pointer);
        let has_initialiser = module.op_of(root) == Op::Variable && module.args_of(root).len() > 1;
        match module.pointer_of(root) {
            Some((StorageClass::Function | StorageClass::Private, _)) => {}
            Some((class, _)) => {
                use StorageClass::*;
                return matches!(
                    class,
                    Input | Uniform | UniformConstant | PushConstant | StorageBuffer
                );
            }
            None => return false,
        }
        // Steps only put defined values in irrelevant memory.
        if self.has_irrelevant_pointee(root) {
            return has_initialiser || module.op_of(root) == Op::FunctionParameter;
        }
        if module.op_of(root) != Op::Variable {
            return false;
        }
        stored.extend(module.args_of(root).get(1).copied());
        let mut is_set = has_initialiser;
        for (count, used) in module.uses(root).enumerate() {
            match (module.op(used.inst), used.index) {
                _ if count >= FUEL => return false,
                (Op::Load, _) | (Op::CopyMemory, 1) => {}
                (Op::Store, 0) => {
                    stored.push(module.arg(used.inst, 1));
                    is_set |= module.runs_before(used.inst, at);
                }
                _ => return false,
            }
        }
        is_set
    }
}
