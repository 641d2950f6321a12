//! Moving an instruction into the predecessors or the successors of its block.

use crate::check::*;
use crate::shapes::*;

fn up(block: &str, copies: &str) -> Step {
    step!(propagate_instruction_up { block_id: block, predecessor_id_to_fresh_id: pairs(copies) })
}

#[test]
fn each_predecessor_computes_with_its_own_phi_value() {
    let case = diamond("", "", "%p = OpPhi %int %int_1 %then %int_2 %else; %x = OpIMul %int %p %n")
        .and("OpName %x \"x\"");
    case.changes(
        up("%merge", "%else %b, %then %a"),
        "- OpName %x \"x\"; ...
        %then = OpLabel; + %a = OpIMul %int %int_1 %n; ...
        %else = OpLabel; + %b = OpIMul %int %int_2 %n; ...
        %merge = OpLabel; + %x = OpPhi %int %a %then %b %else; ...
        - %x = OpIMul %int %p %n",
    );
    for copies in ["%then %a", "%then %a, %else %a", "%then %a, %else %b, %entry %n"] {
        case.refuses(up("%merge", copies));
    }
    case.refuses(up("%entry", ""));
    case.refuses(up("%then", "%entry %a"));
}

#[test]
fn an_instruction_moves_up_round_a_back_edge() {
    simple_loop("%p = OpPhi %int %n %entry %x %latch; %x = OpIAdd %int %p %int_1", "", "").changes(
        up("%header", "%entry %a, %latch %b"),
        "+ %a = OpIAdd %int %n %int_1; OpBranch %header; %header = OpLabel
        + %x = OpPhi %int %a %entry %b %latch; ...
        - %x = OpIAdd %int %p %int_1; ...
        %latch = OpLabel; + %b = OpIAdd %int %x %int_1",
    );
}

/// Operations that are undefined for some `%n`, each with a twin that constants make safe.
const PARTIAL: [(&str, &str); 9] = [
    ("OpSDiv %int %int_1 %n", "OpSDiv %int %n %int_2"),
    ("OpSDiv %int %n %int_n1", "OpSDiv %int %n %int_n2"),
    ("OpSRem %int %n %int_2", "OpSRem %int %int_7 %int_2"),
    ("OpSMod %int %int_7 %int_n2", "OpSMod %int %int_7 %int_1"),
    ("OpConvertFToS %int %float_3000000000", "OpConvertSToF %float %n"),
    ("OpConvertFToU %uint %float_n2", "OpConvertFToU %uint %float_2"),
    ("OpVectorExtractDynamic %int %v2int_1 %n", "OpVectorExtractDynamic %int %v2int_1 %int_1"),
    ("OpBitFieldSExtract %int %n %int_30 %int_3", "OpBitFieldSExtract %int %n %int_30 %int_2"),
    ("OpShiftLeftLogical %int %int_1 %n", "OpShiftLeftLogical %int %n %int_31"),
];

#[test]
fn a_partial_operation_does_not_move_above_its_guard() {
    for (partial, total) in PARTIAL {
        diamond(&format!("%x = {partial}"), "", "").flags(up("%then", "%entry %a"), Speculation);
        diamond(&format!("%x = {total}"), "", "").applies(up("%then", "%entry %a"));
    }
    diamond("%x = OpSDiv %int %n %int_2", "", "")
        .irrelevant("%int_2")
        .flags(up("%then", "%entry %a"), Speculation);
    diamond("%x = OpConvertFToS %int %float_1", "", "")
        .irrelevant("%float_1")
        .flags(up("%then", "%entry %a"), Speculation);
    chain("", "%x = OpSDiv %int %int_1 %n").applies(up("%second", "%first %a"));
}

#[test]
fn a_partial_operation_does_not_move_above_a_call_that_may_discard() {
    chain("", "%call = OpFunctionCall %void %discard; %x = OpSDiv %int %int_1 %n")
        .and(FRAGMENT)
        .and(&procedure("%discard", "OpKill"))
        .flags(up("%second", "%first %a"), Speculation);
}

