//! Steps that rewrite one expression.

pub(crate) mod add_image_sample_unused_components;
pub(crate) mod invert_comparison_operator;
mod make_vector_operation_dynamic;
mod move_instruction_down;
mod replace_add_sub_mul_with_carrying_extended;
pub(crate) mod replace_boolean_constant_with_constant_binary;
mod replace_constant_with_uniform;
pub(crate) mod replace_linear_algebra_instruction;
pub(crate) mod swap_commutable_operands;
