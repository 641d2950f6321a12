//! Exchanges an instruction with the next, when neither can tell.

use spirv::{GlslStd450Op as Glsl, ImageOperands};

use crate::transformations::memory_operands::has_memory_semantics;
use crate::transformations::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Pure,
    Barrier,
    /// The pointers or images involved.
    Memory {
        reads: Option<Id>,
        writes: Option<Id>,
    },
    Unknown,
}

fn effect(m: &Module, inst: Inst) -> Effect {
    let operand = |index| Some(m.arg(inst, index));
    let reads = |index| Effect::Memory { reads: operand(index), writes: None };
    let writes = |index| Effect::Memory { reads: None, writes: operand(index) };
    match m.op(inst) {
        // Simple, but stored sequences do not move them.
        Op::ArrayLength | Op::PtrEqual | Op::PtrNotEqual => Effect::Unknown,
        op if is_simple(op) || op == Op::Nop || m.is_pure_extended(inst) => Effect::Pure,
        Op::ControlBarrier | Op::MemoryBarrier | Op::MemoryNamedBarrier => Effect::Barrier,
        Op::Load | Op::AtomicLoad => reads(OpLoad::POINTER),
        Op::Store | Op::AtomicStore | Op::AtomicFlagClear => writes(OpStore::POINTER),
        Op::CopyMemory => Effect::Memory {
            reads: operand(OpCopyMemory::SOURCE),
            writes: operand(OpCopyMemory::TARGET),
        },
        Op::ImageWrite => writes(OpImageAccess::IMAGE),
        op if is_image_read(op) => reads(OpImageAccess::IMAGE),
        op if is_core_atomic(op) || op == Op::AtomicFlagTestAndSet => {
            Effect::Memory { reads: operand(OpAtomic::POINTER), writes: operand(OpAtomic::POINTER) }
        }
        _ => match m.glsl_op(inst) {
            Some(Glsl::Modf | Glsl::Frexp) => writes(GlslModf::POINTER),
            // The other impure ones interpolate an input.
            Some(_) => reads(GlslInterpolate::INTERPOLANT),
            None => Effect::Unknown,
        },
    }
}

fn commute(cx: &Context, first: Effect, second: Effect) -> bool {
    use Effect::*;
    match (first, second) {
        (Unknown, _) => false,
        (Pure, _) | (_, Pure) => true,
        (Memory { reads: read_a, writes: write_a }, Memory { reads: read_b, writes: write_b }) => {
            let matters =
                |operand: Option<Id>| operand.is_some_and(|id| !cx.has_irrelevant_pointee(id));
            let both_write = write_a.is_some() && write_b.is_some();
            let conflict =
                (matters(read_a) && matters(write_b)) || (matters(read_b) && matters(write_a));
            if both_write {
                // Stored sequences accept two relevant writes if one of them also reads irrelevant memory.
                !(matters(write_a) && matters(write_b))
                    || (!conflict && read_a.or(read_b).is_some())
            } else {
                !conflict
            }
        }
        _ => false,
    }
}

/// Whether image operands ask for what memory operands would on a load or a store.
fn has_texel_semantics(m: &Module, inst: Inst) -> bool {
    // MakeTexelAvailable and MakeTexelVisible come only with NonPrivateTexel.
    let ordering = ImageOperands::NON_PRIVATE_TEXEL | ImageOperands::VOLATILE_TEXEL;
    let mask = (0..m.args(inst).len()).find(|&index| !m.is_id_arg(inst, index));
    (is_image_read(m.op(inst)) || m.op(inst) == Op::ImageWrite)
        && mask.is_some_and(|index| m.arg(inst, index) & ordering.bits() != 0)
}

/// For a pointer, or an image, whose qualifiers are on the variable that it was loaded from.
fn may_be_volatile(m: &Module, operand: Id) -> bool {
    let source = pointer_root(m, operand);
    let is_loaded_image = m.op_of(source) == Op::Load && m.pointer_of(source).is_none();
    let pointer = if is_loaded_image { m.arg_of(source, OpLoad::POINTER) } else { source };
    memory_has(m, pointer, &[Decoration::Volatile, Decoration::Coherent])
}

impl Transform for MoveInstructionDown {
    type Site = (Inst, Inst);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let first = cx.locate(self.instruction)?;
        let second = m.next(first)?;
        // Nothing may follow a terminator, or stand between it and its merge instruction.
        require!(m.next(second).is_some() && !is_merge(m.op(second)));
        require!(m.id_args(second).all(|(_, id)| id != m.id(first)));
        require!(commute(cx, effect(m, first), effect(m, second)));
        Some((first, second))
    }

    fn hazard(&self, cx: &Context, &(first, second): &Self::Site) -> Option<Hazard> {
        let m = &cx.module;
        let (
            Effect::Memory { reads: read_a, writes: write_a },
            Effect::Memory { reads: read_b, writes: write_b },
        ) = (effect(m, first), effect(m, second))
        else {
            return None;
        };
        let is_ordered = |inst| {
            is_atomic(m.op(inst)) || has_memory_semantics(m, inst) || has_texel_semantics(m, inst)
        };
        let mut operands = [read_a, write_a, read_b, write_b].into_iter().flatten();
        let is_volatile = operands.any(|id| may_be_volatile(m, id));
        // A copy that passes a write may read what is not yet set, or write the same memory.
        let copy_passes_write =
            write_a.is_some() && write_b.is_some() && read_a.or(read_b).is_some();
        let order_matters =
            is_ordered(first) || is_ordered(second) || is_volatile || copy_passes_write;
        Hazard::MemoryOrder.when(cx.may_run(first) && order_matters)
    }

    fn apply(&self, cx: &mut Context, (first, second): Self::Site) {
        cx.module.move_to(first, At::After(second));
    }

    fn describe(&self) -> String {
        format!("move {} past the next instruction", place(self.instruction))
    }
}
