//! Reading and writing the parts of a program's blocks, inputs and outputs.

use spirv::MemoryAccess;

use super::draft::{Draft, Value};
use super::prelude::*;

/// No larger aggregate is loaded whole.
const MOST_LOADED_PARTS: u32 = 40;
/// An array whose length can be specialised has at least this many elements by default.
pub(super) const LEAST_LENGTH: u32 = 2;

/// A variable, or a part of one whose access chain is not yet written.
#[derive(Clone)]
pub(super) struct Place {
    base: Id,
    pub class: StorageClass,
    pub ty: Id,
    indices: Ids,
    /// It is in a descriptor that differs between invocations.
    pub is_non_uniform: bool,
}

impl Place {
    pub(super) fn at(module: &Module, pointer: Value) -> Option<Self> {
        let (class, ty) = module.pointer(pointer.ty)?;
        Some(Self { base: pointer.id, class, ty, indices: Ids::new(), is_non_uniform: false })
    }

    pub(super) fn element(mut self, module: &Module, index: Id) -> Option<Self> {
        self.ty = module.chain_step(self.ty, index)?;
        self.indices.push(index);
        Some(self)
    }
}

/// Empty structs and addresses hold none.
fn holds_numbers(module: &Module, ty: Id) -> bool {
    let ty = module.without_arrays(ty);
    match module.op_of(ty) {
        Op::TypeStruct => module.args_of(ty).iter().any(|&member| holds_numbers(module, member)),
        op => op == Op::TypeMatrix || module.numeric(ty).is_some(),
    }
}

pub(super) fn is_loadable(module: &Module, ty: Id) -> bool {
    (Traits::EXPLICIT_LAYOUT | Traits::DECORATED | Traits::BLOCK).contains(module.traits(ty))
        && module.part_count(ty) <= MOST_LOADED_PARTS
}

