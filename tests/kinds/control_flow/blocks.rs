//! Moving, splitting and merging blocks, and small rewrites of branches and phis.

use crate::check::*;
use crate::shapes::*;

fn move_down(block: &str) -> Step {
    step!(move_block_down { block_id: block })
}

#[test]
fn a_block_moves_past_one_that_it_does_not_dominate() {
    let case = diamond("", "", "");
    case.changes(
        move_down("%then"),
        "- %then = OpLabel; - OpBranch %merge; %else = OpLabel; OpBranch %merge
        + %then = OpLabel; + OpBranch %merge",
    );
    for block in ["%entry", "%merge", "%n", "%unknown"] {
        case.refuses(move_down(block));
    }
    chain("", "").refuses(move_down("%first"));
}

#[test]
fn a_block_stays_ahead_of_unreachable_code_that_uses_it() {
    let case = chain("", "%x = OpIAdd %int %n %n; OpReturn; %lost = OpLabel; %y = OpNot %int %x");
    case.refuses(move_down("%second"));
    case.replace("OpNot %int %x", "OpNot %int %n").applies(move_down("%second"));
    case.and("OpReturn; %last = OpLabel").refuses(move_down("%lost"));
}

fn split(base: &str, opcode: &str) -> Step {
    step!(split_block { instruction_to_split_before: at(base, opcode), fresh_id: "%tail" })
}

#[test]
fn splitting_renames_the_parent_in_later_phis() {
    diamond("%x = OpNot %int %n", "", "%p = OpPhi %int %x %then %n %else").changes(
        split("%x", "OpNot"),
        "%then = OpLabel; + OpBranch %tail; + %tail = OpLabel; ...
        - %p = OpPhi %int %x %then %n %else; + %p = OpPhi %int %x %tail %n %else",
    );
}

#[test]
fn a_phi_moves_in_a_split_only_if_it_has_one_parent() {
    chain("%p = OpPhi %int %n %entry", "").changes(
        split("%p", "OpPhi"),
        "- %p = OpPhi %int %n %entry
        + OpBranch %tail; + %tail = OpLabel; + %p = OpPhi %int %n %first",
    );
    diamond("", "", "%p = OpPhi %int %n %then %n %else").refuses(split("%p", "OpPhi"));
}

#[test]
fn a_split_leaves_headers_and_variables_whole() {
    let case = diamond("", "", "");
    case.changes(
        split("%c", "OpSelectionMerge"),
        "+ OpBranch %tail; + %tail = OpLabel; OpSelectionMerge %merge None",
    );
    case.refuses(split("%c", "OpBranchConditional"));
    case.refuses(split("%c", "OpStore"));
    case.replace("%else", "%tail").refuses(split("%c", "OpSelectionMerge"));
    simple_loop("%x = OpNot %int %n", "", "").refuses(split("%x", "OpNot"));
    module("%v = OpVariable %Function_int Function").refuses(split("%v", "OpVariable"));
}

#[test]
fn a_split_keeps_in_the_first_block_what_must_be_there() {
    let defined = module(DEBUG_INFO).and(
        "%x = OpNot %int %int_1
        %link = OpExtInst %void %debug DebugFunctionDefinition %described %main",
    );
    defined.refuses(split("%x", "OpNot"));
    defined.refuses(split("%link", "OpExtInst"));
    defined.applies(split("%link", "OpReturn"));
}

#[test]
fn a_split_does_not_part_a_handle_from_its_use() {
    let case = module(TEXTURE)
        .and(COMBINE)
        .and("%texel = OpImageSampleExplicitLod %v4float %combined %v2float_0 Lod %float_0");
    case.refuses(split("%texel", "OpImageSampleExplicitLod"));
    case.flags(split("%combined", "OpSampledImage"), OpaqueHandle);
    case.applies(split("%texel", "OpReturn"));
}

#[test]
fn the_tail_of_a_dead_block_is_dead() {
    let case = with_idle(&diamond("", "", "")).after(split("%then", "OpBranch"));
    case.dead("%then").applies(call_idle("%tail", "OpBranch"));
    case.refuses(call_idle("%tail", "OpBranch"));
}

fn merge(block: &str) -> Step {
    step!(merge_blocks { block_id: block })
}

