//! Steps that add live code which a compiler has to get right. Khronos' spirv-fuzz has none of them.

mod add_computed_constant;
mod add_formula_synonym;
pub(crate) mod formula;
pub(crate) mod laws;
mod replace_boolean_constant_with_guard;