#[test]
fn moving_up_flags_lost_decorations_and_a_second_read() {
    let case = chain("", "%x = OpFMul %float %float_1 %float_2");
    case.and("OpDecorate %x NoContraction").flags(up("%second", "%first %a"), Decoration);
    non_uniform(&case, "%x").flags(up("%second", "%first %a"), Decoration);
    chain("", "%p = OpPhi %int %n %first; %x = OpNot %int %p")
        .irrelevant("%n")
        .flags(up("%second", "%first %a"), IrrelevantOperand);
}

#[test]
fn moving_up_makes_no_phi_of_a_forbidden_type() {
    let chained =
        "%x = OpAccessChain %Private_int %v %int_0; %v = OpVariable %Private_v2int Private";
    for case in [
        chain("%i = OpLoad %Image %texture", "%x = OpCopyObject %Image %i").and(TEXTURE),
        chain("", "%x = OpFConvert %half %float_1").and(BUFFER),
        chain("", chained),
        chain("", chained).and("OpCapability VariablePointers"),
    ] {
        case.refuses(up("%second", "%first %a"));
    }
}

#[test]
fn a_copy_in_unreachable_code_follows_its_operands() {
    module(
        "OpBranch %first; %lost = OpLabel; OpBranch %second
        %first = OpLabel; %n = OpNot %int %int_1; OpBranch %second
        %second = OpLabel; %x = OpNot %int %n",
    )
    .refuses(up("%second", "%first %a, %lost %b"));
}

fn down(block: &str, copies: &str) -> Step {
    step!(propagate_instruction_down {
        block_id: block,
        phi_fresh_id: "%joined",
        successor_id_to_fresh_id: pairs(copies)
    })
}

fn into_arms() -> Step {
    down("%entry", "%then %a, %else %b")
}

/// A diamond whose header ends by computing `last`.
fn headed(last: &str, then: &str, merge: &str) -> Case {
    diamond(then, "", merge).replace("OpSelectionMerge", &format!("{last}; OpSelectionMerge"))
}

#[test]
fn copies_in_the_successors_are_joined_at_the_merge_block() {
    let case = headed("%x = OpNot %int %n", "%y = OpSNegate %int %x", "%z = OpSNegate %int %x")
        .and("OpName %x \"x\"");
    let patch = "- OpName %x \"x\"; ...; - %x = OpNot %int %n; ...
        - %y = OpSNegate %int %x; + %a = OpNot %int %n; + %y = OpSNegate %int %a; ...
        %else = OpLabel; + %b = OpNot %int %n; ...
        - %z = OpSNegate %int %x
        + %joined = OpPhi %int %a %then %b %else; + %z = OpSNegate %int %joined";
    case.changes(into_arms(), patch);
    case.changes(down("%entry", ""), &patch.replace("%a", "%new1").replace("%b", "%new2"));
    case.refuses(down("%entry", "%then %a, %else %a"));
    case.refuses(down("%entry", "%then %a, %else %joined"));
    case.refuses(down("%else", "%merge %a"));
    case.refuses(down("%merge", ""));
}

#[test]
fn decorations_follow_an_instruction_down() {
    let case = relaxed(&chain("%x = OpNot %int %n", ""), "%x");
    case.changes(
        down("%first", "%second %a"),
        "- OpDecorate %x RelaxedPrecision; + OpDecorate %a RelaxedPrecision; ...
        - %x = OpNot %int %n; OpBranch %second; %second = OpLabel; + %a = OpNot %int %n",
    );
    let joined = headed("%x = OpIAdd %int %n %n", "", "");
    relaxed(&joined, "%x").flags(into_arms(), Decoration);
    no_signed_wrap(&joined, "%x").refuses(into_arms());
}

#[test]
fn an_instruction_stays_if_a_successor_needs_it_first() {
    chain("%x = OpNot %int %n", "%p = OpPhi %int %x %first").refuses(down("%first", "%second %a"));
    // The operand %y is not available in the merge block.
    diamond("%y = OpNot %int %n; %x = OpNot %int %y", "", "").refuses(down("%then", "%merge %a"));
}

