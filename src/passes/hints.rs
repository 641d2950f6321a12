//! Passes that change hints and decorations.

use spirv::{FunctionControl, LoopControl, MemoryAccess};

use super::prelude::*;
use crate::transformations::hints::{set_function_control, set_loop_control};
use crate::transformations::memory_operands::memory_masks;

pub(super) fn selection_control(run: &mut Run, merge: Inst) -> Option<()> {
    let m = &run.cx.module;
    let selection_control =
        (m.arg(merge, OpSelectionMerge::CONTROL) % 3 + run.random.range(1..=2)) % 3;
    run.apply(SetSelectionControl { block_id: m.label(m.block_of(merge)?), selection_control })
}

pub(super) fn loop_control(run: &mut Run, merge: Inst) -> Option<()> {
    let (m, random) = (&run.cx.module, &mut run.random);
    let mut control =
        random.pick(&[LoopControl::NONE, LoopControl::UNROLL, LoopControl::DONT_UNROLL])?;
    let may_count = control != LoopControl::DONT_UNROLL && m.version() >= Version::V1_4;
    control |= set_loop_control::PROMISES
        & LoopControl::from_bits_retain(m.arg(merge, OpLoopMerge::CONTROL) & random.word());
    let [peel_count, partial_count] =
        [LoopControl::PEEL_COUNT, LoopControl::PARTIAL_COUNT].map(|bit| {
            control.set(bit, may_count && random.coin());
            if control.contains(bit) { random.range(0..=16) } else { 0 }
        });
    run.apply(SetLoopControl {
        block_id: m.label(m.block_of(merge)?),
        loop_control: control.bits(),
        peel_count,
        partial_count,
    })
}

pub(super) fn function_control(run: &mut Run, function: Function) -> Option<()> {
    let m = &run.cx.module;
    let hint = run.random.pick(&[
        FunctionControl::NONE,
        FunctionControl::INLINE,
        FunctionControl::DONT_INLINE,
    ])?;
    let promises = m.function_control(function) & set_function_control::PROMISES;
    let function_control = hint.bits() | (promises.bits() & run.random.word());
    run.apply(SetFunctionControl { function_id: m.function_id(function), function_control })
}

pub(super) fn memory_operands(run: &mut Run, inst: Inst) -> Option<()> {
    let m = &run.cx.module;
    let has_two = !matches!(m.op(inst), Op::Load | Op::Store) && m.version() >= Version::V1_4;
    let index = usize::from(has_two && run.random.coin());
    let old = MemoryAccess::from_bits_retain(
        memory_masks(m, inst).get(index).map_or(0, |&at| m.arg(inst, at)),
    );
    let mut mask = old;
    if run.random.coin() {
        mask |= MemoryAccess::VOLATILE;
    }
    if mask == old || run.random.coin() {
        mask ^= MemoryAccess::NONTEMPORAL;
    }
    run.apply(SetMemoryOperandsMask {
        memory_access_instruction: describe(m, inst),
        memory_operands_mask: mask.bits(),
        memory_operands_mask_index: index as u32,
    })
}

pub(super) fn no_contraction(run: &mut Run, inst: Inst) -> Option<()> {
    run.apply(AddNoContractionDecoration { result_id: run.cx.module.id(inst) })
}

pub(super) fn relaxed_precision(run: &mut Run) -> Option<()> {
    let result_id = run.random.pick(&run.sites.irrelevant_values)?;
    run.apply(AddRelaxedDecoration { result_id })
}

pub(super) fn branch_weights(run: &mut Run, branch: Inst) -> Option<()> {
    let [first, second] = [(); 2].map(|()| run.random.word() >> run.random.range(1..=31));
    let instruction_descriptor = describe(&run.cx.module, branch);
    run.apply(AdjustBranchWeights {
        instruction_descriptor,
        branch_weights: Some(UInt32Pair { first, second }),
    })
}
