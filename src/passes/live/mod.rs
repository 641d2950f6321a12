//! Passes that add live code, which a compiler has to get right.

mod computed;
mod formulas;

pub(super) use computed::{computed_constant, computed_constant_sites};
pub(super) use formulas::{formula_synonym, guard};
