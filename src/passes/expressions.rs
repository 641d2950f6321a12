//! Passes that rewrite expressions.

use super::prelude::*;
use crate::analysis::Demand;
use crate::transformations::expressions::replace_boolean_constant_with_constant_binary::{
    comparisons, evaluate,
};
use crate::transformations::expressions::replace_linear_algebra_instruction::fresh_id_count;

/// Hides a constant that `at` reads, or else a use of true, false or a uniform's value. Those guard
/// the dead code, which a compiler would otherwise delete unseen.
pub(super) fn obfuscate_constant(run: &mut Run, at: Inst) -> Option<()> {
    let is_free = |m: &Module, used| m.demand(used) == Demand::Nothing;
    let constant = match run.random.below(4) {
        0 | 1 => run.cx.find_bool(run.random.coin(), Relevant),
        2 => {
            let uniforms = &run.cx.facts.uniforms;
            let uniform = uniforms.get(run.random.below(uniforms.len()));
            uniform.and_then(|uniform| run.cx.module.find_constant(uniform.ty, uniform.bits()))
        }
        _ => None,
    };
    let is_free_constant = |m: &Module, id, used| m.constant_bits(id).is_some() && is_free(m, used);
    let used = constant
        .and_then(|id| run.use_of(id, |cx, used| is_free(&cx.module, used)))
        .or_else(|| run.operand(at, is_free_constant).map(|(_, used)| used))?;
    hide(run, used)
}

pub(super) fn hide(run: &mut Run, used: Use) -> Option<()> {
    match run.cx.module.op_of(run.cx.module.arg(used.inst, used.index)) {
        Op::ConstantTrue => hide_boolean(run, used, true),
        Op::ConstantFalse => hide_boolean(run, used, false),
        _ => hide_number(run, used),
    }
}

fn hide_number(run: &mut Run, used: Use) -> Option<()> {
    let (m, uniforms) = (&run.cx.module, &run.cx.facts.uniforms);
    let constant = m.def_as(m.arg(used.inst, used.index), Op::Constant)?;
    let uniform = run.random.pick_from(
        uniforms.iter().filter(|u| u.ty == m.ty(constant) && u.words == m.args(constant)),
    )?;
    let (ty, descriptor) = (uniform.ty, uniform.descriptor.clone());
    run.pointer_type(StorageClass::Uniform, ty)?;
    descriptor
        .index
        .iter()
        .try_for_each(|&index| run.number(Numeric::INT, index.into()).map(drop))?;
    let step = ReplaceConstantWithUniform {
        id_use_descriptor: describe_use(&run.cx.module, used),
        uniform_descriptor: Some(descriptor),
        fresh_id_for_access_chain: run.fresh(),
        fresh_id_for_load: run.fresh(),
    };
    run.apply(step)
}

/// Makes a guard, or compares two values that uniforms hold. Failing both, it compares small
/// integers, one of which a loop may compute.
fn hide_boolean(run: &mut Run, used: Use, value: bool) -> Option<()> {
    let guard_chance = if run.cx.facts.uniforms.is_empty() { 80 } else { 20 };
    if run.makes_guards && run.random.chance(guard_chance) && run.guard(used).is_some() {
        return Some(());
    }
    let uniforms = &run.cx.facts.uniforms;
    let (number, left, right) = match uniforms.get(run.random.below(uniforms.len())) {
        Some(first) => {
            let second =
                run.random.pick_from(uniforms.iter().filter(|other| other.ty == first.ty))?;
            (run.cx.module.numeric(first.ty)?, first.bits(), second.bits())
        }
        None => (
            Numeric::int(run.random.coin()),
            run.random.below(4) as u64,
            run.random.below(4) as u64,
        ),
    };
    let ops = comparisons(number)
        .iter()
        .copied()
        .filter(|&op| evaluate(number, op, left, right) == Some(value));
    let opcode = run.random.pick_from(ops)? as u32;
    let (lhs_id, rhs_id, id_use_descriptor) =
        (run.number(number, left)?, run.number(number, right)?, describe_use(&run.cx.module, used));
    let id =
        run.define(|fresh_id_for_binary_operation| ReplaceBooleanConstantWithConstantBinary {
            id_use_descriptor,
            lhs_id,
            rhs_id,
            opcode,
            fresh_id_for_binary_operation,
        })?;
    let (inst, index) = (run.cx.module.def(id)?, run.random.below(2));
    if run.cx.facts.uniforms.is_empty() {
        require!(run.random.coin());
        let counted = super::synonyms::count_to(run, run.cx.module.arg(inst, index), inst)?;
        return run.replace_with_synonym(Use { inst, index }, counted);
    }
    hide_number(run, Use { inst, index })?;
    require!(run.random.coin());
    hide_number(run, Use { inst, index: 1 - index })
}

pub(super) fn sink_instruction(run: &mut Run, inst: Inst) -> Option<()> {
    (0..run.random.range(1..=4)).try_for_each(|_| {
        run.apply(MoveInstructionDown { instruction: describe(&run.cx.module, inst) })
    })
}

pub(super) fn swap_operands(run: &mut Run, inst: Inst) -> Option<()> {
    run.apply(SwapCommutableOperands { instruction_descriptor: describe(&run.cx.module, inst) })
}

pub(super) fn linear_algebra(run: &mut Run, inst: Inst) -> Option<()> {
    let fresh_ids = run.fresh_ids(fresh_id_count(&run.cx.module, inst)? as usize);
    run.apply(ReplaceLinearAlgebraInstruction {
        fresh_ids,
        instruction_descriptor: describe(&run.cx.module, inst),
    })
}

pub(super) fn invert_comparison(run: &mut Run, inst: Inst) -> Option<()> {
    let (operator_id, fresh_id) = (run.cx.module.id(inst), run.fresh());
    run.apply(InvertComparisonOperator { operator_id, fresh_id })
}

pub(super) fn pad_coordinate(run: &mut Run, sample: Inst) -> Option<()> {
    let coordinate = run.cx.module.arg(sample, OpImageAccess::COORDINATE);
    let number = run.cx.module.numeric_of(coordinate).filter(|number| number.lanes < 4)?;
    let extra = run.random.range(1..=4 - number.lanes);
    let (padding_type, ty) = (
        run.numeric_type(number.with_lanes(extra))?,
        run.numeric_type(number.with_lanes(number.lanes + extra))?,
    );
    let padding = run.zero(padding_type, Irrelevant)?;
    let coordinate_with_unused_components_id =
        run.construct(sample, ty, vec![coordinate, padding])?;
    run.apply(AddImageSampleUnusedComponents {
        coordinate_with_unused_components_id,
        instruction_descriptor: describe(&run.cx.module, sample),
    })
}

pub(super) fn dynamic_lane(run: &mut Run, inst: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (vector, lane) = match (m.op(inst), m.leading_args(inst)) {
        (Op::CompositeInsert, [_, vector, lane]) | (_, [vector, lane, _]) => (vector, lane),
    };
    require!(m.numeric_of(vector).is_some());
    let (instruction_result_id, constant_index_id) = (m.id(inst), run.index(lane)?);
    run.apply(MakeVectorOperationDynamic { instruction_result_id, constant_index_id })
}

pub(super) fn extended_arithmetic(run: &mut Run, inst: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (result_id, ty) = (m.id(inst), m.ty(inst));
    require!(m.op(inst) == Op::IMul || !m.numeric(ty)?.is_signed());
    run.struct_type(&[ty, ty])?;
    run.define(|struct_fresh_id| ReplaceAddSubMulWithCarryingExtended {
        struct_fresh_id,
        result_id,
    })
    .map(drop)
}
