//! Dressing: steps that add what must not matter to a compiler, such as debug information and names.

mod add_entry_point;
mod add_harmless_decoration;
mod add_line;
mod add_name;
mod add_non_semantic_instruction;
pub(crate) mod debug_info;
mod group_decoration;
mod preamble;
mod retype_pointer;

use super::require;
use crate::ir::{Id, Module, Traits, string_words};

/// Far longer text would not fit an instruction.
const MOST_BYTES: usize = 4096;

/// The operand for a text that can be one.
fn literal(text: &str) -> Option<Vec<u32>> {
    require!(text.len() <= MOST_BYTES && !text.contains('\0'));
    Some(string_words(text))
}

/// The validator takes a name or a group for a use, and such a value may only be stored, copied or converted.
fn is_storage_only(m: &Module, id: Id) -> bool {
    let ty = m.type_of(id);
    m.holds(ty, Traits::STORAGE_ONLY) && !m.is_pointer(ty)
}
