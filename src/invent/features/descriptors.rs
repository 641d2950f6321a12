//! Resources by themselves, and in arrays.

use super::{blocks, images};
use crate::invent::draft::{Draft, Value};
use crate::invent::interface::Outline;
use crate::invent::places::Place;
use crate::invent::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Array {
    None,
    /// All invocations pick the same element.
    Uniform,
    NonUniform,
}

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub variable: Id,
    array: Array,
    count: u32,
}

/// The capabilities for a uniform index into an array of some kind of descriptor, and for any index.
pub(super) type Indexing = [Capability; 2];

const KINDS: [fn(&mut Outline, Array) -> Option<()>; 6] = [
    |it, array| images::texture(it, array, true),
    |it, array| images::texture(it, array, false),
    |it, array| images::storage_image(it, array, false),
    images::texels,
    blocks::uniform_block,
    blocks::storage_block,
];

pub(super) fn uniform_array(it: &mut Outline) -> Option<()> {
    it.shop.random.pick(&KINDS)?(it, Array::Uniform)
}

pub(super) fn non_uniform_array(it: &mut Outline) -> Option<()> {
    it.shop.random.pick(&KINDS)?(it, Array::NonUniform)
}

impl Descriptor {
    pub(super) fn new(
        it: &mut Outline,
        (class, mut ty): (StorageClass, Id),
        array: Array,
        [uniform, non_uniform]: Indexing,
    ) -> Self {
        let count = it.shop.random.range(2..=3);
        if array == Array::NonUniform {
            it.shop.enable(&[Capability::ShaderNonUniform, non_uniform]);
        }
        if array == Array::NonUniform && it.chance(30) {
            it.shop.enable(&[uniform, Capability::RuntimeDescriptorArray]);
            ty = it.shop.code.intern(Op::TypeRuntimeArray, 0, &[ty]);
        } else if array != Array::None {
            it.shop.enable(&[uniform]);
            ty = it.shop.code.array_type(ty, count);
        }
        Self { variable: it.resource(class, ty), array, count }
    }

    /// The block, image or sampler, or one of the array's.
    pub(super) fn place(self, draft: &mut Draft) -> Option<Place> {
        let pointer = Value { id: self.variable, ty: draft.module().type_of(self.variable) };
        let pointer = draft.detour(pointer, 50)?;
        let mut place = Place::at(draft.module(), pointer)?;
        let index = match self.array {
            Array::None => return Some(place),
            Array::Uniform => draft.index_below(self.count, true)?,
            Array::NonUniform => {
                place.is_non_uniform = true;
                let (index, ty) =
                    (draft.varying_below(self.count)?, draft.host.numeric_type(Numeric::UINT)?);
                let copy = draft.unlisted(Op::CopyObject, ty, &[index]);
                draft.mark_non_uniform(&place, copy)?
            }
        };
        place.element(draft.module(), index)
    }

    /// Loads the image or sampler.
    pub(super) fn handle(self, draft: &mut Draft) -> Option<Value> {
        let place = self.place(draft)?;
        let handle = draft.load_from(&place)?;
        draft.mark_non_uniform(&place, handle.id)?;
        // A detour would have to carry the decoration along.
        if place.is_non_uniform { Some(handle) } else { draft.detour(handle, 60) }
    }

    /// Decorates an id that is made of its handle, if that needs it.
    pub(super) fn mark(self, draft: &mut Draft, id: Id) -> Option<Id> {
        if self.array == Array::NonUniform {
            draft.host.declarations()?.decorate(id, Decoration::NonUniform, &[]);
        }
        Some(id)
    }
}
