//! Duplicating a region, and wrapping one in a selection.

use crate::check::*;
use crate::shapes::*;

/// `maps` are those of the labels, the copies and the phis.
fn duplicate_by(condition: &str, entry: &str, exit: &str, maps: [&str; 3]) -> Step {
    step!(duplicate_region_with_selection {
        new_entry_fresh_id: "%choice",
        condition_id: condition,
        merge_label_fresh_id: "%after",
        entry_block_id: entry,
        exit_block_id: exit,
        original_label_to_duplicate_label: pairs(maps[0]),
        original_id_to_duplicate_id: pairs(maps[1]),
        original_id_to_phi_id: pairs(maps[2])
    })
}

fn duplicate(entry: &str, exit: &str) -> Step {
    duplicate_by("%c", entry, exit, [""; 3])
}

#[test]
fn a_duplicated_block_has_its_results_joined() {
    let case = chain("%x = OpNot %int %n", "%p = OpPhi %int %x %first");
    let patch = "- OpBranch %first; + OpBranch %choice; + %choice = OpLabel
        + OpSelectionMerge %after None; + OpBranchConditional %c %first %twin
        %first = OpLabel; %x = OpNot %int %n; + OpBranch %after
        + %twin = OpLabel; + %y = OpNot %int %n; + OpBranch %after
        + %after = OpLabel; + %z = OpPhi %int %x %first %y %twin
        OpBranch %second; %second = OpLabel
        - %p = OpPhi %int %x %first; + %p = OpPhi %int %z %after";
    let with = |maps| duplicate_by("%c", "%first", "%first", maps);
    case.changes(with(["%first %twin", "%x %y", "%x %z"]), patch);
    // Entries for ids outside the region rename nothing.
    case.changes(with(["%first %twin, %second %s", "%x %y, %n %m", "%x %z, %n %o"]), patch);
    case.changes(
        with([""; 3]),
        &patch.replace("%twin", "%new1").replace("%y", "%new2").replace("%z", "%new3"),
    );
    case.refuses(with(["%first %twin", "%x %twin", ""]));
    case.refuses(with(["%first %second", "", ""]));
}

const IF: &str = "OpSelectionMerge %join None; OpBranchConditional %c %arm %join
    %arm = OpLabel; %x = OpNot %int %n; OpBranch %join
    %join = OpLabel; %p = OpPhi %int %n %first %x %arm";

#[test]
fn a_duplicated_region_holds_whole_constructs() {
    let case = chain(IF, "%y = OpNot %int %p");
    case.applies(duplicate("%first", "%second"));
    case.applies(duplicate("%first", "%join"));
    for (entry, exit) in [
        ("%entry", "%join"),
        ("%first", "%first"),
        ("%first", "%arm"),
        ("%arm", "%join"),
        ("%join", "%second"),
        ("%second", "%first"),
    ] {
        case.refuses(duplicate(entry, exit));
    }
    simple_loop("", "", "").applies(duplicate("%body", "%body"));
    simple_loop("", "", "").refuses(duplicate("%body", "%latch"));
}

#[test]
fn the_condition_of_a_duplicate_is_an_available_boolean() {
    let case = chain("%late = OpLogicalNot %bool %c", "").and(
        "%f = OpFunction %bool None %fn_bool; %f_entry = OpLabel; OpReturnValue %true; OpFunctionEnd",
    );
    for condition in ["%late", "%f", "%n", "%unknown"] {
        case.refuses(duplicate_by(condition, "%first", "%first", [""; 3]));
    }
    case.flags(duplicate_by("%undef_bool", "%first", "%first", [""; 3]), UndefinedValue);
}