#[test]
fn merging_replaces_phis_and_the_label() {
    chain("", "%p = OpPhi %int %n %first; %x = OpNot %int %p").and("OpName %second \"b\"").changes(
        merge("%second"),
        "- OpName %second \"b\"; + OpName %first \"b\"; ...
        - OpBranch %second; - %second = OpLabel; - %p = OpPhi %int %n %first
        - %x = OpNot %int %p; + %x = OpNot %int %n",
    );
}

#[test]
fn merging_needs_one_unconditional_edge_from_a_reachable_block() {
    for block in ["%entry", "%then", "%merge", "%n"] {
        diamond("", "", "").refuses(merge(block));
    }
    module("OpReturn; %lost = OpLabel; OpBranch %next; %next = OpLabel").refuses(merge("%next"));
}

#[test]
fn the_predecessor_of_a_continue_target_takes_its_role() {
    simple_loop("", "", "").changes(
        merge("%latch"),
        "- OpLoopMerge %exit %latch None; + OpLoopMerge %exit %body None; ...
        - OpBranch %latch; - %latch = OpLabel",
    );
}

fn do_while(latch: &str) -> Case {
    module(format!(
        "{INPUTS}; OpBranch %header
        %header = OpLabel; OpLoopMerge %exit %latch None; OpBranch %latch
        %latch = OpLabel; {latch}; OpBranchConditional %c %header %exit
        %exit = OpLabel"
    ))
}

#[test]
fn a_loop_becomes_its_own_continue_target_only_as_one_block() {
    do_while("%x = OpNot %int %n").changes(
        merge("%latch"),
        "- OpLoopMerge %exit %latch None; - OpBranch %latch; - %latch = OpLabel
        %x = OpNot %int %n; + OpLoopMerge %exit %header None",
    );
    do_while("OpBranch %back; %back = OpLabel").refuses(merge("%latch"));
}

#[test]
fn a_loop_in_a_continue_construct_can_become_one_block() {
    simple_loop("", "", "")
        .replace(
            "%latch = OpLabel",
            "%latch = OpLabel; OpLoopMerge %done %inner None; OpBranch %inner
            %inner = OpLabel; OpBranchConditional %c %latch %done; %done = OpLabel",
        )
        .applies(merge("%inner"));
}

#[test]
fn a_loop_that_only_exits_disappears() {
    module(
        "OpBranch %header; %header = OpLabel; OpLoopMerge %exit %latch None; OpBranch %exit
        %latch = OpLabel; OpBranch %header; %exit = OpLabel",
    )
    .changes(
        merge("%exit"),
        "- OpLoopMerge %exit %latch None; - OpBranch %exit; + OpReturn
        %latch = OpLabel; OpBranch %header; - %exit = OpLabel; - OpReturn",
    );
}

const IF: &str = "OpSelectionMerge %join None; OpBranchConditional %c %arm %join
    %arm = OpLabel; OpBranch %join; %join = OpLabel";

#[test]
fn merging_never_gives_a_block_two_roles() {
    simple_loop("", IF, "").refuses(merge("%latch"));
    let nested = diamond(IF, "", "").replace("%else = OpLabel; ; OpBranch %merge", EARLY_RETURN);
    nested.refuses(merge("%merge"));
    simple_loop("", IF, "")
        .replace("OpBranchConditional %c %body %exit", "OpBranch %body")
        .refuses(merge("%body"));
    module(format!(
        "{INPUTS}; OpSelectionMerge %merge None; OpSwitch %n %case
        %case = OpLabel; OpBranch %merge; %merge = OpLabel"
    ))
    .refuses(merge("%merge"));
}

const EARLY_RETURN: &str = "%else = OpLabel; OpReturn";

#[test]
fn merging_does_not_move_cooperation_to_where_invocations_meet() {
    let guarded =
        |then| diamond(then, "", "").replace("%else = OpLabel; ; OpBranch %merge", EARLY_RETURN);
    guarded("").applies(merge("%merge"));
    maximally_reconverging(&guarded("")).refuses(merge("%merge"));
    guarded(ELECT).flags(merge("%merge"), Convergence);
    guarded("%slope = OpDPdx %float %float_1").and(FRAGMENT).flags(merge("%merge"), Convergence);
    simple_loop("", "%call = OpFunctionCall %void %vote", "")
        .and("OpCapability GroupNonUniform")
        .and(&procedure("%vote", "%elected = OpGroupNonUniformElect %bool %uint_3; OpReturn"))
        .flags(merge("%latch"), Convergence);
    chain(ELECT, "").applies(merge("%second"));
}

