//! Instructions as the messages that AddFunction and AddSpecConstantOp carry.

use crate::ir::{Id, Module, OperandKind};
use crate::proto::{Instruction, InstructionOperand};

/// The instructions of the one function in `sketch`. A pass builds a function in such a module of
/// its own, as only a step may change the real one.
pub(super) fn only_function(sketch: &Module) -> Option<Vec<Instruction>> {
    let &[function] = sketch.functions() else { return None };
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

/// Declares the type of a switch's selector in `sketch`, as the width of the literals depends on it.
pub(super) fn import_selector(sketch: &mut Module, real: &Module, selector: Id) -> Option<()> {
    sketch.import(real, [selector, sketch.type_of(selector)]);
    sketch.numeric_of(selector).map(drop)
}

/// One operand for each word, numbered as Khronos' tool numbers them.
pub(super) fn operands(args: &[u32], kinds: &[OperandKind]) -> Vec<InstructionOperand> {
    let operand_type = |kind| match kind {
        OperandKind::IdRef => 1,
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
