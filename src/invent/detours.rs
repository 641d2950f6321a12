//! Ways to hand a pointer or a resource on as data, so that it comes back as it was.

use spirv::FunctionControl;

use super::draft::{Draft, Value};
use super::prelude::*;

type Way = fn(&mut Draft, Value) -> Option<Id>;

const LOCAL: Way = |draft, value| {
    let variable = draft.unset_variable(value.ty)?;
    draft.through(variable.id, value)
};
const STATIC: Way = |draft, value| {
    let variable = draft.host.declarations()?.variable(StorageClass::Private, value.ty, None);
    draft.through(variable, value)
};
const MEMBER: Way = |draft, value| draft.through_member(value);
const CALL: Way = |draft, value| draft.through_call(value);
const SELECT: Way = |draft, value| {
    let condition = draft.number(Numeric::BOOL)?;
    let copy = draft.unlisted(Op::CopyObject, value.ty, &[value.id]);
    Some(draft.unlisted(Op::Select, value.ty, &[condition, value.id, copy]))
};

impl Draft<'_> {
    /// Sends a value down up to two of the ways that are open to its type.
    pub(super) fn detour(&mut self, mut value: Value, percent: u32) -> Option<Value> {
        let ways = self.ways_for(value.ty);
        for _ in 0..2 {
            if !ways.is_empty() && self.chance(percent) {
                value.id = self.host.random().pick(ways)?(self, value)?;
            }
        }
        Some(value)
    }

    /// Keeps a value in a local variable for a moment.
    pub(super) fn through_local(&mut self, value: Value) -> Option<Value> {
        Some(Value { id: LOCAL(self, value)?, ..value })
    }

    fn ways_for(&self, ty: Id) -> &'static [Way] {
        let (m, swarm) = (self.module(), self.host.swarm());
        let is_resource = match m.pointer(ty) {
            Some((StorageClass::PhysicalStorageBuffer, _)) => {
                return &[LOCAL, STATIC, MEMBER, CALL, SELECT];
            }
            Some((StorageClass::StorageBuffer, pointee))
                if m.has(Capability::VariablePointers) && m.numeric(pointee).is_some() =>
            {
                let is_stored = swarm.has(Habit::StoredPointers);
                return if is_stored { &[LOCAL, STATIC, CALL] } else { &[CALL, SELECT] };
            }
            // Only structured buffers and textures are objects in HLSL.
            Some((class, pointee)) => {
                m.has_decoration(pointee, Decoration::BufferBlock)
                    || class == StorageClass::StorageBuffer && m.is_block_struct(pointee)
            }
            None => matches!(m.op_of(ty), Op::TypeImage | Op::TypeSampler),
        };
        if is_resource && swarm.has(Habit::LooseResources) {
            &[LOCAL, STATIC, MEMBER, CALL]
        } else {
            &[]
        }
    }

    fn is_address(&self, ty: Id) -> bool {
        matches!(self.module().pointer(ty), Some((StorageClass::PhysicalStorageBuffer, _)))
    }

    fn through(&mut self, variable: Id, value: Value) -> Option<Id> {
        if self.is_address(value.ty) {
            self.host.declarations()?.decorate(variable, Decoration::AliasedPointer, &[]);
        }
        self.statement_of(Op::Store, &[variable, value.id])?;
        Some(self.unlisted(Op::Load, value.ty, &[variable]))
    }

    fn through_member(&mut self, value: Value) -> Option<Id> {
        let other = self.host.number(Numeric::UINT, 7)?;
        let ty = self.host.struct_type(&[self.module().type_of(other), value.ty])?;
        let mut whole =
            Value { id: self.unlisted(Op::CompositeConstruct, ty, &[other, value.id]), ty };
        if self.chance(40) {
            whole.id = self.through_call(whole)?;
        }
        let variable = self.unset_variable(ty)?;
        self.statement_of(Op::Store, &[variable.id, whole.id])?;
        if self.chance(50) {
            let whole = self.unlisted(Op::Load, ty, &[variable.id]);
            return Some(self.unlisted(Op::CompositeExtract, value.ty, &[whole, 1]));
        }
        let member = self.descend(variable, &[1])?;
        Some(self.unlisted(Op::Load, value.ty, &[member.id]))
    }

    /// The function returns its argument, or what its argument points to, as DXC passes all by pointer.
    fn through_call(&mut self, value: Value) -> Option<Id> {
        let (is_address, mut argument) = (self.is_address(value.ty), value);
        let is_by_pointer = self.host.swarm().has(Habit::LooseResources) && !is_address;
        if is_by_pointer {
            argument = self.unset_variable(value.ty)?;
            self.statement_of(Op::Store, &[argument.id, value.id])?;
        }
        // Most pipelines inline first, and their other passes would never see such a call. Only an
        // address may stay behind one, as resources must be legalised.
        let stays = is_address && self.host.tries(Habit::Hints, 60);
        let control = if stays { FunctionControl::DONT_INLINE } else { FunctionControl::NONE };
        let code = self.host.declarations()?;
        let (function, parameters) = code.begin_function(value.ty, &[argument.ty], control);
        if is_address {
            code.decorate(parameters[0], Decoration::Aliased, &[]);
        }
        let returned = if is_by_pointer { code.load(parameters[0]) } else { parameters[0] };
        code.emit(Op::ReturnValue, &[returned]);
        Some(self.unlisted(Op::FunctionCall, value.ty, &[function, argument.id]))
    }
}
