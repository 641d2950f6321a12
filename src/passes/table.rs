//! Every pass: its name, the range of its chance, its sites and function, and its follow-ups.

use super::pass::Visit::*;
use super::{
    Pass, control_flow, declare, donate, dressing, expressions, functions, hints, invent, live,
    memory, regions, synonyms,
};
use crate::ir::Op;
use crate::ir::opcodes::{is_access_chain, is_arithmetic};
use crate::transformations::expressions::{
    add_image_sample_unused_components, invert_comparison_operator,
    replace_linear_algebra_instruction, swap_commutable_operands,
};

macro_rules! passes {
    ($($name:literal: $chance:expr, $visit:expr $(, then [$($next:literal),*])?;)*) => {
        &[$(Pass { name: $name, chance: $chance, visit: $visit, follow_ups: &[$($($next),*)?] }),*]
    };
}

/// The passes that the main loop chooses among.
pub(crate) const REPEATED: &[Pass] = passes! {
    "add-composite-types": 20..=90, Own(|_| 8, declare::add_composite_type),
        then ["construct-composites"];
    "add-relaxed-decorations": 20..=90, Own(|run| run.sites.irrelevant_values.len(), hints::relaxed_precision);
    "add-access-chains": 1..=12, Gaps(memory::access_chain),
        then ["add-access-chains", "add-loads", "add-stores"];
    "add-copy-memory": 1..=12, Gaps(memory::copy_memory),
        then ["replace-copy-memories-with-loads-stores"];
    "add-global-variables": 20..=90, Own(|_| 6, memory::global_variable),
        then ["add-access-chains", "add-loads", "add-stores"];
    "add-loads": 1..=12, Gaps(memory::load),
        then ["replace-loads-stores-with-copy-memories"];
    "add-local-variables": 20..=90, Functions(memory::local_variables),
        then ["add-access-chains", "add-loads", "add-stores"];
    "add-stores": 2..=20, Own(memory::store_sites, memory::store),
        then ["replace-loads-stores-with-copy-memories"];
    "mutate-pointers": 1..=12, Gaps(memory::mutate_pointer),
        then ["replace-irrelevant-ids"];
    "push-ids-through-variables": 1..=12, Gaps(memory::push_through_variable),
        then ["apply-id-synonyms"];
    "replace-copy-memories-with-loads-stores": 20..=90, Ops(|op| matches!(op, Op::CopyMemory), memory::copy_memory_to_load_store);
    "replace-copy-objects-with-stores-loads": 20..=90, Ops(|op| matches!(op, Op::CopyObject), memory::copy_object_to_store_load),
        then ["replace-loads-stores-with-copy-memories"];
    "replace-loads-stores-with-copy-memories": 20..=90, Ops(|op| matches!(op, Op::Store), memory::load_store_to_copy_memory);
    "add-bit-instruction-synonyms": 2..=10, Ops(|op| matches!(op, Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not), synonyms::bit_by_bit),
        then ["apply-id-synonyms"];
    "add-composite-extract": 1..=12, Gaps(synonyms::composite_extract),
        then ["apply-id-synonyms"];
    "add-composite-inserts": 1..=12, Gaps(synonyms::composite_insert),
        then ["add-vector-shuffle-instructions", "make-vector-operations-dynamic", "apply-id-synonyms"];
    "add-equation-instructions": 1..=12, Gaps(synonyms::equation),
        then ["apply-id-synonyms", "add-equation-instructions"];
    "add-loops-to-create-int-constant-synonyms": 1..=4, Gaps(synonyms::loop_for_constant),
        then ["apply-id-synonyms", "add-dead-breaks", "add-dead-continues"];
    "add-opphi-synonyms": 5..=70, Blocks(synonyms::phi_synonym),
        then ["apply-id-synonyms", "replace-opphi-ids-from-dead-predecessors"];
    "add-synonyms": 1..=12, Gaps(synonyms::identity_operation),
        then ["apply-id-synonyms", "obfuscate-constants", "replace-adds-subs-muls-with-carrying-extended", "replace-irrelevant-ids"];
    "add-vector-shuffle-instructions": 1..=12, Gaps(synonyms::vector_shuffle),
        then ["apply-id-synonyms"];
    "apply-id-synonyms": 15..=60, Own(synonyms::close_synonyms, synonyms::apply_synonym);
    "construct-composites": 1..=12, Gaps(synonyms::composite_construct),
        then ["apply-id-synonyms", "add-composite-extract"];
    "copy-objects": 1..=12, Gaps(synonyms::copy_object),
        then ["apply-id-synonyms", "replace-copy-objects-with-stores-loads"];
    "expand-vector-reductions": 20..=90, Ops(|op| matches!(op, Op::Any | Op::All), synonyms::vector_reduction),
        then ["apply-id-synonyms"];
    "replace-irrelevant-ids": 5..=40, Own(|run| 4 * run.sites.irrelevant_values.len(), synonyms::replace_irrelevant);
    "wrap-vector-synonym": 10..=90, Ops(|op| matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::FAdd | Op::FSub | Op::FMul), synonyms::wrap_in_vector),
        then ["apply-id-synonyms", "replace-irrelevant-ids"];
    "add-image-sample-unused-components": 20..=90, Ops(add_image_sample_unused_components::accepts, expressions::pad_coordinate),
        then ["replace-irrelevant-ids"];
    "invert-comparison-operators": 20..=50, Ops(|op| invert_comparison_operator::opposite(op).is_some(), expressions::invert_comparison);
    "make-vector-operations-dynamic": 20..=90, Ops(|op| matches!(op, Op::CompositeExtract | Op::CompositeInsert), expressions::dynamic_lane),
        then ["obfuscate-constants"];
    "obfuscate-constants": 5..=30, Gaps(expressions::obfuscate_constant);
    "permute-instructions": 1..=12, Gaps(expressions::sink_instruction);
    "replace-adds-subs-muls-with-carrying-extended": 20..=70, Ops(|op| matches!(op, Op::IAdd | Op::ISub | Op::IMul), expressions::extended_arithmetic);
    "replace-linear-algebra-instructions": 10..=90, Ops(replace_linear_algebra_instruction::accepts, expressions::linear_algebra);
    "add-dead-blocks": 20..=90, Blocks(control_flow::dead_block),
        then ["add-function-calls", "add-loads", "add-stores", "obfuscate-constants", "replace-branches-from-dead-blocks-with-exits"];
    "add-dead-breaks": 20..=90, Blocks(control_flow::dead_break),
        then ["obfuscate-constants"];
    "add-dead-continues": 20..=90, Blocks(control_flow::dead_continue),
        then ["obfuscate-constants"];
    "add-loop-preheaders": 20..=90, Ops(|op| matches!(op, Op::LoopMerge), control_flow::preheader),
        then ["duplicate-regions-with-selections", "outline-functions", "wrap-regions-in-selections"];
    "duplicate-regions-with-selections": 20..=50, Own(regions::count, regions::duplicate),
        then ["outline-functions", "replace-irrelevant-ids"];
    "flatten-conditional-branches": 45..=95, Ops(|op| matches!(op, Op::SelectionMerge), control_flow::flatten),
        then ["obfuscate-constants", "outline-functions", "replace-irrelevant-ids"];
    "merge-blocks": 20..=95, Blocks(control_flow::merge),
        then ["split-blocks"];
    "permute-blocks": 20..=50, Blocks(control_flow::sink_block);
    "propagate-instructions-down": 20..=70, Blocks(control_flow::propagate_down),
        then ["apply-id-synonyms", "replace-irrelevant-ids"];
    "propagate-instructions-up": 20..=70, Blocks(control_flow::propagate_up);
    "replace-branches-from-dead-blocks-with-exits": 35..=90, Own(|run| run.sites.dead_blocks.len(), control_flow::exit_from_dead_block),
        then ["replace-irrelevant-ids", "merge-function-returns"];
    "replace-opphi-ids-from-dead-predecessors": 20..=90, Own(|run| run.sites.dead_blocks.len(), control_flow::phi_from_dead_block);
    "replace-opselects-with-conditional-branches": 20..=90, Ops(|op| matches!(op, Op::Select), control_flow::select_to_branch);
    "split-blocks": 10..=50, Blocks(control_flow::split),
        then ["add-dead-breaks", "add-dead-continues", "add-dead-blocks"];
    "swap-conditional-branch-operands": 10..=70, Ops(|op| matches!(op, Op::BranchConditional), control_flow::swap_targets);
    "wrap-regions-in-selections": 70..=90, Own(regions::count, regions::wrap),
        then ["obfuscate-constants", "replace-irrelevant-ids", "flatten-conditional-branches"];
    "add-function-calls": 20..=70, Own(functions::call_sites, functions::call),
        then ["inline-functions", "replace-irrelevant-ids"];
    "add-parameters": 5..=70, Functions(functions::add_parameters),
        then ["add-synonyms", "replace-irrelevant-ids"];
    "donate-modules": 20..=60, Own(|_| 2, donate::donate),
        then ["add-function-calls", "replace-irrelevant-ids", "merge-function-returns", "replace-branches-from-dead-blocks-with-exits"];
    "inline-functions": 10..=90, Ops(|op| matches!(op, Op::FunctionCall), functions::inline),
        then ["outline-functions"];
    "invent-functions": 40..=90, Own(|_| 2, invent::invent),
        then ["inline-functions", "outline-functions", "add-dead-breaks", "merge-blocks"];
    "merge-function-returns": 40..=95, Functions(functions::merge_returns),
        then ["inline-functions"];
    "outline-functions": 10..=90, Own(regions::count, regions::outline),
        then ["add-function-calls", "inline-functions"];
    "permute-function-parameters": 30..=90, Functions(functions::permute_parameters);
    "replace-parameter-with-global": 30..=70, Functions(functions::parameter_to_global);
    "replace-params-with-struct": 20..=40, Functions(functions::parameters_to_struct);
    "add-computed-constants": 40..=90, Own(live::computed_constant_sites, live::computed_constant),
        then ["inline-functions", "apply-id-synonyms", "add-formula-synonyms"];
    "add-formula-synonyms": 2..=20, Gaps(live::formula_synonym),
        then ["apply-id-synonyms", "obfuscate-constants", "replace-adds-subs-muls-with-carrying-extended"];
    "add-guards": 20..=90, Own(|run| 2 + run.sites.dead_blocks.len(), live::guard);
};

