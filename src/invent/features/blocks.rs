//! Uniform blocks, storage blocks and push constants, and the members that are hard to lay out.

use super::descriptors::{Array, Descriptor};
use super::layout::{Packing, Shape};
use crate::invent::draft::Draft;
use crate::invent::interface::{Outline, storage_class};
use crate::invent::places::{LEAST_LENGTH, Place, is_loadable};
use crate::invent::prelude::*;
use crate::ir::Capability::*;

/// Every device has so many bytes of push constants.
const PUSH_CONSTANT_BYTES: u32 = 128;

/// A struct whose first member is to be read. It may have one more, with an element for each
/// invocation to write.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub ty: Id,
    pub is_written: bool,
}

impl Contents {
    /// `links` become its last members.
    pub(super) fn new(
        it: &mut Outline,
        (shape, packing): (&Shape, Packing),
        may_write: bool,
        links: &[Shape],
    ) -> Option<Self> {
        let first = Shape::Laid(packing.lay_out(it.shop, shape)?);
        let rows = it.rows().filter(|_| may_write);
        let own = rows.map(|rows| first.clone().times(rows.invocations));
        let members = [first].into_iter().chain(own).chain(links.iter().cloned()).collect();
        let ty = packing.lay_out(it.shop, &Shape::Struct(members))?.ty;
        Some(Self { ty, is_written: rows.is_some() })
    }

    /// Adds the code that uses it. `find` writes the code that leads to it.
    pub(super) fn add_uses(
        self,
        it: &mut Outline,
        find: impl Fn(&mut Draft) -> Option<Place> + Copy + 'static,
    ) {
        let first = move |draft: &mut Draft| find(draft).and_then(|block| draft.member(block, 0));
        let own = move |draft: &mut Draft| {
            let array = find(draft).and_then(|block| draft.member(block, 1))?;
            array.element(draft.module(), draft.anchor)
        };
        it.source(move |draft| first(draft).and_then(|place| draft.read(place)));
        if !self.is_written {
            return;
        }
        it.source(move |draft| own(draft).and_then(|place| draft.read(place)));
        it.effect(move |draft| {
            let target = own(draft)?;
            let is_copyable = is_loadable(draft.module(), target.ty)
                && target.class != StorageClass::PhysicalStorageBuffer;
            if !is_copyable || draft.chance(70) {
                return draft.write_part(target);
            }
            let value = first(draft).and_then(|place| draft.load_from(&place))?;
            draft.store_to(&target, value.id)
        });
    }
}

fn block(it: &mut Outline, shape: &Shape, packing: Packing, array: Array) -> Option<()> {
    let is_uniform = packing == Packing::Std140;
    let contents = Contents::new(it, (shape, packing), !is_uniform, &[])?;
    let ((class, decoration), indexing) = if is_uniform {
        let indexing = [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing];
        ((StorageClass::Uniform, Decoration::Block), indexing)
    } else {
        let indexing = [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing];
        (storage_class(it.shop.module()), indexing)
    };
    it.shop.code.decorate(contents.ty, decoration, &[]);
    if !is_uniform && !contents.is_written {
        it.shop.code.decorate_member(contents.ty, 0, Decoration::NonWritable, &[]);
    }
    let descriptor = Descriptor::new(it, (class, contents.ty), array, indexing);
    contents.add_uses(it, move |draft| descriptor.place(draft));
    Some(())
}

/// A uniform or a storage block that has this member, perhaps in an array or a struct.
fn block_around(it: &mut Outline, member: Shape) -> Option<()> {
    let random = &mut it.shop.random;
    let shape = match random.below(3) {
        0 => member,
        1 => member.times(random.range(1..=3)),
        _ => member.among_others(random, 1),
    };
    let packing = if it.chance(40) { Packing::Std140 } else { Packing::Std430 };
    block(it, &shape, packing, Array::None)
}

pub(super) fn uniform_block(it: &mut Outline, array: Array) -> Option<()> {
    let shape = Shape::any(&mut it.shop.random, 2);
    block(it, &shape, Packing::Std140, array)
}

pub(super) fn storage_block(it: &mut Outline, array: Array) -> Option<()> {
    let shape = Shape::any(&mut it.shop.random, 2);
    block(it, &shape, Packing::Std430, array)
}

pub(super) fn push_constants(it: &mut Outline) -> Option<()> {
    let shape = Shape::any(&mut it.shop.random, 1).among_others(&mut it.shop.random, 0);
    let laid = Packing::Std430.lay_out(it.shop, &shape)?;
    require!(laid.size <= PUSH_CONSTANT_BYTES);
    it.shop.code.decorate(laid.ty, Decoration::Block, &[]);
    let variable = it.shop.code.variable(StorageClass::PushConstant, laid.ty, None);
    it.source(move |draft| draft.read(draft.place(variable)?));
    Some(())
}

