//! Steps that create values equal to existing ones, or use them in their place.

mod add_bit_instruction_synonym;
mod add_loop_to_create_int_constant_synonym;
mod add_opphi_synonym;
pub(crate) mod add_synonym;
mod composite_construct;
mod composite_extract;
mod composite_insert;
mod compute_data_synonym_fact_closure;
pub(crate) mod equation_instruction;
mod expand_vector_reduction;
mod record_synonymous_constants;
mod replace_id_with_synonym;
mod replace_irrelevant_id;
mod vector_shuffle;
mod wrap_vector_synonym;