impl Draft<'_> {
    pub(super) fn place(&self, variable: Id) -> Option<Place> {
        Place::at(self.module(), Value { id: variable, ty: self.module().type_of(variable) })
    }

    pub(super) fn member(&mut self, place: Place, member: u32) -> Option<Place> {
        let index = self.host.index(member)?;
        place.element(self.module(), index)
    }

    /// With `is_uniform`, all invocations get the same index.
    pub(super) fn index_below(&mut self, count: u32, is_uniform: bool) -> Option<Id> {
        let value = self.host.random().below(count as usize) as u32;
        if self.chance(40) {
            return self.host.index(value);
        }
        if is_uniform {
            let constant = self.host.number(Numeric::UINT, value.into())?;
            return self.hidden(constant, Numeric::UINT);
        }
        self.varying_below(count)
    }

    /// An unsigned integer that is computed as the program runs.
    pub(super) fn varying_below(&mut self, count: u32) -> Option<Id> {
        let uint = self.host.numeric_type(Numeric::UINT)?;
        let any = self.unknown(uint)?;
        Some(self.masked(any.id, Numeric::UINT, (count - 1).into())?.id)
    }

    pub(super) fn pointer_to(&mut self, place: &Place) -> Option<Id> {
        if place.indices.is_empty() {
            return Some(place.base);
        }
        let ty = self.host.pointer_type(place.class, place.ty)?;
        let chain =
            self.unlisted(Op::AccessChain, ty, &[&[place.base], &place.indices[..]].concat());
        self.mark_non_uniform(place, chain)
    }

    /// Decorates an id that comes of `place`, if that needs it.
    pub(super) fn mark_non_uniform(&mut self, place: &Place, id: Id) -> Option<Id> {
        if place.is_non_uniform {
            self.host.declarations()?.decorate(id, Decoration::NonUniform, &[]);
        }
        Some(id)
    }

    /// An access through an address must say how it is aligned.
    fn memory_operands(&self, place: &Place) -> Vec<u32> {
        if place.class != StorageClass::PhysicalStorageBuffer {
            return Vec::new();
        }
        let bytes = self.module().numeric(place.ty).map_or(8, |number| number.width / 8);
        vec![MemoryAccess::ALIGNED.bits(), bytes]
    }

    pub(super) fn load_from(&mut self, place: &Place) -> Option<Value> {
        let args = [vec![self.pointer_to(place)?], self.memory_operands(place)].concat();
        Some(Value { id: self.unlisted(Op::Load, place.ty, &args), ty: place.ty })
    }

    pub(super) fn store_to(&mut self, place: &Place, value: Id) -> Option<()> {
        let args = [vec![self.pointer_to(place)?, value], self.memory_operands(place)].concat();
        self.statement_of(Op::Store, &args)
    }

    fn member_with_numbers(&mut self, ty: Id) -> Option<u32> {
        let (m, random) = self.host.module_and_random();
        let members = (0..).zip(m.args_of(ty)).filter(|&(_, &member)| holds_numbers(m, member));
        random.pick_from(members.map(|(index, _)| index))
    }

    /// Goes into `place` as far as a scalar, or stops earlier at a type that passes `may_stop`.
    fn some_part(&mut self, mut place: Place, may_stop: fn(&Module, Id) -> bool) -> Option<Place> {
        loop {
            let (m, ty) = (self.module(), place.ty);
            let (op, count) = (m.op_of(ty), m.member_count(ty).unwrap_or(LEAST_LENGTH));
            let can_stop = op == Op::TypeVector
                || may_stop(m, ty) && place.class != StorageClass::PhysicalStorageBuffer;
            if !m.is_composite(ty) && op != Op::TypeRuntimeArray || can_stop && self.chance(35) {
                return Some(place);
            }
            place = if op == Op::TypeStruct {
                let member = self.member_with_numbers(ty)?;
                self.member(place, member)?
            } else {
                let index = self.index_below(count, place.class == StorageClass::PushConstant)?;
                place.element(self.module(), index)?
            };
        }
    }

    /// Loads some part, and gives a value of a plain type from it.
    pub(super) fn read(&mut self, place: Place) -> Option<Value> {
        let part = self.some_part(place, is_loadable)?;
        let mut value = self.load_from(&part)?;
        if let Some(narrow) = self.storage_only(value.ty) {
            let ty = self.host.numeric_type(Numeric { width: 32, ..narrow })?;
            return Some(Value { id: self.unlisted(resizing(narrow), ty, &[value.id]), ty });
        }
        let can_copy = self.module().version() >= Version::V1_4 && self.allows(Op::CopyLogical);
        while !self.module().is_plain(value.ty) {
            value = if can_copy && self.chance(40) {
                let ty = self.without_layout(value.ty)?;
                Value { id: self.unlisted(Op::CopyLogical, ty, &[value.id]), ty }
            } else {
                let count = self.module().member_count(value.ty)?;
                let index = match self.module().op_of(value.ty) {
                    Op::TypeStruct => self.member_with_numbers(value.ty)?,
                    _ => self.host.random().below(count as usize) as u32,
                };
                let ty = self.module().member_type(value.ty, index)?;
                Value { id: self.unlisted(Op::CompositeExtract, ty, &[value.id, index]), ty }
            };
        }
        Some(value)
    }

    fn without_layout(&mut self, ty: Id) -> Option<Id> {
        let members = Ids::from_slice(self.module().args_of(ty));
        match self.module().op_of(ty) {
            Op::TypeStruct => {
                let plain = members.iter().map(|&member| self.without_layout(member));
                let plain: Ids = plain.collect::<Option<_>>()?;
                self.host.struct_type(&plain)
            }
            Op::TypeArray => {
                let element = self.without_layout(members[0])?;
                self.host.array_type(element, self.module().member_count(ty)?)
            }
            _ => Some(ty),
        }
    }

    fn storage_only(&self, ty: Id) -> Option<Numeric> {
        self.module().numeric(ty).filter(|_| self.module().holds(ty, Traits::STORAGE_ONLY))
    }

    pub(super) fn write_part(&mut self, place: Place) -> Option<()> {
        let part = self.some_part(place, |m, ty| is_loadable(m, ty) && m.part_count(ty) < 16)?;
        self.write_whole(part)
    }

    pub(super) fn write_whole(&mut self, place: Place) -> Option<()> {
        let value = self.storable(place.ty)?;
        self.store_to(&place, value)
    }

    /// A value to leave in the results. Its floats are small whole numbers, so that they are exact.
    pub(super) fn storable(&mut self, ty: Id) -> Option<Id> {
        if let Some(narrow) = self.storage_only(ty) {
            let wide = self.host.numeric_type(Numeric { width: 32, ..narrow })?;
            let value = self.storable(wide)?;
            return Some(self.unlisted(resizing(narrow), ty, &[value]));
        }
        if let Some(number) = self.module().numeric(ty) {
            if !number.is_float() {
                return self.value(ty);
            }
            let whole = self.at_most(Numeric::UINT.with_lanes(number.lanes), 15)?;
            return Some(self.unlisted(Op::ConvertUToF, ty, &[whole]));
        }
        let mut members = Ids::new();
        for index in 0..self.module().member_count(ty)? {
            members.push(self.storable(self.module().member_type(ty, index)?)?);
        }
        Some(self.unlisted(Op::CompositeConstruct, ty, &members))
    }
}

/// The conversion that changes only the width of such a number.
fn resizing(number: Numeric) -> Op {
    match number.scalar {
        Scalar::Float => Op::FConvert,
        Scalar::Int { signed: true } => Op::SConvert,
        _ => Op::UConvert,
    }
}