#[test]
fn merging_flags_a_phi_that_differs_from_its_input() {
    let case = chain("", "%p = OpPhi %int %n %first; %x = OpISub %int %p %p");
    relaxed(&case, "%p").flags(merge("%second"), Decoration);
    relaxed(&case, "%p").dead("%first").dead("%second").flags(merge("%second"), Decoration);
    case.irrelevant("%n").flags(merge("%second"), IrrelevantOperand);
}

#[test]
fn swapping_targets_negates_the_condition_and_swaps_the_weights() {
    let swap = |opcode, id: &str| {
        step!(swap_conditional_branch_operands {
            instruction_descriptor: at("%entry", opcode),
            fresh_id: id
        })
    };
    let case = diamond("", "", "").replace("%c %then %else", "%c %then %else 3 5");
    case.changes(
        swap("OpBranchConditional", "%not"),
        "+ %not = OpLogicalNot %bool %c; OpSelectionMerge %merge None
        - OpBranchConditional %c %then %else 3 5; + OpBranchConditional %not %else %then 5 3",
    );
    case.refuses(swap("OpBranchConditional", "%n"));
    chain("", "").refuses(swap("OpBranch", "%not"));
}

#[test]
fn the_pairs_of_a_phi_are_permuted() {
    let permute =
        |id: &str, order: &[u32]| step!(permute_phi_operands { result_id: id, permutation: order });
    let case = module(format!(
        "{INPUTS}; OpSelectionMerge %merge None; OpSwitch %n %merge 1 %a 2 %b
        %a = OpLabel; OpBranch %merge; %b = OpLabel; OpBranch %merge
        %merge = OpLabel; %p = OpPhi %int %n %entry %int_1 %a %int_2 %b"
    ));
    case.changes(
        permute("%p", &[1, 2, 0]),
        "- %p = OpPhi %int %n %entry %int_1 %a %int_2 %b
        + %p = OpPhi %int %int_1 %a %int_2 %b %n %entry",
    );
    for order in [&[0, 1][..], &[0, 1, 1], &[1, 2, 3], &[0, 1, 2, 3]] {
        case.refuses(permute("%p", order));
    }
    case.refuses(permute("%n", &[0]));
}

fn preheader(header: &str, phis: &str) -> Step {
    step!(add_loop_preheader { loop_header_block: header, fresh_id: "%pre", phi_id: ids(phis) })
}

#[test]
fn a_preheader_becomes_the_parent_of_the_initial_values() {
    let case =
        simple_loop("%p = OpPhi %int %int_1 %latch %n %entry", "", "").and("OpName %header \"h\"");
    case.changes(
        preheader("%header", ""),
        "+ OpBranch %pre; + %pre = OpLabel; OpBranch %header; %header = OpLabel
        - %p = OpPhi %int %int_1 %latch %n %entry; + %p = OpPhi %int %int_1 %latch %n %pre",
    );
    case.refuses(preheader("%body", ""));
    case.replace("%exit", "%pre").refuses(preheader("%header", ""));
}

/// A loop whose header is the merge block of a selection.
fn loop_with_two_entries() -> Case {
    let phi = "%p = OpPhi %int %int_1 %then %n %merge %int_2 %else";
    diamond("", "", phi)
        .and("OpLoopMerge %exit %merge None; OpBranchConditional %c %merge %exit; %exit = OpLabel")
}

#[test]
fn a_preheader_joins_several_entries_and_takes_over_as_merge_block() {
    let case = loop_with_two_entries();
    case.changes(
        preheader("%merge", "%q"),
        "- OpSelectionMerge %merge None; + OpSelectionMerge %pre None; ...
        %then = OpLabel; - OpBranch %merge; + OpBranch %pre; %else = OpLabel
        + OpBranch %pre; + %pre = OpLabel; + %q = OpPhi %int %int_1 %then %int_2 %else
        OpBranch %merge; %merge = OpLabel
        - %p = OpPhi %int %int_1 %then %n %merge %int_2 %else; + %p = OpPhi %int %q %pre %n %merge",
    );
    for phis in ["", "%pre", "%n"] {
        case.refuses(preheader("%merge", phis));
    }
    non_uniform(&case, "%p").flags(preheader("%merge", "%q"), Decoration);
    maximally_reconverging(&case).applies(preheader("%merge", "%q"));
}

