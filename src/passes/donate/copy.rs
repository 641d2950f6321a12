//! Copies a function that needs no adapting, so that it computes what it did.

use super::Donation;
use crate::passes::prelude::*;
use crate::proto::Instruction;
use crate::transformations::messages;

/// The instructions of a function that uses only types, constants and its own values, with fresh
/// ids. Those types and constants get declared.
pub(in crate::passes) fn copy_function(
    run: &mut Run,
    donor: &Module,
    function: Function,
) -> Option<Vec<Instruction>> {
    let mut instructions = messages::function(donor, function)?;
    let results = instructions.iter().map(|inst| inst.result_id).filter(|&id| id != 0);
    let globals = results.map(|id| (id, Some(run.fresh()))).collect();
    let mut donation = Donation { run, donor, is_livesafe: false, globals, depth: 0 };
    for inst in &mut instructions {
        // Twin types may become one, and a logical copy needs two.
        if inst.opcode == Op::CopyLogical as u32 {
            let source = donor.type_of(donor.arg_of(inst.result_id, OpCopyObject::OPERAND));
            if donation.global(source)? == donation.global(inst.result_type_id)? {
                inst.opcode = Op::CopyObject as u32;
            }
        }
        for id in messages::ids_mut(inst) {
            *id = donation.global(*id)?;
        }
    }
    Some(instructions)
}
