//! Pointers as data: addresses, variable pointers, and pointers of unusual types.

use spirv::{AddressingModel, MemoryModel};

use super::blocks::Contents;
use super::layout::{Packing, Shape};
use crate::invent::draft::{Draft, Value};
use crate::invent::interface::{INPUT_ROWS, Outline};
use crate::invent::places::Place;
use crate::invent::prelude::*;

const PHYSICAL: StorageClass = StorageClass::PhysicalStorageBuffer;
const LONG: Numeric = Numeric { width: 64, ..Numeric::UINT };

fn enable_addresses(it: &mut Outline) {
    it.shop.enable(&[Capability::PhysicalStorageBufferAddresses]);
    it.shop.code.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
}

/// A block for an address to lead to, whose last members are `links`.
fn pointee(it: &mut Outline, links: &[Shape]) -> Option<Contents> {
    let shape = Shape::any(&mut it.shop.random, 1);
    let contents = Contents::new(it, (&shape, Packing::Std430), true, links)?;
    it.shop.code.decorate(contents.ty, Decoration::Block, &[]);
    Some(contents)
}

/// A uniform block with this one member.
fn holder(it: &mut Outline, member: Shape) -> Option<Id> {
    let block = Packing::Std140.lay_out(it.shop, &Shape::Struct(vec![member]))?.ty;
    it.shop.code.decorate(block, Decoration::Block, &[]);
    Some(it.resource(StorageClass::Uniform, block))
}

fn held(draft: &mut Draft, holder: Id) -> Option<Value> {
    let member = draft.member(draft.place(holder)?, 0)?;
    draft.load_from(&member)
}

fn follow(draft: &mut Draft, address: Value) -> Option<Place> {
    let address = draft.detour(address, 40)?;
    Place::at(draft.module(), address)
}

/// The address is kept as a pointer, as a 64-bit integer, or as two words.
pub(super) fn address(it: &mut Outline) -> Option<()> {
    enable_addresses(it);
    let contents = pointee(it, &[])?;
    let ty = it.shop.code.pointer_type(PHYSICAL, contents.ty);
    let (member, cast) = match it.shop.random.below(4) {
        0 => {
            it.shop.enable(&[Capability::Int64]);
            (Shape::Number(LONG), Op::ConvertUToPtr)
        }
        1 => (Shape::Number(Numeric::UINT.with_lanes(2)), Op::Bitcast),
        _ => (Shape::Address(ty), Op::CopyObject),
    };
    let holder = holder(it, member)?;
    contents.add_uses(it, move |draft| {
        let stored = held(draft, holder)?.id;
        let id = draft.unlisted(cast, ty, &[stored]);
        follow(draft, Value { id, ty })
    });
    Some(())
}

/// The scene makes the list a cycle, so the code may go along it as far as it likes.
pub(super) fn linked_list(it: &mut Outline) -> Option<()> {
    enable_addresses(it);
    let ty = it.shop.code.fresh();
    it.shop.code.module_mut().declare(Op::TypeForwardPointer, 0, 0, &[ty, PHYSICAL as u32]);
    let node = pointee(it, &[Shape::Address(ty)])?;
    it.shop.code.write(Op::TypePointer, 0, ty, &[PHYSICAL as u32, node.ty]);
    let head = holder(it, Shape::Address(ty))?;
    node.add_uses(it, move |draft| {
        let mut address = held(draft, head)?;
        for _ in 0..draft.host.random().range(1..=2) {
            let node_place = follow(draft, address)?;
            let next = draft.member(node_place, 1 + u32::from(node.is_written))?;
            address = draft.load_from(&next)?;
        }
        follow(draft, address)
    });
    Some(())
}

/// An address of an address, or a variable that holds a pointer into a buffer.
pub(super) fn indirect(it: &mut Outline) -> Option<()> {
    if it.rows().is_some() && it.chance(50) {
        it.shop.swarm.add(Habit::StoredPointers);
        it.shop.enable(&[Capability::VariablePointers]);
        it.source(|draft| {
            let pointer = input_word(draft)?;
            let pointer = draft.through_local(pointer)?;
            load_word(draft, pointer.id)
        });
        return Some(());
    }
    enable_addresses(it);
    let contents = pointee(it, &[])?;
    let inner = it.shop.code.pointer_type(PHYSICAL, contents.ty);
    let outer = it.shop.code.pointer_type(PHYSICAL, inner);
    let holder = holder(it, Shape::Address(outer))?;
    contents.add_uses(it, move |draft| {
        let slot = held(draft, holder).and_then(|address| follow(draft, address))?;
        let address = draft.load_from(&slot)?;
        follow(draft, address)
    });
    Some(())
}