#[test]
fn an_unreachable_back_edge_does_not_go_through_the_preheader() {
    simple_loop("%p = OpPhi %int %int_1 %latch %n %entry", "", "")
        .replace("OpBranch %latch", "OpBranch %exit")
        .changes(
            preheader("%header", ""),
            "+ OpBranch %pre; + %pre = OpLabel; OpBranch %header; %header = OpLabel
            - %p = OpPhi %int %int_1 %latch %n %entry; + %p = OpPhi %int %int_1 %latch %n %pre",
        );
}

#[test]
fn under_maximal_reconvergence_a_plain_preheader_has_one_predecessor() {
    let case = simple_loop("", "", "OpReturn; %lost = OpLabel; OpBranch %header");
    case.applies(preheader("%header", ""));
    maximally_reconverging(&case).refuses(preheader("%header", ""));
}

fn branch_for_select(yes: Option<&str>, no: Option<&str>) -> Step {
    let id = |label: Option<&str>| label.map_or(0.into(), serde_json::Value::from);
    step!(replace_opselect_with_conditional_branch {
        select_id: "%x",
        true_block_id: id(yes),
        false_block_id: id(no)
    })
}

const SELECT: &str = "%x = OpSelect %int %c %n %int_1";

#[test]
fn a_select_becomes_a_selection_and_a_phi() {
    let case = chain("", SELECT);
    case.changes(
        branch_for_select(Some("%yes"), Some("%no")),
        "+ OpSelectionMerge %second None; + OpBranchConditional %c %yes %no
        + %yes = OpLabel; + OpBranch %second; + %no = OpLabel; OpBranch %second; %second = OpLabel
        - %x = OpSelect %int %c %n %int_1; + %x = OpPhi %int %n %yes %int_1 %no",
    );
    case.changes(
        branch_for_select(None, Some("%no")),
        "+ OpSelectionMerge %second None; + OpBranchConditional %c %second %no
        + %no = OpLabel; OpBranch %second; %second = OpLabel
        - %x = OpSelect %int %c %n %int_1; + %x = OpPhi %int %n %first %int_1 %no",
    );
    case.refuses(branch_for_select(None, None));
    case.refuses(branch_for_select(Some("%yes"), Some("%yes")));
}

#[test]
fn a_select_must_be_scalar_and_open_a_plain_block() {
    for case in [
        chain("", "%y = OpNot %int %n").and(SELECT),
        chain("", "%x = OpSelect %v2int %v2 %v2int_1 %v2int_2")
            .and("%v2 = OpConstantComposite %v2bool %true %false"),
        diamond(SELECT, "", ""),
        diamond("", "", SELECT),
        simple_loop("", "", "").replace("%latch = OpLabel", &format!("%latch = OpLabel; {SELECT}")),
    ] {
        case.refuses(branch_for_select(Some("%yes"), None));
    }
}

#[test]
fn branching_for_a_select_flags_what_a_branch_can_disturb() {
    let step = || branch_for_select(Some("%yes"), None);
    chain("", "%x = OpSelect %int %undef_bool %n %int_1").flags(step(), UndefinedValue);
    let voting = chain("", SELECT).and(ELECT);
    voting.flags(step(), Convergence);
    maximally_reconverging(&voting).applies(step());
}

#[test]
fn a_split_leaves_an_untyped_variable_in_the_first_block() {
    module(
        "OpCapability Linkage; OpCapability UntypedPointersKHR
        OpExtension \"SPV_KHR_untyped_pointers\"; %Any = OpTypeUntypedPointerKHR Function
        %v = OpUntypedVariableKHR %Any Function %int",
    )
    .refuses(split("%v", "OpUntypedVariableKHR"));
}

#[test]
fn merging_does_not_make_an_index_a_negative_constant() {
    let case =
        chain("", &format!("%index = OpPhi %int %int_n1 %first; {INDEXING}")).and(PRIVATE_ARRAY);
    case.refuses(merge("%second"));
    case.replace("%int_n1", "%int_1").applies(merge("%second"));
}
