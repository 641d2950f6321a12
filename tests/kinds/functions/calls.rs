//! New calls, and the order of functions.

use crate::assembly::lines;
use crate::check::*;
use crate::shapes::*;

fn call_in(block: &str, terminator: &str, callee: &str, arguments: &str) -> Step {
    step!(function_call {
        fresh_id: "%call",
        callee_id: callee,
        argument_id: ids(arguments),
        instruction_to_insert_before: at(block, terminator)
    })
}

fn dead_call(arguments: &str) -> Step {
    call_in("%else", "OpBranch", "%f", arguments)
}

fn live_call(arguments: &str) -> Step {
    call_in("%then", "OpBranch", "%f", arguments)
}

/// `%f`, and a `%main` whose `%else` is dead.
fn with_callee(body: &str) -> Case {
    diamond("", "", "").dead("%else").and(&procedure("%f", body))
}

fn taking(ty: &str) -> Case {
    diamond("", "", "%late = OpNot %int %n").dead("%else").and(&format!(
        "%Fn = OpTypeFunction %int {ty}; %f = OpFunction %int None %Fn
        %a = OpFunctionParameter {ty}; %f_entry = OpLabel; OpReturnValue %int_1; OpFunctionEnd"
    ))
}

#[test]
fn a_call_goes_in_dead_code_or_to_a_livesafe_function() {
    let case = taking("%int");
    case.changes(dead_call("%n"), "%else = OpLabel; + %call = OpFunctionCall %int %f %n");
    case.refuses(live_call("%n"));
    case.livesafe("%f").applies(live_call("%n"));
    for arguments in ["", "%n %n", "%c", "%late", "%f", "%a"] {
        case.refuses(dead_call(arguments));
    }
    case.livesafe("%f").flags(live_call("%undef_int"), UndefinedValue);
}

#[test]
fn a_call_makes_no_cycle_and_leaves_entry_points_alone() {
    let case = with_idle(&with_callee("%inner = OpFunctionCall %void %idle; OpReturn"))
        .dead("%idle_entry");
    for callee in ["%f", "%idle", "%main", "%n"] {
        case.refuses(call_in("%idle_entry", "OpReturn", callee, ""));
    }
}

#[test]
fn a_pointer_argument_is_a_whole_variable_that_does_not_matter() {
    let case = taking("%Private_int").livesafe("%f").replace(
        "OpSelectionMerge",
        "%v = OpVariable %Private_int Private %int_1; %copy = OpCopyObject %Private_int %v
        OpSelectionMerge",
    );
    case.applies(dead_call("%v"));
    case.refuses(dead_call("%copy"));
    case.refuses(live_call("%v"));
    case.irrelevant_pointee("%v").applies(live_call("%v"));
    case.replace("Private %int_1", "Private")
        .irrelevant_pointee("%v")
        .flags(live_call("%v"), UndefinedValue);
}

#[test]
fn some_values_cannot_be_passed() {
    taking("%StorageBuffer_Data")
        .replace("%Fn =", &format!("{BUFFER}; %Fn ="))
        .refuses(dead_call("%buffer"));
    taking("%Sampled")
        .replace("%Fn =", &format!("{TEXTURE}; %Fn ="))
        .replace("%else = OpLabel", &format!("%else = OpLabel; {COMBINE}"))
        .refuses(dead_call("%combined"));
}

#[test]
fn a_callee_must_suit_the_stage_of_its_new_caller() {
    for body in ["OpKill", "%x = OpDPdx %float %float_1; OpReturn"] {
        with_callee(body).refuses(dead_call(""));
        with_callee(body).and(FRAGMENT).applies(dead_call(""));
    }
    for body in [BARRIER, "%x = OpLoad %int %shared"] {
        let case = with_callee(&format!("{body}; OpReturn"))
            .and("%shared = OpVariable %Workgroup_int Workgroup");
        case.applies(dead_call(""));
        case.and(FRAGMENT).refuses(dead_call(""));
    }
    with_callee("%inner = OpFunctionCall %void %discard; OpReturn")
        .and(&procedure("%discard", "OpKill"))
        .refuses(dead_call(""));
}

