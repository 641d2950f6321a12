//! The values of constants, and the index that finds a type or constant by its words.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::{Decoration, Id, Ids, Inst, Module, Numeric, Op, Owner, Traits};

/// The bits of each lane of a scalar or vector.
pub(crate) type Lanes = SmallVec<[u64; 4]>;

fn declaration_key(op: Op, ty: Id, args: &[u32]) -> u64 {
    FxBuildHasher.hash_one((op as u32, ty, args))
}

impl Numeric {
    /// The literal words of a scalar constant with these bits.
    pub(crate) fn encode(self, bits: u64) -> Ids {
        let bits =
            if self.is_signed() { self.sign_extend(bits) as u64 } else { bits & self.mask() };
        if self.width > 32 {
            smallvec![bits as u32, (bits >> 32) as u32]
        } else {
            smallvec![bits as u32]
        }
    }

    /// The bits of 1 or 1.0.
    pub(crate) fn one(self) -> u64 {
        match (self.is_float(), self.width) {
            (true, 16) => 0x3c00,
            (true, 32) => 1f32.to_bits().into(),
            (true, _) => 1f64.to_bits(),
            (false, _) => 1,
        }
    }

    /// The exponent field of a float, and the field's largest value.
    fn exponent(self, bits: u64) -> (u64, u64) {
        let (fraction, largest) = match self.width {
            16 => (10, 0x1f),
            32 => (23, 0xff),
            _ => (52, 0x7ff),
        };
        (bits >> fraction & largest, largest)
    }

    pub(crate) fn is_finite(self, bits: u64) -> bool {
        let (exponent, largest) = self.exponent(bits);
        exponent != largest
    }

    /// Whether every device agrees on this float: it is normal or +0.
    pub(crate) fn is_portable(self, bits: u64) -> bool {
        bits == 0 || (self.is_finite(bits) && self.exponent(bits).0 != 0)
    }

    /// Maps the bits of a number to a key that compares as the numbers do. Floats must be finite.
    pub(crate) fn ordering_key(self, bits: u64) -> i128 {
        let magnitude = i128::from(bits & (self.mask() >> 1));
        match (self.is_float(), self.is_signed()) {
            (true, _) if self.sign_extend(bits) < 0 => -magnitude,
            (_, true) => self.sign_extend(bits).into(),
            _ => bits.into(),
        }
    }
}

impl Module {
    /// Whether a constant is the WorkgroupSize built-in, which some stage of this module may not use.
    pub(crate) fn is_for_some_stages(&self, inst: Inst) -> bool {
        self.entry_points().windows(2).any(|pair| pair[0].model != pair[1].model)
            && self.op(inst).is_constant()
            && self.has_decoration(self.id(inst), Decoration::BuiltIn)
    }

    pub(super) fn index_declaration(&mut self, inst: Inst) {
        if self.is_for_some_stages(inst) {
            return;
        }
        let key = declaration_key(self.op(inst), self.ty(inst), self.args(inst));
        self.declarations.entry(key).or_default().push(inst);
    }

    /// The types, constants or global OpUndefs with exactly these words, in module order.
    pub(crate) fn declared(
        &self,
        op: Op,
        ty: Id,
        args: &[u32],
    ) -> impl DoubleEndedIterator<Item = Id> {
        let candidates = self.declarations.get(&declaration_key(op, ty, args));
        let matches = move |&&inst: &&Inst| {
            (self.op(inst), self.ty(inst), self.args(inst)) == (op, ty, args)
                && self.owner(inst) != Owner::Removed
        };
        candidates.into_iter().flatten().filter(matches).map(|&inst| self.id(inst))
    }

    /// The first OpConstant of a scalar type with these bits, relevant or not.
    pub(crate) fn find_constant(&self, ty: Id, bits: u64) -> Option<Id> {
        self.declared(Op::Constant, ty, &self.numeric(ty)?.encode(bits)).next()
    }

    /// The value of a scalar that is a constant and cannot be specialised, zero-extended.
    pub(crate) fn constant_bits(&self, id: Id) -> Option<u64> {
        let inst = self.def(id)?;
        let bits = match (self.op(inst), self.args(inst)) {
            (Op::ConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::ConstantNull, _) => 0,
            (Op::Constant, &[low]) => low.into(),
            (Op::Constant, &[low, high]) => u64::from(high) << 32 | u64::from(low),
            _ => return None,
        };
        let numeric = self.numeric(self.ty(inst)).filter(|numeric| numeric.lanes == 1)?;
        Some(bits & numeric.mask())
    }

    /// The value of a constant scalar or vector.
    pub(crate) fn constant_lanes(&self, id: Id) -> Option<Lanes> {
        match (self.numeric_of(id)?.lanes, self.op_of(id)) {
            (1, _) => Some(smallvec![self.constant_bits(id)?]),
            (lanes, Op::ConstantNull) => Some(smallvec![0; lanes as usize]),
            _ => self.constituents(id)?.iter().map(|&lane| self.constant_bits(lane)).collect(),
        }
    }

    /// The members of a composite constant, with replication spelled out.
    pub(crate) fn constituents(&self, id: Id) -> Option<Ids> {
        let inst = self.def(id)?;
        match self.op(inst) {
            Op::ConstantComposite | Op::SpecConstantComposite => Some(self.args(inst).into()),
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                let count = self.member_count(self.ty(inst))? as usize;
                (count <= super::MAX_OPERANDS).then(|| smallvec![self.arg(inst, 0); count])
            }
            _ => None,
        }
    }

    /// Whether `id` is a constant and `test` accepts every scalar or null constant inside it.
    pub(crate) fn all_leaves(&self, id: Id, test: &impl Fn(Id) -> bool) -> bool {
        if self.holds(self.type_of(id), Traits::TOO_DEEP) {
            return false;
        }
        match self.constituents(id) {
            Some(mut members) => {
                // Visiting each member once keeps shared constants from taking exponential time.
                members.sort_unstable();
                members.dedup();
                members.iter().all(|&member| self.all_leaves(member, test))
            }
            None => {
                use Op::*;
                matches!(self.op_of(id), Constant | ConstantTrue | ConstantFalse | ConstantNull)
                    && test(id)
            }
        }
    }

    /// Whether `id` is a constant whose value is known before specialization.
    pub(crate) fn has_known_value(&self, id: Id) -> bool {
        self.all_leaves(id, &|_| true)
    }
}
