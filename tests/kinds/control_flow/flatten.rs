//! Flattening a selection.

use serde_json::Value;

use crate::check::*;
use crate::fixtures::STORAGE_IMAGE;
use crate::shapes::*;

fn flatten_with(true_first: bool, guards: &[Value]) -> Step {
    step!(flatten_conditional_branch {
        header_block_id: "%entry",
        true_branch_first: true_first,
        side_effect_wrapper_info: guards
    })
}

fn flatten() -> Step {
    flatten_with(true, &[])
}

const UNHEAD: &str = "- OpSelectionMerge %merge None; - OpBranchConditional %c %then %else";
const VARIABLE: &str = "%v = OpVariable %Private_int Private %int_1";

#[test]
fn the_arms_run_in_either_order_and_the_phi_selects_by_side() {
    for phi in ["%p = OpPhi %int %x %then %y %else", "%p = OpPhi %int %y %else %x %then"] {
        let case = diamond("%x = OpNot %int %n", "%y = OpSNegate %int %n", phi);
        let select = format!("- {phi}; + %p = OpSelect %int %c %x %y");
        case.changes(
            flatten(),
            &format!(
                "{UNHEAD}; + OpBranch %then; %then = OpLabel; %x = OpNot %int %n
                - OpBranch %merge; + OpBranch %else; ...; {select}"
            ),
        );
        case.changes(
            flatten_with(false, &[]),
            &format!(
                "{UNHEAD}; - %then = OpLabel; - %x = OpNot %int %n; - OpBranch %merge
                + OpBranch %else; %else = OpLabel; %y = OpSNegate %int %n
                + OpBranch %then; + %then = OpLabel; + %x = OpNot %int %n; ...; {select}"
            ),
        );
    }
}

#[test]
fn an_empty_arm_takes_its_value_from_the_header() {
    for (targets, operands) in [("%arm %merge", "%x %n"), ("%merge %arm", "%n %x")] {
        module(format!(
            "{INPUTS}; OpSelectionMerge %merge None; OpBranchConditional %c {targets}
            %arm = OpLabel; %x = OpNot %int %n; OpBranch %merge
            %merge = OpLabel; %p = OpPhi %int %n %entry %x %arm"
        ))
        .changes(
            flatten(),
            &format!(
                "- OpSelectionMerge %merge None; - OpBranchConditional %c {targets}
                + OpBranch %arm; ...
                - %p = OpPhi %int %n %entry %x %arm; + %p = OpSelect %int %c {operands}"
            ),
        );
    }
}

#[test]
fn a_phi_in_the_second_arm_gets_the_first_arm_as_parent() {
    diamond("", "%p = OpPhi %int %n %entry", "").changes(
        flatten(),
        &format!(
            "{UNHEAD}; + OpBranch %then; %then = OpLabel; - OpBranch %merge; + OpBranch %else
            %else = OpLabel; - %p = OpPhi %int %n %entry; + %p = OpPhi %int %n %then"
        ),
    );
}

fn load_guard(placeholder: &str) -> Value {
    fields!(
        instruction: at("%x", "OpLoad"),
        merge_block_id: "%rest",
        execute_block_id: "%run",
        actual_result_id: "%real",
        alternative_block_id: "%skip",
        placeholder_result_id: "%fake",
        value_to_copy_id: placeholder
    )
}

fn load_or_store() -> Case {
    diamond("%x = OpLoad %int %v", "OpStore %v %n", "").and(VARIABLE)
}

/// The flattened [`load_or_store`], with the placeholder left open.
fn guarded(placeholder: &str) -> String {
    format!(
        "{UNHEAD}; + OpBranch %then; %then = OpLabel; - %x = OpLoad %int %v; - OpBranch %merge
        + OpSelectionMerge %rest None; + OpBranchConditional %c %run %skip
        + %run = OpLabel; + %real = OpLoad %int %v; + OpBranch %rest
        + %skip = OpLabel; + %fake = {placeholder}; + OpBranch %rest
        + %rest = OpLabel; + %x = OpPhi %int %real %run %fake %skip; + OpBranch %else
        %else = OpLabel; + OpSelectionMerge %new1 None; + OpBranchConditional %c %new1 %new2
        + %new2 = OpLabel; OpStore %v %n; + OpBranch %new1; + %new1 = OpLabel"
    )
}

