//! Wrapping early terminators, and merging returns.

use serde_json::Value;

use crate::check::*;
use crate::shapes::*;

fn add_wrapper(opcode: &str, label: &str) -> Step {
    step!(add_early_terminator_wrapper {
        function_fresh_id: "%wrapper",
        label_fresh_id: label,
        opcode: opcode
    })
}

#[test]
fn a_wrapper_is_one_early_terminator() {
    for opcode in ["OpKill", "OpUnreachable", "OpTerminateInvocation"] {
        module("").version(6).changes(
            add_wrapper(opcode, "%only"),
            &format!(
                "OpFunctionEnd; + %wrapper = OpFunction %void None %fn_void
                + %only = OpLabel; + {opcode}; + OpFunctionEnd"
            ),
        );
    }
    for opcode in ["OpTerminateInvocation", "OpReturn", "OpNop"] {
        module("").refuses(add_wrapper(opcode, "%only"));
    }
    module("OpExtension \"SPV_KHR_terminate_invocation\"")
        .applies(add_wrapper("OpTerminateInvocation", "%only"));
    module("").refuses(add_wrapper("OpKill", "%wrapper"));
}

fn wrap(block: &str, opcode: &str, value: &str) -> Step {
    step!(wrap_early_terminator_in_function {
        fresh_id: "%call",
        early_terminator_instruction: at(block, opcode),
        returned_value_id: value
    })
}

#[test]
fn an_early_terminator_becomes_a_call_and_a_return() {
    let bare =
        module("%f = OpFunction %int None %fn_int; %f_entry = OpLabel; OpKill; OpFunctionEnd");
    let case = bare.and(&procedure("%wrapper", "OpKill"));
    case.changes(
        wrap("%f_entry", "OpKill", "%int_1"),
        "- OpKill; + %call = OpFunctionCall %void %wrapper; + OpReturnValue %int_1",
    );
    for value in ["%true", "%f", "%unknown"] {
        case.refuses(wrap("%f_entry", "OpKill", value));
    }
    bare.refuses(wrap("%f_entry", "OpKill", "%int_1"));
    case.refuses(wrap("%wrapper_entry", "OpKill", "%int_1"));
    case.refuses(wrap("%entry", "OpReturn", "%int_1"));
}

#[test]
fn an_entry_point_or_dead_code_is_no_wrapper() {
    module(FRAGMENT)
        .and("OpKill")
        .and(&procedure("%f", "OpKill"))
        .refuses(wrap("%f_entry", "OpKill", "%unused"));
    let case = chain("", "OpKill").and(FRAGMENT).and(&procedure("%wrapper", "OpKill"));
    case.changes(
        wrap("%second", "OpKill", "%unused"),
        "- OpKill; + %call = OpFunctionCall %void %wrapper; + OpReturn",
    );
    case.dead("%wrapper_entry").flags(wrap("%second", "OpKill", "%unused"), FalseFact);
}

fn merge_with(function: &str, filler: &str, relays: &[Value]) -> Step {
    step!(merge_function_returns {
        function_id: function,
        outer_header_id: "%once",
        unreachable_continue_id: "%never",
        outer_return_id: "%finish",
        return_val_id: "%result",
        any_returnable_val_id: filler,
        return_merging_info: relays
    })
}

fn merge() -> Step {
    merge_with("%f", "%unknown", &[])
}

fn merge_through_exit(placeholders: &str) -> Step {
    let relay = fields!(
        merge_block_id: "%exit",
        is_returning_id: "%leaving",
        maybe_return_val_id: "%carried",
        opphi_to_suitable_id: pairs(placeholders)
    );
    merge_with("%f", "%int_7", &[relay])
}

/// `int %f(bool %c)`, whose second block begins with `body`.
fn function(body: &str) -> Case {
    module(format!(
        "%int_1 %true %false; %f = OpFunction %int None %fn_int_bool; %c = OpFunctionParameter %bool
        %f_entry = OpLabel; OpBranch %top; %top = OpLabel; {body}; OpFunctionEnd"
    ))
}

const OUTER_LOOP: &str = "%f_entry = OpLabel; + OpBranch %once
    + %once = OpLabel; + OpLoopMerge %finish %never None";

/// The patch from the last return, of `value`, to the end.
fn ending(value: &str, pairs: &str) -> String {
    format!(
        "- OpReturnValue {value}; + OpBranch %finish
        + %finish = OpLabel; + %result = OpPhi %int {pairs}; + OpReturnValue %result
        + %never = OpLabel; + OpBranch %once"
    )
}

#[test]
fn returns_become_breaks_from_a_loop_that_runs_once() {
    let case = function(
        "%p = OpPhi %int %int_1 %f_entry
        OpSelectionMerge %merge None; OpBranchConditional %c %then %merge
        %then = OpLabel; OpReturnValue %p; %merge = OpLabel; OpReturnValue %int_2",
    );
    case.changes(
        merge(),
        &format!(
            "{OUTER_LOOP}; ...; - %p = OpPhi %int %int_1 %f_entry; + %p = OpPhi %int %int_1 %once; ...
            - OpReturnValue %p; + OpBranch %finish; ...; {}",
            ending("%int_2", "%int_2 %merge %p %then")
        ),
    );
    case.irrelevant("%false").refuses(merge());
    case.replace("%then", "%once").refuses(merge());
    case.refuses(merge_with("%main", "%unknown", &[]));
    function("OpUnreachable").applies(merge());
    chain("", "").and("%true %false").applies(merge_with("%main", "%unknown", &[]));
}

