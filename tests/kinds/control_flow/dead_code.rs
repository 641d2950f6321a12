//! Edges and blocks that never run.

use crate::check::*;
use crate::shapes::*;

fn dead_break(from: &str, to: &str, phis: &str) -> Step {
    step!(add_dead_break {
        from_block: from,
        to_block: to,
        break_condition_value: true,
        phi_id: ids(phis)
    })
}

fn dead_continue(from: &str, phis: &str) -> Step {
    step!(add_dead_continue {
        from_block: from,
        continue_condition_value: false,
        phi_id: ids(phis)
    })
}

fn looping(body: &str, exit: &str) -> Case {
    simple_loop("", body, exit).and("%true %false")
}

const IF: &str = "OpSelectionMerge %join None; OpBranchConditional %c %arm %join
    %arm = OpLabel; OpBranch %join; %join = OpLabel";

#[test]
fn a_dead_break_adds_an_edge_and_a_value_for_each_phi() {
    let case = looping("%x = OpNot %int %n", "%p = OpPhi %int %n %header");
    case.changes(
        dead_break("%body", "%exit", "%x"),
        "- OpBranch %latch; + OpBranchConditional %true %latch %exit; ...
        - %p = OpPhi %int %n %header; + %p = OpPhi %int %n %header %x %body",
    );
    for values in ["", "%c", "%p", "%unknown"] {
        case.refuses(dead_break("%body", "%exit", values));
    }
}

#[test]
fn a_new_phi_value_is_no_function_or_foreign_parameter() {
    let case = looping("", "%p = OpPhi %int %n %header").and(
        "%f = OpFunction %int None %fn_int_int; %a = OpFunctionParameter %int
        %f_entry = OpLabel; OpReturnValue %a; OpFunctionEnd",
    );
    case.refuses(dead_break("%body", "%exit", "%f"));
    case.refuses(dead_break("%body", "%exit", "%a"));
}

#[test]
fn a_dead_edge_needs_a_relevant_constant() {
    simple_loop("", "", "").refuses(dead_break("%body", "%exit", ""));
    looping("", "").irrelevant("%true").refuses(dead_break("%body", "%exit", ""));
    looping(IF, "").irrelevant("%false").refuses(dead_continue("%arm", ""));
}

#[test]
fn a_break_leaves_only_its_own_construct_or_loop() {
    looping(IF, "").applies(dead_break("%arm", "%exit", ""));
    looping(IF, "").refuses(dead_break("%entry", "%exit", ""));
    looping(IF, "").refuses(dead_break("%header", "%exit", ""));
    let nested = diamond(IF, "", "").and("%true");
    nested.applies(dead_break("%arm", "%join", ""));
    nested.refuses(dead_break("%arm", "%merge", ""));
    nested.refuses(dead_break("%arm", "%else", ""));
}

#[test]
fn a_dead_edge_does_not_bypass_a_definition() {
    let long_arm = "OpBranch %more; %more = OpLabel; %x = OpNot %int %n";
    let case = diamond(long_arm, "", "%y = OpNot %int %n")
        .replace("%else = OpLabel; ; OpBranch %merge", "%else = OpLabel; OpReturn")
        .and("%true");
    case.applies(dead_break("%then", "%merge", ""));
    case.replace("%y = OpNot %int %n", "%y = OpNot %int %x")
        .refuses(dead_break("%then", "%merge", ""));
    looping(long_arm, "")
        .replace("%latch = OpLabel", "%latch = OpLabel; %y = OpNot %int %x")
        .refuses(dead_continue("%body", ""));
}

#[test]
fn a_dead_edge_repeats_a_label_only_where_that_is_valid() {
    for (case, step) in [
        (diamond("", "", "").and("%true"), dead_break("%then", "%merge", "")),
        (looping("", ""), dead_continue("%body", "")),
    ] {
        case.applies(step.clone());
        case.version(6).refuses(step.clone());
        maximally_reconverging(&case).refuses(step);
    }
}

#[test]
fn only_the_back_edge_block_leaves_a_continue_construct() {
    let reached = looping("", "")
        .replace("%latch = OpLabel", "%latch = OpLabel; OpBranch %back; %back = OpLabel");
    let unreached = reached.replace("OpBranch %latch", "OpBranch %exit");
    for case in [reached, unreached] {
        case.applies(dead_break("%back", "%exit", ""));
        case.refuses(dead_break("%latch", "%exit", ""));
    }
}