#[test]
fn a_callee_must_not_extend_the_interface() {
    let reading = with_callee("%x = OpLoad %int %v; OpReturn");
    let private = reading.and("%v = OpVariable %Private_int Private");
    private.applies(dead_call(""));
    private.version(4).refuses(dead_call(""));
    reading
        .and("%v = OpVariable %Input_int Input; OpDecorate %v Location 0; OpDecorate %v Flat")
        .and(FRAGMENT)
        .refuses(dead_call(""));
    with_callee("%i = OpLoad %Image %texture; OpReturn")
        .and(TEXTURE)
        .flags(dead_call(""), StaticUse);
}

#[test]
fn a_live_call_does_not_bring_cooperation_into_a_branch() {
    with_callee(&format!("{BARRIER}; OpReturn")).livesafe("%f").flags(live_call(""), Convergence);
    with_callee("%x = OpDPdx %float %float_1; OpReturn")
        .and(FRAGMENT)
        .livesafe("%f")
        .flags(live_call(""), Convergence);
}

#[test]
fn a_pure_function_gets_no_new_call() {
    with_idle(&with_callee("OpReturn").replace("%void None", "%void Pure"))
        .livesafe("%idle")
        .flags(call_idle("%f_entry", "OpReturn"), Purity);
}

fn swap(first: &str, second: &str) -> Step {
    step!(swap_two_functions { function_id1: first, function_id2: second })
}

#[test]
fn two_functions_trade_places() {
    let case = with_idle(&module(""));
    case.changes(
        swap("%idle", "%main"),
        "- %main = OpFunction %void None %fn_void; - %entry = OpLabel
        + %idle = OpFunction %void None %fn_void; + %idle_entry = OpLabel; OpReturn; OpFunctionEnd
        - %idle = OpFunction %void None %fn_void; - %idle_entry = OpLabel
        + %main = OpFunction %void None %fn_void; + %entry = OpLabel",
    );
    case.changes(swap("%main", "%main"), "");
    case.refuses(swap("%main", "%entry"));
}

#[test]
fn a_declaration_stays_ahead_of_the_definitions() {
    importing("").refuses(swap("%imported", "%main"));
}

#[test]
fn trailing_instructions_move_with_their_function_unless_order_matters() {
    let trailing = |first: &str, second: &str| {
        module(format!(
            "OpExtension \"SPV_KHR_non_semantic_info\"; %notes = OpExtInstImport \"NonSemantic.Notes\"
            {}; %trailer1 = OpExtInst %void %notes 1 {first}
            {}; %trailer2 = OpExtInst %void %notes 2 {second}",
            procedure("%f", "OpReturn"),
            procedure("%g", "OpReturn")
        ))
    };
    trailing("%f", "%g %int_1").applies(swap("%f", "%g"));
    trailing("%f", "%trailer1").refuses(swap("%f", "%g"));
    trailing("%f", "%f").refuses(swap("%f", "%g"));
    trailing("%f", "%f").refuses(swap("%main", "%g"));
}

#[test]
fn a_callee_does_not_bring_instructions_of_another_stage() {
    let effects = STAGE_EFFECTS.map(|(model, effect)| (model, format!("{effect}; OpReturn")));
    let terminators = STAGE_TERMINATORS.map(|(model, end)| (model, end.to_owned()));
    for (model, body) in effects.into_iter().chain(terminators) {
        let stage = stage(model);
        let needs = lines(&stage).filter(|line| !line.contains("%main"));
        with_callee(&body).and(&Vec::from_iter(needs).join(";")).version(4).refuses(dead_call(""));
    }
}

#[test]
fn a_callee_does_not_bring_a_second_block_of_push_constants() {
    let block =
        "%Pushed = OpTypeStruct %int; OpDecorate %Pushed Block; OpMemberDecorate %Pushed 0 Offset 0
        %first = OpVariable %PushConstant_Pushed PushConstant";
    let case = with_callee("%x = OpLoad %Pushed %first; OpReturn").and(block);
    case.flags(dead_call(""), StaticUse);
    case.and("%second = OpVariable %PushConstant_Pushed PushConstant; %y = OpLoad %Pushed %second")
        .refuses(dead_call(""));
}