/// A loop that returns from `%give`, ahead of `%body`, and otherwise ends at `%exit`.
fn returning_loop(body: &str, exit: &str, after: &str) -> Case {
    function(&format!(
        "OpLoopMerge %exit %latch None; OpBranch %test
        %test = OpLabel; OpSelectionMerge %body None; OpBranchConditional %c %give %body
        %give = OpLabel; OpReturnValue %int_3
        %body = OpLabel; {body}; OpBranch %latch
        %latch = OpLabel; OpBranchConditional %c %top %exit
        %exit = OpLabel; {exit}; OpBranch %after
        %after = OpLabel; {after}; OpReturnValue %int_2"
    ))
}

const PHI: &str = "%p = OpPhi %int %int_2 %latch";

#[test]
fn the_merge_block_of_a_loop_passes_a_return_on() {
    let patch = |filler, placeholder| {
        format!(
            "{OUTER_LOOP}; ...; - OpReturnValue %int_3; + OpBranch %exit; ...
            - {PHI}; - OpBranch %after
            + %leaving = OpPhi %bool %true %give %false %latch
            + %carried = OpPhi %int %int_3 %give {filler} %latch
            + {PHI} {placeholder} %give; + OpBranchConditional %leaving %finish %after; ...; {}",
            ending("%int_2", "%carried %exit %int_2 %after")
        )
    };
    let case = returning_loop("", PHI, "");
    case.changes(merge_through_exit("%p %int_8"), &patch("%int_7", "%int_8"));
    let defaults =
        patch("%int_1", "%int_1").replace("%leaving", "%new1").replace("%carried", "%new2");
    case.changes(merge(), &defaults);
    case.refuses(merge_with("%f", "%c", &[]));
    returning_loop("", "%x = OpNot %int %int_1", "").refuses(merge());
}

#[test]
fn a_placeholder_is_available_from_the_start() {
    let case =
        returning_loop("%x = OpNot %int %int_1", &format!("%q = OpPhi %int %x %latch; {PHI}"), "");
    case.applies(merge_through_exit(""));
    for placeholder in ["%p %unknown", "%p %x", "%p %q", "%p %c", "%p %f"] {
        case.refuses(merge_through_exit(placeholder));
    }
}

#[test]
fn a_return_does_not_bypass_a_value_that_is_used_after_its_loop() {
    let define = "%x = OpNot %int %int_1";
    relaxed(&returning_loop(define, "", ""), "%x").and("OpName %x \"x\"").applies(merge());
    returning_loop(define, "", "%y = OpNot %int %x").refuses(merge());
    let later_loop = "OpBranch %again; %again = OpLabel; OpLoopMerge %done %use None; OpBranch %use
        %use = OpLabel; %y = OpNot %int %x; OpBranchConditional %c %again %done; %done = OpLabel";
    returning_loop(define, "", later_loop).refuses(merge());
}

#[test]
fn a_return_leaves_nested_loops_one_by_one() {
    returning_loop("", "", "")
        .replace(
            "%give = OpLabel; OpReturnValue %int_3",
            "%give = OpLabel; OpLoopMerge %out %round None; OpBranchConditional %c %deep %out
            %deep = OpLabel; OpReturnValue %int_3; %round = OpLabel; OpBranch %give
            %out = OpLabel; OpBranch %body",
        )
        .applies(merge());
}

#[test]
fn a_loop_that_only_returns_is_refused() {
    returning_loop("", "", "")
        .replace("OpBranchConditional %c %top %exit", "OpBranch %top")
        .refuses(merge());
}

#[test]
fn a_result_that_no_phi_can_join_is_refused() {
    module(TEXTURE)
        .and(
            "%true %false; %Get = OpTypeFunction %Image; %f = OpFunction %Image None %Get
            %f_entry = OpLabel; OpBranch %top
            %top = OpLabel; %i = OpLoad %Image %texture; OpReturnValue %i; OpFunctionEnd",
        )
        .refuses(merge());
}

#[test]
fn facts_that_the_new_edges_falsify_are_flagged() {
    let case = returning_loop("", PHI, "");
    case.synonyms("%p", "%int_2").flags(merge(), FalseFact);
    case.dead("%exit").flags(merge(), FalseFact);
    case.and(ELECT).flags(merge(), Convergence);
}

#[test]
fn an_import_is_passed_over() {
    let case = importing(&procedure("%wrapper", "OpUnreachable"))
        .and(&procedure("%f", "OpUnreachable"))
        .and("%true %false");
    case.applies(wrap("%f_entry", "OpUnreachable", "%unused"));
    case.refuses(merge_with("%imported", "%unused", &[]));
}