#[test]
fn a_dead_continue_goes_to_the_innermost_loop() {
    let case =
        looping(IF, "").replace("%latch = OpLabel", "%latch = OpLabel; %p = OpPhi %int %n %join");
    case.changes(
        dead_continue("%arm", "%int_1"),
        "- OpBranch %join; + OpBranchConditional %false %latch %join; ...
        - %p = OpPhi %int %n %join; + %p = OpPhi %int %n %join %int_1 %arm",
    );
    case.refuses(dead_continue("%arm", ""));
    for from in ["%entry", "%body", "%latch"] {
        case.refuses(dead_continue(from, "%int_1"));
    }
    looping("", "")
        .replace("OpBranch %latch", "OpBranch %exit")
        .refuses(dead_continue("%body", ""));
}

#[test]
fn an_unreachable_block_in_a_continue_construct_cannot_continue() {
    looping("", "")
        .replace(
            "%latch = OpLabel",
            "%latch = OpLabel; OpBranch %spin; %spin = OpLabel; OpLoopMerge %lost %spin None
            OpBranch %spin; %lost = OpLabel; OpBranch %back; %back = OpLabel",
        )
        .refuses(dead_continue("%lost", ""));
}

fn dead_block(after: &str, condition: bool) -> Step {
    step!(add_dead_block { fresh_id: "%dead", existing_block: after, condition_value: condition })
}

#[test]
fn a_dead_block_is_the_arm_that_a_constant_never_takes() {
    let case = chain("", "%p = OpPhi %int %n %first").and("%true %false");
    for (condition, branch) in [(true, "%true %second %dead"), (false, "%false %dead %second")] {
        case.changes(
            dead_block("%first", condition),
            &format!(
                "+ OpSelectionMerge %second None; + OpBranchConditional {branch}
                + %dead = OpLabel; OpBranch %second; %second = OpLabel
                - %p = OpPhi %int %n %first; + %p = OpPhi %int %n %first %n %dead"
            ),
        );
    }
    let extended = with_idle(&case).after(dead_block("%first", true));
    extended.applies(call_idle("%dead", "OpBranch"));
    extended.refuses(call_idle("%second", "OpReturn"));
}

#[test]
fn a_dead_block_needs_a_plain_successor_and_a_relevant_constant() {
    chain("", "").refuses(dead_block("%first", true));
    chain("", "").and("%true").irrelevant("%true").refuses(dead_block("%first", true));
    diamond("", "", "").and("%true").refuses(dead_block("%then", true));
    for block in ["%entry", "%header", "%body", "%latch", "%exit"] {
        looping("", "").refuses(dead_block(block, true));
    }
}

#[test]
fn a_dead_block_minds_unreachable_predecessors() {
    let joined = |phi: &str| {
        chain("", phi).and("OpReturn; %lost = OpLabel; %x = OpNot %int %n; OpBranch %second; %true")
    };
    joined("%p = OpPhi %int %n %first %x %lost").applies(dead_block("%first", true));
    joined("%p = OpPhi %int %x %lost %n %first").refuses(dead_block("%first", true));
    // The merge block of a selection whose arms both return also leads to %next.
    module(
        "OpSelectionMerge %merge None; OpBranchConditional %true %then %else
        %then = OpLabel; OpBranch %next
        %else = OpLabel; OpSelectionMerge %lost None; OpBranchConditional %true %left %right
        %left = OpLabel; OpReturn; %right = OpLabel; OpReturn
        %lost = OpLabel; OpBranch %next
        %next = OpLabel; OpBranch %merge; %merge = OpLabel",
    )
    .refuses(dead_block("%then", true));
}

fn replace_phi_value(parent: &str, value: &str) -> Step {
    step!(replace_opphi_id_from_dead_predecessor {
        opphi_id: "%p",
        pred_label_id: parent,
        replacement_id: value
    })
}

const CONSTANT_FUNCTION: &str = "%f = OpFunction %int None %fn_int
    %f_entry = OpLabel; OpReturnValue %int_1; OpFunctionEnd";

#[test]
fn a_phi_takes_any_available_value_from_a_dead_block() {
    let case =
        diamond("%x = OpNot %int %n", "%y = OpNot %int %n", "%p = OpPhi %int %x %then %n %else")
            .and(CONSTANT_FUNCTION)
            .dead("%else");
    case.changes(
        replace_phi_value("%else", "%y"),
        "- %p = OpPhi %int %x %then %n %else; + %p = OpPhi %int %x %then %y %else",
    );
    case.refuses(replace_phi_value("%then", "%n"));
    case.dead("%f_entry").refuses(replace_phi_value("%f_entry", "%int_1"));
    for value in ["%x", "%c", "%f", "%unknown"] {
        case.refuses(replace_phi_value("%else", value));
    }
}