fn input_word(draft: &mut Draft) -> Option<Value> {
    let row = draft.host.random().below(INPUT_ROWS as usize) as u32;
    draft.own_word(row)
}

fn load_word(draft: &mut Draft, pointer: Id) -> Option<Value> {
    let ty = draft.host.numeric_type(Numeric::UINT)?;
    Some(Value { id: draft.unlisted(Op::Load, ty, &[pointer]), ty })
}

/// Two pointers of one type, to different words.
fn two_words(draft: &mut Draft) -> Option<[Value; 2]> {
    let words = [draft.own_word(0)?, draft.own_word(1)?];
    (words[0].ty == words[1].ty).then_some(words)
}

/// A selection or a phi chooses between pointers. Any pointer to a result may take a detour too.
pub(super) fn variable(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::VariablePointers]);
    it.source(|draft| {
        let ([a, b], condition) = (two_words(draft)?, draft.number(Numeric::BOOL)?);
        let chosen = draft.unlisted(Op::Select, a.ty, &[condition, a.id, b.id]);
        load_word(draft, chosen)
    });
    it.effect(|draft| {
        let chosen = two_words(draft).and_then(|words| draft.chosen_by_branch(words))?;
        let word = load_word(draft, chosen)?;
        draft.publish_if_live(word)
    });
    Some(())
}

pub(super) fn arithmetic(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::VariablePointers]);
    let (rows, uint) = (it.rows()?, it.shop.code.numeric_type(Numeric::UINT));
    let ty = it.shop.code.pointer_type(StorageClass::StorageBuffer, uint);
    it.shop.code.decorate(ty, Decoration::ArrayStride, &[4]);
    it.source(move |draft| {
        let zero = draft.host.index(0)?;
        let first = draft.unlisted(Op::AccessChain, ty, &[rows.buffers[0], zero, draft.anchor]);
        let distance = draft.index_below(rows.invocations, false)?;
        let later = draft.unlisted(Op::PtrAccessChain, ty, &[first, distance]);
        let can_compare = draft.module().version() >= Version::V1_4;
        let (op, result) = match draft.host.random().below(6) {
            0 if can_compare => (Op::PtrDiff, Numeric::INT),
            1 if can_compare => (Op::PtrEqual, Numeric::BOOL),
            2 if can_compare => (Op::PtrNotEqual, Numeric::BOOL),
            _ => return load_word(draft, later),
        };
        let ty = draft.host.numeric_type(result)?;
        Some(Value { id: draft.unlisted(op, ty, &[later, first]), ty })
    });
    Some(())
}

pub(super) fn twins(it: &mut Outline) -> Option<()> {
    it.shop.swarm.add(Habit::TwinPointers);
    it.shop.swarm.add(Habit::MixedExpressions);
    Some(())
}

pub(super) fn long_indices(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::Int64]);
    it.shop.swarm.add(Habit::LongIndices);
    let uniforms = it.interface.uniforms;
    it.source(move |draft| {
        let member = draft.host.random().range(0..=2);
        let member = draft.host.number(LONG, member.into())?;
        draft.read(draft.place(uniforms)?.element(draft.module(), member)?)
    });
    Some(())
}

/// A buffer of words that is read and written as any type of their size.
pub(super) fn untyped(it: &mut Outline) -> Option<()> {
    it.shop.enable(&[Capability::UntypedPointersKHR]);
    let class = StorageClass::StorageBuffer;
    let words = Shape::Struct(vec![Shape::Number(Numeric::UINT).times(8)]);
    let block = Packing::Std430.lay_out(it.shop, &words)?.ty;
    it.shop.code.decorate(block, Decoration::Block, &[]);
    let ty = it.shop.code.intern(Op::TypeUntypedPointerKHR, 0, &[class as u32]);
    let variable = it.shop.code.value(Op::UntypedVariableKHR, ty, &[class as u32, block]);
    it.bind(variable);
    let word = move |draft: &mut Draft| {
        let args = [block, variable, draft.host.index(0)?, draft.index_below(8, false)?];
        let ops = [Op::UntypedAccessChainKHR, Op::UntypedInBoundsAccessChainKHR];
        let op = draft.host.random().pick(&ops)?;
        let number = draft.host.random().pick(&[Numeric::UINT, Numeric::INT, Numeric::FLOAT])?;
        Some((draft.unlisted(op, ty, &args), draft.host.numeric_type(number)?))
    };
    it.source(move |draft| {
        let (pointer, ty) = word(draft)?;
        Some(Value { id: draft.unlisted(Op::Load, ty, &[pointer]), ty })
    });
    it.effect(move |draft| {
        let (pointer, ty) = word(draft)?;
        let value = draft.value(ty)?;
        draft.statement_of(Op::Store, &[pointer, value])
    });
    Some(())
}
