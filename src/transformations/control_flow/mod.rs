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
