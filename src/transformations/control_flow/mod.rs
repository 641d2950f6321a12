//! Steps on blocks, branches and phis.

mod add_dead_block;
mod add_dead_break;
mod add_dead_continue;
mod add_loop_preheader;
mod dead_edge;
mod duplicate_region_with_selection;
pub(crate) mod flatten_conditional_branch;
mod merge_blocks;
mod move_block_down;
mod permute_phi_operands;
pub(crate) mod propagate_instruction_down;
mod propagate_instruction_up;
mod replace_branch_from_dead_block_with_exit;
mod replace_opphi_id_from_dead_predecessor;
mod replace_opselect_with_conditional_branch;
mod split_block;
mod swap_conditional_branch_operands;
mod wrap_region_in_selection;

use super::prelude::*;

impl Module {
    /// Whether `id` has a decoration that is valid only on the operation that it has now.
    pub(super) fn is_tied_to_operation(&self, id: Id) -> bool {
        use Decoration::*;
        self.has_any_decoration(id, &[NoSignedWrap, NoUnsignedWrap, FPRoundingMode])
    }

    /// Whether an instruction must stay in the first block of the function that it describes.
    pub(super) fn is_function_definition(&self, inst: Inst) -> bool {
        const DEBUG_FUNCTION_DEFINITION: u32 = 101;
        self.ext_inst(inst) == Some((ExtSet::ShaderDebug, DEBUG_FUNCTION_DEFINITION))
    }
}

/// Whether `permutation` holds each of `0..length` once.
pub(super) fn is_permutation(permutation: &[u32], length: usize) -> bool {
    let mut sorted = Ids::from_slice(permutation);
    sorted.sort_unstable();
    sorted.into_iter().eq(0..length as u32)
}
