//! Instructions as the messages that AddFunction and AddSpecConstantOp carry.

use crate::ir::{Id, Op, OperandKind};
use crate::proto::{Instruction, InstructionOperand};

pub(super) fn instruction(
    op: Op,
    ty: Id,
    id: Id,
    args: &[u32],
    kinds: &[OperandKind],
) -> Instruction {
    Instruction {
        opcode: op as u32,
        result_type_id: ty,
        result_id: id,
        input_operand: operands(args, kinds),
    }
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
