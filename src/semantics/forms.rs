//! The forms of an operation. A compiler that has the operation may still lack one of them.

use smallvec::SmallVec;

use super::Operation;
use crate::ir::{Block, Decoration, Inst, Module, Numeric, Op, StorageClass, opcodes};

struct Instruction<'a> {
    module: &'a Module,
    inst: Inst,
    result: Option<Numeric>,
    /// Those that are scalars or vectors.
    operands: SmallVec<[Numeric; 4]>,
}

type Test = fn(&Instruction) -> bool;

const FORMS: [(&str, Test); 13] = [
    ("scalar", |it| it.result.is_some_and(|result| result.lanes == 1)),
    ("vector", |it| it.result.is_some_and(|result| result.lanes > 1)),
    ("aggregate", |it| it.result.is_none() && it.module.is_composite(it.module.ty(it.inst))),
    ("signed", |it| it.result.is_some_and(Numeric::is_signed)),
    ("unsigned", |it| it.result.is_some_and(Numeric::is_unsigned)),
    ("mixed-signs", mixes_signs),
    ("mixed-widths", |it| it.operands.windows(2).any(|pair| pair[0].width != pair[1].width)),
    ("64-bit", |it| it.result.iter().chain(&it.operands).any(|number| number.width == 64)),
    ("regrouping", regroups_lanes),
    ("fall-through", falls_through),
    ("block", |it| is_block(it.module, it.inst)),
    ("from-buffer", |it| is_from_buffer(it.module, it.inst)),
    ("aliased", |it| it.module.has_decoration(it.module.id(it.inst), Decoration::Aliased)),
];

pub(super) fn is_known(name: &str) -> bool {
    FORMS.iter().any(|&(known, _)| known == name)
}

pub(super) fn of_instruction(module: &Module, inst: Inst) -> impl Iterator<Item = &'static str> {
    let op = module.op(inst);
    // The others are in nearly every module, and in every form.
    let has_forms = Operation::of(module, inst).is_computed()
        || opcodes::is_access_chain(op)
        || matches!(op, Op::Select | Op::Switch | Op::SpecConstant | Op::Variable)
        || is_from_buffer(module, inst);
    let instruction = has_forms.then(|| Instruction {
        module,
        inst,
        result: module.numeric(module.ty(inst)),
        operands: module.id_args(inst).filter_map(|(_, id)| module.numeric_of(id)).collect(),
    });
    let applies = move |test: Test| instruction.as_ref().is_some_and(test);
    FORMS.into_iter().filter(move |&(_, test)| applies(test)).map(|(name, _)| name)
}

/// Whether it loads a whole struct or array from a buffer.
fn is_from_buffer(module: &Module, inst: Inst) -> bool {
    module.op(inst) == Op::Load
        && matches!(module.op_of(module.ty(inst)), Op::TypeStruct | Op::TypeArray)
        && matches!(
            module.pointer_of(module.arg(inst, 0)),
            Some((StorageClass::Uniform | StorageClass::StorageBuffer, _))
        )
}

fn is_block(module: &Module, inst: Inst) -> bool {
    let ty = module.ty(inst);
    module.op_of(ty) == Op::TypeStruct
        && [Decoration::Block, Decoration::BufferBlock]
            .into_iter()
            .any(|it| module.has_decoration(ty, it))
}

/// The amount of a shift does not count, as front ends give it any type.
fn mixes_signs(it: &Instruction) -> bool {
    let shifts = [Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic];
    let count = if shifts.contains(&it.module.op(it.inst)) { 1 } else { it.operands.len() };
    let numbers = || it.result.iter().chain(it.operands.iter().take(count)).copied();
    numbers().any(Numeric::is_signed) && numbers().any(Numeric::is_unsigned)
}

fn regroups_lanes(it: &Instruction) -> bool {
    let lanes = [it.result, it.operands.first().copied()].map(|number| number.map(|it| it.lanes));
    it.module.op(it.inst) == Op::Bitcast && lanes[0] != lanes[1]
}

fn falls_through(&Instruction { module, inst, .. }: &Instruction) -> bool {
    let Some(header) = module.block_of(inst).filter(|_| module.op(inst) == Op::Switch) else {
        return false;
    };
    let is_entered_from_another = |case: Block| {
        module.incoming(case).any(|from| from != header && !module.dominates(case, from))
    };
    module.successors(header).filter(|&to| !module.is_merge_block(to)).any(is_entered_from_another)
}
