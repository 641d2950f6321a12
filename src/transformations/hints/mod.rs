//! Steps that change hints, or narrow what a compiler may do.

mod add_no_contraction_decoration;
pub(crate) mod add_relaxed_decoration;
mod adjust_branch_weights;
pub(crate) mod set_function_control;
pub(crate) mod set_loop_control;
mod set_memory_operands_mask;
mod set_selection_control;