#[test]
fn an_instruction_that_is_not_simple_runs_under_the_old_condition() {
    let case = load_or_store();
    case.changes(flatten_with(true, &[load_guard("%n")]), &guarded("OpCopyObject %int %n"));
    for placeholder in ["%x", "%c", "%unknown"] {
        case.refuses(flatten_with(true, &[load_guard(placeholder)]));
    }
    case.replace("%else", "%run").refuses(flatten_with(true, &[load_guard("%n")]));
}

#[test]
fn overflow_ids_serve_the_second_arm_first() {
    let names = ["%rest", "%run", "%real", "%skip", "%fake"];
    let patch = (3..).zip(names).fold(guarded("OpCopyObject %int %int_0"), |patch, (n, name)| {
        patch.replace(name, &format!("%new{n}"))
    });
    load_or_store().and("%int_0").changes(flatten(), &patch);
    load_or_store().flags(flatten(), UndefinedValue);
}

#[test]
fn a_placeholder_is_irrelevant_and_the_guards_of_dead_code_are_dead() {
    let loading = diamond("%x = OpLoad %int %v", "", "").and(VARIABLE);
    let case = with_idle(&loading).after(flatten_with(true, &[load_guard("%n")]));
    case.applies(replace_irrelevant("%fake", at("%x", "OpPhi"), 2));
    case.refuses(replace_irrelevant("%real", at("%x", "OpPhi"), 0));
    case.refuses(call_idle("%run", "OpBranch"));
    let dead = with_idle(&module(format!(
        "{VARIABLE}; OpSelectionMerge %merge None; OpBranchConditional %true %then %merge
        %then = OpLabel; %x = OpLoad %int %v; OpBranch %merge; %merge = OpLabel"
    )))
    .dead("%entry")
    .dead("%then")
    .after(flatten_with(true, &[load_guard("%int_1")]));
    for block in ["%run", "%skip", "%rest"] {
        dead.applies(call_idle(block, "OpBranch"));
    }
}

#[test]
fn facts_that_hold_in_one_arm_only_prevent_flattening() {
    let case = diamond("%x = OpCopyObject %int %n", "", "");
    case.synonyms("%x", "%n").refuses(flatten());
    case.irrelevant("%c").refuses(flatten());
    case.dead("%else").refuses(flatten());
}

#[test]
fn only_straight_arms_that_meet_are_flattened() {
    let nested = "OpSelectionMerge %join None; OpBranchConditional %c %join %join; %join = OpLabel";
    diamond(nested, "", "").refuses(flatten());
    diamond("OpReturn; %lost = OpLabel", "", "").refuses(flatten());
    chain("", "").refuses(flatten());
    diamond("", "", "")
        .replace("OpBranchConditional %c %then", "OpSwitch %n %then 1")
        .refuses(flatten());
}

#[test]
fn some_instructions_cannot_be_guarded() {
    let call = with_idle(&diamond("%call = OpFunctionCall %void %idle", "", ""));
    call.applies(flatten());
    for case in [
        call.and("OpName %call \"call\""),
        diamond(BARRIER, "", ""),
        diamond("OpMemoryBarrier %uint_2 %uint_264", "", ""),
        diamond(COMBINE, "", "").and(TEXTURE),
        diamond("%i = OpLoad %Image %texture", "", "").and(TEXTURE),
        diamond(LOAD_HALF, "", "").and(BUFFER),
    ] {
        case.refuses(flatten());
    }
}

#[test]
fn partial_operations_in_an_arm_are_flagged() {
    diamond("%x = OpSDiv %int %int_1 %n", "", "").flags(flatten(), Speculation);
    diamond("%x = OpSDiv %int %n %int_2", "", "").applies(flatten());
    diamond("%x = OpSMod %int %n %int_2", "", "").flags(flatten(), Speculation);
    let indexed = |index| {
        diamond("", &format!("%x = OpAccessChain %Private_int %array {index}"), "")
            .and("%array = OpVariable %Private_a2int Private")
    };
    indexed("%n").flags(flatten(), Speculation);
    indexed("%int_1").applies(flatten());
}

#[test]
fn a_clamped_chain_may_not_come_to_depend_on_a_placeholder() {
    let clamped = |index: &str| {
        diamond("%x = OpLoad %int %v; %y = OpNot %int %x", "", "")
            .and(VARIABLE)
            .and("%array = OpVariable %Private_a2int Private; %int_0")
            .after(step!(access_chain {
                fresh_id: "%chain",
                pointer_id: "%array",
                index_id: ids(index),
                instruction_to_insert_before: at("%y", "OpBranch"),
                fresh_ids_for_clamping: pairs("%fits %clamped")
            }))
    };
    clamped("%y").flags(flatten(), Speculation);
    clamped("%n").applies(flatten());
}