#[test]
fn a_result_that_no_phi_can_join_stays_inside_the_region() {
    let pointer = "%v = OpVariable %Private_a2int Private; OpCapability VariablePointers";
    for (declarations, definition, user) in [
        (TEXTURE, "%i = OpLoad %Image %texture", "%y = OpCopyObject %Image %i"),
        (BUFFER, LOAD_HALF, "%y = OpFConvert %float %narrow"),
        (pointer, "%x = OpAccessChain %Private_int %v %int_0", "%y = OpLoad %int %x"),
    ] {
        let case = chain(definition, user).and(declarations);
        case.refuses(duplicate("%first", "%first"));
        case.applies(duplicate("%first", "%second"));
    }
    module(BUFFER)
        .and(
            "OpCapability VariablePointersStorageBuffer
            %Get = OpTypeFunction %StorageBuffer_int
            %f = OpFunction %StorageBuffer_int None %Get; %f_entry = OpLabel; OpBranch %last
            %last = OpLabel; %x = OpAccessChain %StorageBuffer_int %buffer %int_0
            OpReturnValue %x; OpFunctionEnd",
        )
        .refuses(duplicate_by("%true", "%last", "%last", [""; 3]));
}

#[test]
fn cooperation_is_duplicated_only_under_a_fixed_condition() {
    let by_constant = || duplicate_by("%true", "%first", "%first", [""; 3]);
    for case in [
        chain(BARRIER, ""),
        chain(ELECT, ""),
        chain("%slope = OpDPdx %float %float_1", "").and(FRAGMENT),
        chain("%call = OpFunctionCall %void %wait", "")
            .and(&procedure("%wait", &format!("{BARRIER}; OpReturn"))),
    ] {
        case.irrelevant("%true").flags(by_constant(), Convergence);
        case.applies(by_constant());
    }
    chain("", BARRIER).irrelevant("%true").applies(by_constant());
}

#[test]
fn duplicating_does_not_lose_or_misplace_decorations() {
    let case = chain("%x = OpIAdd %int %n %n", "");
    relaxed(&case, "%x").flags(duplicate("%first", "%first"), Decoration);
    no_signed_wrap(&case, "%x").refuses(duplicate("%first", "%first"));
}

#[test]
fn any_terminator_can_end_a_duplicated_region() {
    let case = chain("", "OpTerminateInvocation").and(FRAGMENT).version(6);
    case.changes(
        duplicate("%second", "%second"),
        "- OpBranch %second; + OpBranch %choice; + %choice = OpLabel
        + OpSelectionMerge %after None; + OpBranchConditional %c %second %new1
        %second = OpLabel; + OpBranch %after; + %new1 = OpLabel; + OpBranch %after
        + %after = OpLabel; OpTerminateInvocation",
    );
}

#[test]
fn unreachable_code_may_not_enter_a_duplicated_region() {
    chain("", "%p = OpPhi %int %n %first %n %lost; OpReturn; %lost = OpLabel; OpBranch %second")
        .refuses(duplicate("%first", "%second"));
}

#[test]
fn a_debug_line_takes_no_id_when_its_instruction_is_copied() {
    chain(&format!("{DEBUG_LINE}; %x = OpNot %int %n"), "")
        .and(DEBUG_INFO)
        .applies(duplicate("%first", "%first"));
}

fn wrap(entry: &str, exit: &str) -> Step {
    step!(wrap_region_in_selection {
        region_entry_block_id: entry,
        region_exit_block_id: exit,
        branch_condition: true
    })
}

#[test]
fn a_wrapped_region_is_both_arms_of_a_selection() {
    let case = chain("", "").irrelevant("%true");
    case.changes(
        wrap("%entry", "%second"),
        "- OpBranch %first
        + OpSelectionMerge %second None; + OpBranchConditional %true %first %first",
    );
    case.refuses(wrap("%first", "%first"));
    case.refuses(wrap("%second", "%first"));
    case.version(6).refuses(wrap("%entry", "%second"));
    maximally_reconverging(&case).refuses(wrap("%entry", "%second"));
    chain("", "").and("%true").refuses(wrap("%entry", "%second"));
}

#[test]
fn a_wrapped_region_begins_and_ends_in_one_construct() {
    let case = chain(IF, "").irrelevant("%true");
    case.applies(wrap("%entry", "%second"));
    for (entry, exit) in [("%entry", "%join"), ("%first", "%second"), ("%entry", "%arm")] {
        case.refuses(wrap(entry, exit));
    }
    simple_loop("", "", "").irrelevant("%true").refuses(wrap("%body", "%latch"));
}

