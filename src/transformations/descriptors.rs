//! How messages name instructions and operands.

use super::context::Context;
use crate::ir::{Decoration, Inst, Module, Op, Use};
use crate::proto::{IdUseDescriptor, InstructionDescriptor};

impl Context {
    /// The instruction that a descriptor names, if steps may edit it.
    pub(crate) fn locate(&self, descriptor: Option<InstructionDescriptor>) -> Option<Inst> {
        let (module, descriptor) = (&self.module, descriptor?);
        let (base, _) = self.local(descriptor.base_instruction_result_id)?;
        let is_target = |&inst: &Inst| {
            module.op(inst) as u32 == descriptor.target_instruction_opcode
                && module.op(inst) != Op::Label
        };
        module.onwards(base).filter(is_target).nth(descriptor.num_opcodes_to_ignore as usize)
    }

    /// As [`Self::locate`], for an instruction that must have this opcode.
    pub(crate) fn locate_op(
        &self,
        descriptor: Option<InstructionDescriptor>,
        op: Op,
    ) -> Option<Inst> {
        self.locate(descriptor).filter(|&inst| self.module.op(inst) == op)
    }

    /// As [`Self::locate`], for an instruction that an ordinary one can go before.
    pub(crate) fn locate_gap(&self, descriptor: Option<InstructionDescriptor>) -> Option<Inst> {
        self.locate(descriptor).filter(|&inst| self.module.can_insert_before(inst))
    }

    pub(crate) fn locate_use(&self, descriptor: Option<IdUseDescriptor>) -> Option<Use> {
        let descriptor = descriptor?;
        let inst = self.locate(descriptor.enclosing_instruction)?;
        let index = descriptor.in_operand_index as usize;
        let matches = self.module.is_id_arg(inst, index)
            && self.module.arg(inst, index) == descriptor.id_of_interest;
        matches.then_some(Use { inst, index })
    }
}

/// The descriptor of an instruction in a block: the nearest result at or before it, and how many
/// instructions with its opcode lie between.
pub(crate) fn describe(m: &Module, inst: Inst) -> Option<InstructionDescriptor> {
    let (mut base, mut skipped) = (inst, 0);
    while m.id(base) == 0 {
        base = m.prev(base)?;
        skipped += u32::from(m.op(base) == m.op(inst));
    }
    Some(InstructionDescriptor {
        base_instruction_result_id: m.id(base),
        target_instruction_opcode: m.op(inst) as u32,
        num_opcodes_to_ignore: skipped,
    })
}

pub(crate) fn describe_use(m: &Module, used: Use) -> Option<IdUseDescriptor> {
    Some(IdUseDescriptor {
        id_of_interest: m.arg(used.inst, used.index),
        enclosing_instruction: describe(m, used.inst),
        in_operand_index: used.index as u32,
    })
}

/// An opcode in words.
pub(super) fn op_name(opcode: u32) -> String {
    Op::from_u32(opcode).map_or_else(|| format!("opcode {opcode}"), |op| format!("Op{op:?}"))
}

pub(super) fn decoration_name(number: u32) -> String {
    Decoration::from_u32(number)
        .map_or_else(|| format!("decoration {number}"), |it| format!("{it:?}"))
}

/// An instruction descriptor in words.
pub(super) fn place(descriptor: Option<InstructionDescriptor>) -> String {
    let descriptor = descriptor.unwrap_or_default();
    let (op, base) =
        (op_name(descriptor.target_instruction_opcode), descriptor.base_instruction_result_id);
    match descriptor.num_opcodes_to_ignore {
        0 => format!("the {op} at %{base}"),
        skipped => format!("{op} number {} from %{base}", u64::from(skipped) + 1),
    }
}

/// An id-use descriptor in words.
pub(super) fn operand(descriptor: Option<IdUseDescriptor>) -> String {
    let descriptor = descriptor.unwrap_or_default();
    format!("%{} in {}", descriptor.id_of_interest, place(descriptor.enclosing_instruction))
}

/// Ids in words.
pub(super) fn list(ids: &[u32]) -> String {
    format!("({})", ids.iter().map(|id| format!("%{id}")).collect::<Vec<_>>().join(", "))
}