/// The passes that run once at the end, in this order. Their steps enable no others.
pub(crate) const FINAL: &[Pass] = passes! {
    "adjust-branch-weights": 20..=90, Ops(|op| matches!(op, Op::BranchConditional), hints::branch_weights);
    "adjust-function-controls": 20..=70, Functions(hints::function_control);
    "adjust-loop-controls": 20..=90, Ops(|op| matches!(op, Op::LoopMerge), hints::loop_control);
    "adjust-memory-operands-masks": 20..=90, Ops(|op| matches!(op, Op::Load | Op::Store | Op::CopyMemory | Op::CopyMemorySized), hints::memory_operands);
    "adjust-selection-controls": 20..=90, Ops(|op| matches!(op, Op::SelectionMerge), hints::selection_control);
    "add-no-contraction-decorations": 5..=70, Ops(is_arithmetic, hints::no_contraction);
    "interchange-signedness-of-integer-operands": 10..=90, Gaps(synonyms::interchange_signedness);
    "interchange-zero-like-constants": 10..=90, Gaps(synonyms::interchange_zero);
    "permute-function-variables": 30..=90, Ops(|op| matches!(op, Op::Variable), memory::swap_variables);
    "permute-phi-operands": 30..=90, Ops(|op| matches!(op, Op::Phi), control_flow::permute_phi);
    "swap-commutable-operands": 50..=50, Ops(swap_commutable_operands::accepts, expressions::swap_operands);
    "swap-functions": 10..=90, Functions(functions::swap);
    "toggle-access-chain-instruction": 20..=90, Ops(is_access_chain, memory::toggle_access_chain);
};

/// These run last of all, in this order, and only if they are asked for. Each has one site, so its
/// chance is that of running at all.
pub(crate) const DRESSING: &[Pass] = passes! {
    "add-twin-types": 20..=20, Own(|_| 1, dressing::twin_types);
    "add-harmless-decorations": 20..=20, Own(|_| 1, dressing::harmless_decorations);
    "group-decorations": 15..=15, Own(|_| 1, dressing::decoration_groups);
    "add-entry-point": 10..=10, Own(|_| 1, dressing::entry_point);
    "add-names": 35..=35, Own(|_| 1, dressing::names);
    "add-non-semantic-instructions": 15..=15, Own(|_| 1, dressing::non_semantic_instructions);
    "add-opencl-debug-info": 30..=30, Own(|_| 1, dressing::opencl_debug_info);
    "add-shader-debug-info": 65..=65, Own(|_| 1, dressing::shader_debug_info);
    "add-lines": 20..=20, Own(|_| 1, dressing::lines);
};
