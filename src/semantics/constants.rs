//! The values of a module's constants after specialization, and the sizes of its types.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::{Cause, Computation, Danger, Lanes, Operand, Operation, Value};
use crate::ir::{Decoration, Id, Inst, Module, Op, Section, Traits};

/// The most scalars in one value, and in all constants together.
const MAX_SCALARS: u32 = 1 << 22;

pub(crate) struct Constants<'a> {
    module: &'a Module,
    /// The scalars in a value of each type that has a size, and is not too large.
    sizes: FxHashMap<Id, u32>,
    ranges: FxHashMap<Id, Range<usize>>,
    scalars: Vec<Value>,
}

impl<'a> Constants<'a> {
    /// `chosen` has the bits of specialization constants, by SpecId.
    pub(crate) fn new(module: &'a Module, chosen: &BTreeMap<u32, u64>) -> Self {
        let (sizes, ranges) = Default::default();
        let mut constants = Self { module, sizes, ranges, scalars: Vec::new() };
        // Operands come before their users, so one pass is enough.
        for inst in module.section(Section::Globals) {
            let id = module.id(inst);
            if let Some(size) = constants.measure(inst).filter(|&size| size <= MAX_SCALARS) {
                constants.sizes.insert(id, size);
            } else if let Some(lanes) = constants.evaluate(inst, chosen) {
                let start = constants.scalars.len();
                constants.scalars.extend(lanes);
                constants.ranges.insert(id, start..constants.scalars.len());
            }
        }
        constants
    }

    /// The scalars of a constant or a global OpUndef.
    pub(crate) fn get(&self, id: Id) -> Option<&[Value]> {
        Some(&self.scalars[self.ranges.get(&id)?.clone()])
    }

    /// The value of a constant that is a length, a size or an index.
    pub(crate) fn count(&self, id: Id) -> Result<u32> {
        let bits = self.get(id).and_then(|lanes| lanes.first()?.exact_bits());
        let count = bits.and_then(|bits| u32::try_from(bits).ok());
        count.with_context(|| format!("the size that %{id} gives cannot be worked out"))
    }

    /// The scalars in a value of a type. A pointer or a handle is one.
    pub(crate) fn size(&self, ty: Id) -> Option<u32> {
        self.sizes.get(&ty).copied()
    }

    /// The members of a composite type other than a runtime array.
    pub(crate) fn member_count(&self, ty: Id) -> Option<u32> {
        match self.module.op_of(ty) {
            Op::TypeArray => self.count(self.module.arg_of(ty, 1)).ok(),
            _ => self.module.member_count(ty),
        }
    }

    /// The type that some indices reach in a type, and the number of scalars before it.
    pub(crate) fn locate(&self, mut ty: Id, indices: &[u32]) -> Option<(Id, u32)> {
        let mut before = 0;
        self.size(ty)?;
        for &index in indices {
            let is_in_range = index < self.member_count(ty)?;
            let member = self.module.element_type(ty, index).filter(|_| is_in_range)?;
            before += match self.module.op_of(ty) {
                Op::TypeStruct => self.total_size(&self.module.args_of(ty)[..index as usize])?,
                _ => self.size(member)? * index,
            };
            ty = member;
        }
        Some((ty, before))
    }

    fn total_size(&self, types: &[Id]) -> Option<u32> {
        types.iter().try_fold(0u32, |total, &ty| total.checked_add(self.size(ty)?))
    }

    fn measure(&self, inst: Inst) -> Option<u32> {
        let (module, id) = (self.module, self.module.id(inst));
        if module.holds(id, Traits::TOO_DEEP | Traits::ENCODED_FLOAT) {
            return None;
        }
        match module.op(inst) {
            Op::TypeVoid => Some(0),
            Op::TypeInt => matches!(module.arg(inst, 0), 8 | 16 | 32 | 64).then_some(1),
            Op::TypeFloat => matches!(module.arg(inst, 0), 16 | 32 | 64).then_some(1),
            Op::TypeBool | Op::TypePointer | Op::TypeImage | Op::TypeSampler => Some(1),
            Op::TypeSampledImage => Some(1),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => {
                self.size(module.arg(inst, 0))?.checked_mul(self.member_count(id)?)
            }
            Op::TypeStruct => module.args(inst).iter().try_fold(0u32, |total, &member| {
                // A pointer may be declared after the struct that holds it.
                total.checked_add(if module.is_pointer(member) { 1 } else { self.size(member)? })
            }),
            _ => None,
        }
    }