#[test]
fn a_phi_with_a_third_value_cannot_become_a_select() {
    let looping = "%p = OpPhi %int %int_1 %then %int_2 %else %n %merge
        OpLoopMerge %exit %merge None; OpBranchConditional %c %merge %exit; %exit = OpLabel";
    diamond("", "", looping).refuses(flatten());
    let entered = diamond("", "", "OpReturn; %lost = OpLabel; OpBranch %merge");
    entered.applies(flatten());
    maximally_reconverging(&entered).refuses(flatten());
    entered
        .replace("%merge = OpLabel", "%merge = OpLabel; %p = OpPhi %int %n %then %n %else %n %lost")
        .refuses(flatten());
}

#[test]
fn a_conditional_break_after_the_arms_meet_needs_its_selection() {
    let tail = |blocks| {
        module(format!(
            "{INPUTS}; OpSelectionMerge %merge None; OpBranchConditional %c %meet %meet
            %meet = OpLabel; {blocks}; %merge = OpLabel"
        ))
    };
    tail("OpBranch %merge").applies(flatten());
    tail("OpBranchConditional %c %merge %more; %more = OpLabel; OpBranch %merge")
        .refuses(flatten());
    tail(
        "OpBranchConditional %c %merge %spin
        %spin = OpLabel; OpLoopMerge %never %spin None; OpBranch %spin
        %never = OpLabel; OpUnreachable",
    )
    .refuses(flatten());
}

#[test]
fn a_guarded_instruction_does_not_lose_its_decorations() {
    relaxed(&load_or_store().and("%int_0"), "%x").flags(flatten(), Decoration);
    let absolute = diamond("%x = OpExtInst %int %glsl SAbs %n", "", "")
        .and("%glsl = OpExtInstImport \"GLSL.std.450\"; %int_0");
    absolute.applies(flatten());
    no_signed_wrap(&absolute, "%x").refuses(flatten());
}

#[test]
fn selecting_composites_follows_the_version_of_the_module() {
    let choosing = |ty| diamond("", "", &format!("%p = OpPhi %{ty} %{ty}_1 %then %{ty}_2 %else"));
    choosing("a2int").refuses(flatten());
    choosing("a2int").version(4).applies(flatten());
    choosing("v2int").refuses(flatten());
    choosing("v2int").version(4).applies(flatten());
    let with_selector = step!(flatten_conditional_branch {
        header_block_id: "%entry",
        true_branch_first: true,
        fresh_id_for_bvec2_selector: "%lanes"
    });
    choosing("v2int").version(4).refuses(with_selector.clone());
    choosing("v2int").and("%v2bool").changes(
        with_selector,
        &format!(
            "{UNHEAD}; + OpBranch %then; %then = OpLabel; - OpBranch %merge; + OpBranch %else; ...
            - %p = OpPhi %v2int %v2int_1 %then %v2int_2 %else
            + %lanes = OpCompositeConstruct %v2bool %c %c
            + %p = OpSelect %v2int %lanes %v2int_1 %v2int_2"
        ),
    );
}

#[test]
fn buffer_pointers_can_be_selected() {
    diamond("", "", "%p = OpPhi %Address %address %then %address %else")
        .replace("OpSelectionMerge", &format!("{ADDRESS}; OpSelectionMerge"))
        .version(5)
        .applies(flatten());
}

#[test]
fn subgroup_operations_in_an_arm_are_flagged() {
    diamond(ELECT, "", "").and("%false").flags(flatten(), Convergence);
    diamond("%call = OpFunctionCall %void %vote", "", "")
        .and("OpCapability GroupNonUniform")
        .and(&procedure("%vote", "%elected = OpGroupNonUniformElect %bool %uint_3; OpReturn"))
        .flags(flatten(), Convergence);
}

#[test]
fn no_phi_joins_a_guarded_texel_pointer_or_pointer_offset() {
    diamond("%x = OpImageTexelPointer %Image_int %binding %v2int_0 %uint_0", "", "")
        .and(STORAGE_IMAGE)
        .refuses(flatten());
    let offset = "%p = OpAccessChain %StorageBuffer_int %buffer %int_0
        %x = OpPtrAccessChain %StorageBuffer_int %p %int_0";
    diamond(offset, "", "")
        .and(BUFFER)
        .and("OpCapability VariablePointersStorageBuffer; OpDecorate %StorageBuffer_int ArrayStride 4")
        .refuses(flatten());
}
