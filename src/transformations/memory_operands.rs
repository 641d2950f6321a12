//! The optional masks of loads, stores and copies.

use smallvec::SmallVec;
use spirv::MemoryAccess;

use crate::ir::{Inst, Module, OperandKind};

/// The positions of an instruction's memory-operand masks.
pub(crate) fn memory_masks(m: &Module, inst: Inst) -> SmallVec<[usize; 2]> {
    let kinds = m.operand_kinds(m.op(inst), m.args(inst)).unwrap_or_default();
    (0..kinds.len()).filter(|&index| kinds[index] == OperandKind::MemoryAccess).collect()
}

/// Whether an access has memory operands other than the Nontemporal hint.
pub(super) fn has_memory_semantics(m: &Module, inst: Inst) -> bool {
    let is_only_a_hint = |&at: &usize| {
        MemoryAccess::NONTEMPORAL.contains(MemoryAccess::from_bits_retain(m.arg(inst, at)))
    };
    !memory_masks(m, inst).iter().all(is_only_a_hint)
}
