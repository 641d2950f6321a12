//! Instructions as the messages that steps carry.

use crate::ir::{Function, Id, Ids, MAX_OPERANDS, Module, Op, OperandKind};
use crate::proto::{Instruction, InstructionOperand};

const ID_OPERAND: u32 = 1;

/// The instructions of the one function in `sketch`. A pass builds a function in such a module of
/// its own, as only a step may change the real one.
pub(crate) fn only_function(sketch: &Module) -> Option<Vec<Instruction>> {
    let &[only] = sketch.functions() else { return None };
    function(sketch, only)
}

pub(crate) fn function(sketch: &Module, function: Function) -> Option<Vec<Instruction>> {
    let header = sketch.onwards(sketch.function_inst(function));
    let labels = sketch.blocks(function).filter_map(|block| sketch.def(sketch.label(block)));
    let blocks = labels.flat_map(|label| sketch.onwards(label));
    let message = |inst| {
        let (op, args) = (sketch.op(inst), sketch.args(inst));
        Some(Instruction {
            opcode: op as u32,
            result_type_id: sketch.ty(inst),
            result_id: sketch.id(inst),
            input_operand: operands(args, &sketch.operand_kinds(op, args)?),
        })
    };
    header.chain(blocks).chain(sketch.footer(function)).map(message).collect()
}

/// Adds a function to `module`, which is of no further use if the instructions are not one.
pub(crate) fn read_function(module: &mut Module, instructions: &[Instruction]) -> Option<Function> {
    let decode = |inst: &Instruction| {
        let args: Ids = words(inst).collect();
        let op = Op::from_u32(inst.opcode).filter(|_| args.len() <= MAX_OPERANDS)?;
        Some((op, inst.result_type_id, inst.result_id, args))
    };
    let decoded: Vec<_> = instructions.iter().map(decode).collect::<Option<_>>()?;
    module.read_function(decoded.iter().map(|(op, ty, id, args)| (*op, *ty, *id, &args[..]))).ok()
}

/// [`read_function`], after declaring in `sketch` what the function uses of `real`.
pub(crate) fn sketch_function(
    sketch: &mut Module,
    real: &Module,
    instructions: &[Instruction],
) -> Option<Function> {
    // A literal that happens to equal an id only makes the sketch a little larger.
    let types = instructions.iter().map(|inst| inst.result_type_id);
    sketch.import(real, instructions.iter().flat_map(words).chain(types));
    read_function(sketch, instructions)
}

/// The words after the result type and the result id.
pub(super) fn words(inst: &Instruction) -> impl Iterator<Item = u32> {
    inst.input_operand.iter().flat_map(|operand| &operand.operand_data).copied()
}

/// The result type, the result and the operands that are ids, in a message that this module made.
pub(crate) fn ids_mut(inst: &mut Instruction) -> impl Iterator<Item = &mut Id> {
    let operands =
        inst.input_operand.iter_mut().filter(|operand| operand.operand_type == ID_OPERAND);
    let results =
        [&mut inst.result_type_id, &mut inst.result_id].into_iter().filter(|id| **id != 0);
    results.chain(operands.flat_map(|operand| &mut operand.operand_data))
}

/// Declares the type of a switch's selector in `sketch`, as the width of the literals depends on it.
pub(crate) fn import_selector(sketch: &mut Module, real: &Module, selector: Id) -> Option<()> {
    sketch.import(real, [selector, sketch.type_of(selector)]);
    sketch.numeric_of(selector).map(drop)
}

/// One operand for each word, numbered as Khronos' tool numbers them.
pub(crate) fn operands(args: &[u32], kinds: &[OperandKind]) -> Vec<InstructionOperand> {
    let operand_type = |kind| match kind {
        OperandKind::IdRef => ID_OPERAND,
        OperandKind::LiteralExtInstInteger => 7,
        OperandKind::LiteralContextDependentNumber => 9,
        OperandKind::StorageClass => 17,
        OperandKind::SelectionControl => 37,
        OperandKind::LoopControl => 38,
        OperandKind::FunctionControl => 39,
        _ => 6,
    };
    let operand = |(&word, &kind)| InstructionOperand {
        operand_type: operand_type(kind),
        operand_data: vec![word],
    };
    args.iter().zip(kinds).map(operand).collect()
}