#[test]
fn the_copies_and_their_phi_are_synonyms() {
    let case =
        chain("%x = OpNot %int %n", "OpBranch %join; %join = OpLabel; %z = OpSNegate %int %x")
            .replace(
                "OpBranch %second",
                "OpSelectionMerge %join None; OpBranchConditional %c %second %second",
            )
            .after(down("%first", "%second %a"));
    let use_copy = step!(replace_id_with_synonym {
        id_use_descriptor: operand("%a", at("%z", "OpSNegate"), 0),
        synonymous_id: "%joined"
    });
    case.changes(use_copy, "- %z = OpSNegate %int %a; + %z = OpSNegate %int %joined");
}

#[test]
fn the_copies_of_an_irrelevant_value_are_irrelevant() {
    let case = headed("%x = OpNot %int %n", "", "%z = OpSNegate %int %x").after(into_arms());
    case.irrelevant("%x").applies(replace_irrelevant("%joined", at("%z", "OpSNegate"), 0));
    case.refuses(replace_irrelevant("%joined", at("%z", "OpSNegate"), 0));
}

#[test]
fn the_copy_of_a_pointer_keeps_its_irrelevant_pointee() {
    let case = chain("%x = OpCopyObject %Private_int %v", "")
        .and("%v = OpVariable %Private_int Private %int_1")
        .after(down("%first", "%second %a"));
    case.irrelevant_pointee("%x").applies(store_through("%a", at("%second", "OpReturn")));
    case.refuses(store_through("%a", at("%second", "OpReturn")));
}

#[test]
fn a_partial_operation_does_not_move_below_a_join() {
    let case = diamond("%x = OpSDiv %int %int_1 %n", "", "");
    case.flags(down("%then", "%merge %a"), Speculation);
    case.dead("%then").flags(down("%then", "%merge %a"), Speculation);
    diamond("%x = OpAccessChain %Private_int %v %n", "", "")
        .and("%v = OpVariable %Private_a2int Private")
        .flags(down("%then", "%merge %a"), Speculation);
    diamond("%x = OpSDiv %int %n %int_2", "", "").applies(down("%then", "%merge %a"));
}

#[test]
fn moving_down_makes_no_phi_of_a_forbidden_type() {
    for case in [
        headed("%i = OpLoad %Image %texture; %x = OpCopyObject %Image %i", "", "").and(TEXTURE),
        headed("%x = OpFConvert %half %float_1", "", "").and(BUFFER),
        headed("%x = OpCopyObject %Private_int %v", "", "")
            .and("OpCapability VariablePointers; %v = OpVariable %Private_int Private"),
    ] {
        case.refuses(into_arms());
    }
}

#[test]
fn a_handle_is_not_copied_away_from_its_block() {
    let step = || down("%first", "%second %a");
    chain(&format!("{COMBINE}; %x = OpCopyObject %Sampled %combined"), "")
        .and(TEXTURE)
        .refuses(step());
    chain("%i = OpLoad %Image %texture; %x = OpCopyObject %Image %i", "")
        .and(TEXTURE)
        .flags(step(), OpaqueHandle);
}

#[test]
fn copies_that_may_differ_are_not_made_synonyms() {
    headed("%x = OpNot %int %undef_int", "", "").flags(into_arms(), UndefinedValue);
    headed("%u = OpNot %int %undef_int; %x = OpNot %int %u", "", "")
        .flags(into_arms(), UndefinedValue);
    headed("%x = OpNot %int %n", "", "").irrelevant("%n").flags(into_arms(), IrrelevantOperand);
}

#[test]
fn moving_up_does_not_make_an_index_a_negative_constant() {
    chain("", "%index = OpPhi %int %int_n1 %first")
        .and(
            "%element = OpAccessChain %Address %table %index
            OpCapability VariablePointers; OpDecorate %a2int ArrayStride 4
            %Table = OpTypePointer PhysicalStorageBuffer %a2int",
        )
        .replace("%n = ", &format!("{ADDRESS}; %table = OpConvertUToPtr %Table %ulong_64; %n = "))
        .version(5)
        .refuses(up("%second", "%first %a"));
}

#[test]
fn a_rounding_mode_is_neither_lost_nor_put_on_a_phi() {
    let with_halves = |case: Case| case.and(BUFFER).and("OpCapability Float16");
    with_halves(chain("", &format!("{ROUNDING}; {STORE_ROUNDED}")))
        .flags(up("%second", "%first %a"), Decoration);
    with_halves(headed(ROUNDING, "", STORE_ROUNDED)).refuses(into_arms());
}