    fn evaluate(&self, inst: Inst, chosen: &BTreeMap<u32, u64>) -> Option<Lanes> {
        let module = self.module;
        let (id, args) = (module.id(inst), module.args(inst));
        let size = self.size(module.ty(inst))? as usize;
        if self.scalars.len() + size > MAX_SCALARS as usize {
            return None;
        }
        let scalar = |bits: u64| {
            let spec_id = module.decoration_value(id, Decoration::SpecId);
            let bits = spec_id.and_then(|spec_id| chosen.get(&spec_id).copied()).unwrap_or(bits);
            Some(Lanes::from_elem(Value::exact(bits & module.numeric_of(id)?.mask()), 1))
        };
        let lanes = match (module.op(inst), args) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => scalar(1)?,
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => scalar(0)?,
            (Op::Constant | Op::SpecConstant, &[low]) => scalar(low.into())?,
            (Op::Constant | Op::SpecConstant, &[low, high]) => {
                scalar(u64::from(high) << 32 | u64::from(low))?
            }
            (Op::ConstantNull, _) => Lanes::from_elem(Value::ZERO, size),
            (Op::Undef, _) => Lanes::from_elem(Value::undefined(Cause::Undef, Some(inst)), size),
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => self.join(args, size)?,
            (
                Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT,
                &[member],
            ) => self.get(member)?.iter().copied().cycle().take(size).collect(),
            (Op::SpecConstantOp, [_, operands @ ..]) => self.operate(inst, operands)?,
            _ => return None,
        };
        (lanes.len() == size).then_some(lanes)
    }

    fn join(&self, ids: &[Id], most: usize) -> Option<Lanes> {
        let mut lanes = Lanes::new();
        for &id in ids {
            lanes.extend_from_slice(self.get(id).filter(|more| lanes.len() + more.len() <= most)?);
        }
        Some(lanes)
    }

    fn operate(&self, inst: Inst, operands: &[u32]) -> Option<Lanes> {
        let module = self.module;
        let part = |composite: Id, indices: &[u32]| {
            let (ty, before) = self.locate(module.type_of(composite), indices)?;
            Some(before as usize..(before + self.size(ty)?) as usize)
        };
        let undefined = |cause| Value::undefined(cause, Some(inst));
        Some(match (Operation::of(module, inst), operands) {
            (Operation::Core(Op::CompositeExtract), [composite, indices @ ..]) => {
                self.get(*composite)?.get(part(*composite, indices)?)?.into()
            }
            (Operation::Core(Op::CompositeInsert), [object, composite, indices @ ..]) => {
                let mut lanes = Lanes::from_slice(self.get(*composite)?);
                let slots = lanes.get_mut(part(*composite, indices)?)?.iter_mut();
                slots.zip(self.get(*object)?).for_each(|(slot, &lane)| *slot = lane);
                lanes
            }
            (Operation::Core(Op::VectorShuffle), &[a, b, ref picks @ ..]) => {
                let both = self.join(&[a, b], 32)?;
                let lane = |&pick: &u32| both.get(pick as usize).copied();
                picks.iter().map(|pick| lane(pick).unwrap_or(undefined(Cause::Undef))).collect()
            }
            (operation, _) if operation.is_computed() => {
                let numeric = |id| module.numeric_of(id).unwrap_or(crate::ir::Numeric::UINT);
                let operand =
                    |&id: &Id| Some(Operand { numeric: numeric(id), lanes: self.get(id)? });
                let operands: Vec<_> = operands.iter().map(operand).collect::<Option<_>>()?;
                let mut computation =
                    Computation::new(operation, numeric(module.id(inst)), &operands);
                computation.inst = Some(inst);
                match computation.evaluate() {
                    // Only a use of such a constant can do harm: it may be for code that never runs.
                    (lanes, Danger::Certain(cause)) => {
                        Lanes::from_elem(undefined(cause), lanes.len())
                    }
                    (lanes, _) => lanes,
                }
            }
            _ => return None,
        })
    }
}