#[test]
fn a_pointer_phi_keeps_to_one_buffer() {
    let case = diamond("", "", "%p = OpPhi %StorageBuffer_Data %buffer %then %buffer %else")
        .and(BUFFER)
        .and(
            "OpCapability VariablePointersStorageBuffer
            OpDecorate %other DescriptorSet 0; OpDecorate %other Binding 3
            %other = OpVariable %StorageBuffer_Data StorageBuffer",
        )
        .dead("%else");
    case.refuses(replace_phi_value("%else", "%other"));
    case.applies(replace_phi_value("%else", "%buffer"));
}

fn exit_with(block: &str, opcode: &str) -> Step {
    step!(replace_branch_from_dead_block_with_exit { block_id: block, opcode: opcode })
}

#[test]
fn a_dead_block_exits_and_leaves_the_phis() {
    let case = diamond("", "%x = OpNot %int %n", "%p = OpPhi %int %n %then %x %else").dead("%else");
    for (block, opcode) in [("%else", "OpReturn"), ("%x", "OpUnreachable"), ("%else", "OpKill")] {
        case.and(FRAGMENT).changes(
            exit_with(block, opcode),
            &format!(
                "- OpBranch %merge; + {opcode}; %merge = OpLabel
                - %p = OpPhi %int %n %then %x %else; + %p = OpPhi %int %n %then"
            ),
        );
    }
    for opcode in ["OpKill", "OpReturnValue", "OpNop", "OpBranch"] {
        case.refuses(exit_with("%else", opcode));
    }
    case.refuses(exit_with("%then", "OpReturn"));
    chain("", "").dead("%first").refuses(exit_with("%first", "OpReturn"));
}

#[test]
fn a_dead_block_returns_only_a_value_of_the_right_type() {
    let case = module(
        "%f = OpFunction %int None %fn_int; %f_entry = OpLabel
        OpSelectionMerge %merge None; OpBranchConditional %true %merge %dead
        %dead = OpLabel; OpBranch %merge
        %merge = OpLabel; %late = OpNot %int %int_1; OpReturnValue %late; OpFunctionEnd",
    )
    .dead("%dead");
    let returning = |value: &str| {
        step!(replace_branch_from_dead_block_with_exit {
            block_id: "%dead",
            opcode: "OpReturnValue",
            return_value_id: value
        })
    };
    case.changes(returning("%int_1"), "- OpBranch %merge; + OpReturnValue %int_1");
    for value in ["%f", "%late", "%true"] {
        case.refuses(returning(value));
    }
    case.refuses(exit_with("%dead", "OpReturn"));
}

#[test]
fn a_dead_block_does_not_exit_from_a_loop_header_or_continue_construct() {
    looping("", "").dead("%latch").refuses(exit_with("%latch", "OpReturn"));
    module(
        "OpBranch %header; %header = OpLabel; OpLoopMerge %exit %latch None; OpBranch %exit
        %latch = OpLabel; OpBranchConditional %true %header %exit; %exit = OpLabel",
    )
    .dead("%header")
    .refuses(exit_with("%header", "OpReturn"));
}

#[test]
fn an_exit_does_not_leave_a_block_ahead_of_its_new_dominator() {
    // Without the break from %dead, %body dominates %exit, though it does not branch there.
    module(
        "OpBranch %header; %header = OpLabel; OpLoopMerge %exit %latch None; OpBranch %choice
        %choice = OpLabel; OpSelectionMerge %body None; OpBranchConditional %true %body %dead
        %exit = OpLabel; OpReturn
        %dead = OpLabel; OpBranch %exit
        %body = OpLabel; OpSelectionMerge %join None; OpBranchConditional %true %arm %join
        %arm = OpLabel; OpBranch %exit; %join = OpLabel; OpBranch %exit
        %latch = OpLabel; OpBranch %header",
    )
    .dead("%dead")
    .refuses(exit_with("%dead", "OpReturn"));
}

#[test]
fn not_even_dead_code_gets_a_negative_constant_index() {
    let case = diamond("", &INDEXING.replace("%index", "%n"), "")
        .and(PRIVATE_ARRAY)
        .synonyms("%n", "%int_n1")
        .dead("%else");
    case.refuses(step!(replace_id_with_synonym {
        id_use_descriptor: operand("%n", at("%element", "OpAccessChain"), 1),
        synonymous_id: "%int_n1"
    }));
}