#[test]
fn wrapping_flags_cooperation_inside() {
    chain(BARRIER, "").irrelevant("%true").flags(wrap("%entry", "%second"), Convergence);
    chain(ELECT, "").irrelevant("%true").flags(wrap("%entry", "%second"), Convergence);
    chain("", BARRIER).irrelevant("%true").applies(wrap("%entry", "%second"));
}

#[test]
fn the_exit_of_a_wrapped_region_has_no_other_role() {
    let inner_loop = "%latch = OpLabel; OpLoopMerge %done %again None; OpBranch %work
        %work = OpLabel; OpBranch %again
        %again = OpLabel; OpBranchConditional %c %latch %done; %done = OpLabel";
    simple_loop("", "", "")
        .replace("%latch = OpLabel", inner_loop)
        .irrelevant("%true")
        .refuses(wrap("%work", "%again"));
    chain("", "OpReturn; %lost = OpLabel; OpSelectionMerge %second None")
        .and("OpBranchConditional %c %second %second")
        .irrelevant("%true")
        .refuses(wrap("%entry", "%second"));
}

#[test]
fn a_wrapped_region_is_entered_and_left_by_the_rules() {
    // An unreachable merge block outside the region branches to its exit.
    module(
        "OpSelectionMerge %merge None; OpBranchConditional %true %then %else
        %then = OpLabel; OpBranch %next
        %else = OpLabel; OpSelectionMerge %lost None; OpBranchConditional %true %left %left
        %left = OpLabel; OpReturn; %lost = OpLabel; OpBranch %next
        %next = OpLabel; OpBranch %merge; %merge = OpLabel",
    )
    .irrelevant("%true")
    .refuses(wrap("%then", "%next"));
    // The region breaks out of an enclosing selection, into a loop that never ends.
    module(
        "OpSelectionMerge %merge None; OpBranchConditional %true %then %merge
        %then = OpLabel; OpBranch %middle
        %middle = OpLabel; OpBranchConditional %true %next %merge
        %next = OpLabel; OpReturn
        %merge = OpLabel; OpLoopMerge %never %merge None; OpBranch %merge
        %never = OpLabel",
    )
    .irrelevant("%true")
    .refuses(wrap("%then", "%next"));
}

#[test]
fn a_wrapped_region_does_not_fall_through_to_another_case() {
    module(
        "OpSelectionMerge %merge None; OpSwitch %int_1 %merge 1 %one 2 %two
        %one = OpLabel; OpBranch %middle
        %middle = OpLabel; OpBranchConditional %true %next %two
        %next = OpLabel; OpReturn
        %two = OpLabel; OpBranch %merge
        %merge = OpLabel; OpLoopMerge %never %merge None; OpBranch %merge
        %never = OpLabel",
    )
    .irrelevant("%true")
    .refuses(wrap("%one", "%next"));
}

#[test]
fn an_interlock_is_neither_duplicated_nor_wrapped() {
    let case = chain("OpBeginInvocationInterlockEXT; OpEndInvocationInterlockEXT", "")
        .and(FRAGMENT)
        .and(INTERLOCKS)
        .irrelevant("%true");
    case.flags(duplicate_by("%true", "%first", "%first", [""; 3]), Convergence);
    case.flags(wrap("%entry", "%second"), Convergence);
}

#[test]
fn a_ray_or_task_terminator_can_end_a_duplicated_region() {
    for (model, terminator) in STAGE_TERMINATORS {
        let case = chain("", terminator).and(&stage(model)).version(4);
        case.applies(duplicate_by("%true", "%second", "%second", [""; 3]));
    }
}

#[test]
fn a_rounding_mode_does_not_land_on_a_phi() {
    let case = chain(ROUNDING, STORE_ROUNDED).and(BUFFER).and("OpCapability Float16");
    case.refuses(duplicate("%first", "%first"));
}