pub(super) fn matrix(it: &mut Outline, is_row_major: bool) -> Option<()> {
    let matrix = Shape::matrix(&mut it.shop.random, is_row_major);
    block_around(it, matrix)
}

pub(super) fn nested_struct(it: &mut Outline) -> Option<()> {
    let random = &mut it.shop.random;
    let inner = Shape::any(random, 1).among_others(random, 0);
    let outer = inner.among_others(random, 1);
    block_around(it, outer)
}

pub(super) fn empty_struct(it: &mut Outline) -> Option<()> {
    let (empty, other) = (it.shop.struct_type(&[])?, it.shop.random.pick(&it.palette.types)?);
    let mut members = [empty, other];
    it.shop.random.shuffle(&mut members);
    let ty = it.shop.struct_type(&members).filter(|&ty| is_small(it.shop.module(), ty))?;
    it.palette.types.push(ty);
    it.opening(move |draft| {
        let (variable, value) = (draft.local_variable(ty)?, draft.value(ty)?);
        draft.statement_of(Op::Store, &[variable.id, value])
    });
    if it.chance(50) {
        let mut members = vec![Shape::Struct(Vec::new()), Shape::number(&mut it.shop.random)];
        it.shop.random.shuffle(&mut members);
        block_around(it, Shape::Struct(members))?;
    }
    Some(())
}

pub(super) fn spec_sized_array(it: &mut Outline) -> Option<()> {
    let length = it.shop.random.range(LEAST_LENGTH..=4);
    if it.chance(40) {
        // Nothing follows it in its block, so a longer one would overlap nothing.
        let array = Shape::SpecArray(Box::new(Shape::any(&mut it.shop.random, 0)), length);
        return block(it, &array, Packing::Std140, Array::None);
    }
    let element = it.shop.random.pick(&it.palette.types)?;
    let default = it.shop.code.constant(Numeric::UINT, length.into());
    let mut length = it.shop.spec_constant(default)?;
    if it.chance(40) {
        let (ty, one) = (it.shop.module().type_of(length), it.shop.code.constant(Numeric::UINT, 1));
        length = it.shop.code.value(Op::SpecConstantOp, ty, &[Op::IAdd as u32, length, one]);
    }
    let array = it.shop.code.value(Op::TypeArray, 0, &[element, length]);
    it.source(move |draft| {
        let variable = draft.unset_variable(array)?;
        let whole = Place::at(draft.module(), variable)?;
        for index in 0..LEAST_LENGTH {
            let (value, place) = (draft.value(element)?, draft.member(whole.clone(), index)?);
            draft.store_to(&place, value)?;
        }
        let index = draft.index_below(LEAST_LENGTH, false)?;
        draft.load_from(&whole.element(draft.module(), index)?)
    });
    Some(())
}

/// Without the capability for arithmetic, such a number can only be loaded, stored and converted.
pub(super) fn narrow(it: &mut Outline, width: u32) -> Option<()> {
    let random = &mut it.shop.random;
    let scalars = [Numeric::INT, Numeric::UINT, Numeric::FLOAT];
    let scalar = random.pick(&scalars[..if width == 8 { 2 } else { 3 }])?;
    let number = Shape::Number(Numeric { width, lanes: random.range(1..=4), ..scalar });
    let shape = if random.coin() { number.times(3) } else { number.among_others(random, 0) };
    let (capability, packing) = match (width, it.chance(30)) {
        (8, false) => (StorageBuffer8BitAccess, Packing::Std430),
        (8, true) => (UniformAndStorageBuffer8BitAccess, Packing::Std140),
        (_, false) => (StorageBuffer16BitAccess, Packing::Std430),
        (_, true) => (UniformAndStorageBuffer16BitAccess, Packing::Std140),
    };
    it.shop.enable(&[capability]);
    block(it, &shape, packing, Array::None)
}

/// A vector of three directly behind a scalar, as in HLSL's constant buffers.
pub(super) fn relaxed(it: &mut Outline) -> Option<()> {
    let members = [Numeric::FLOAT.with_lanes(3), Numeric::UINT].map(Shape::Number);
    let members = [members[1].clone(), members[0].clone(), Shape::any(&mut it.shop.random, 1)];
    let laid = Packing::Relaxed.lay_out(it.shop, &Shape::Struct(members.into()))?;
    block(it, &Shape::Laid(laid), Packing::Std430, Array::None)
}

/// An array of vectors of three has no gaps in this packing alone.
pub(super) fn scalar(it: &mut Outline) -> Option<()> {
    let random = &mut it.shop.random;
    let shape = Shape::Number(Numeric::INT.with_lanes(3)).times(2).among_others(random, 1);
    block(it, &shape, Packing::Scalar, Array::None)
}
