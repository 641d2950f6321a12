//! Conditions that steps of several families share.

use crate::ir::{Block, Decoration, ExtSet, Id, Ids, Inst, Module, Op, Use};

/// The universal limit on the indices of an access chain, an extraction or an insertion.
pub(super) const MAX_INDICES: usize = 255;

/// Whether `id` has a decoration that is valid only on the operation that it has now.
pub(super) fn is_tied_to_operation(m: &Module, id: Id) -> bool {
    use Decoration::*;
    m.has_any_decoration(id, &[NoSignedWrap, NoUnsignedWrap, FPRoundingMode])
}

/// Whether an instruction must stay in the first block of the function that it describes.
pub(crate) fn is_function_definition(m: &Module, inst: Inst) -> bool {
    const DEBUG_FUNCTION_DEFINITION: u32 = 101;
    m.ext_inst(inst) == Some((ExtSet::ShaderDebug, DEBUG_FUNCTION_DEFINITION))
}

/// Whether the layout lets an operand be defined just ahead of `block`. Only a phi may come before
/// a value that it uses.
pub(super) fn may_be_defined_at(m: &Module, used: Use, block: Block) -> bool {
    let is_later = |user| m.block_position(user) >= m.block_position(block);
    m.op(used.inst) == Op::Phi || m.block_of(used.inst).is_some_and(is_later)
}

/// Whether `permutation` holds each of `0..length` once.
pub(super) fn is_permutation(permutation: &[u32], length: usize) -> bool {
    let mut sorted = Ids::from_slice(permutation);
    sorted.sort_unstable();
    sorted.into_iter().eq(0..length as u32)
}
