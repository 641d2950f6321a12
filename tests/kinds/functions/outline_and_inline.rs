//! Moving a region into a new function, and a function into its caller.

use crate::check::*;
use crate::fixtures::{self, UNTYPED, UNTYPED_MEMBER};
use crate::shapes::*;

fn outline_with(entry: &str, exit: &str, inputs: &str, outputs: &str) -> Step {
    step!(outline_function {
        entry_block: entry,
        exit_block: exit,
        new_function_struct_return_type_id: "%Results",
        new_function_type_id: "%Fn",
        new_function_id: "%part",
        new_function_region_entry_block: "%start",
        new_caller_result_id: "%received",
        new_callee_result_id: "%sent",
        input_id_to_fresh_id: pairs(inputs),
        output_id_to_fresh_id: pairs(outputs)
    })
}

fn outline(entry: &str, exit: &str) -> Step {
    outline_with(entry, exit, "", "")
}

fn outline_first() -> Step {
    outline("%first", "%first")
}

#[test]
fn an_outlined_block_takes_its_inputs_and_returns_its_outputs() {
    let case = chain("%t = OpSelect %int %c %n %int_1; %x = OpNot %int %t", "%y = OpNot %int %x");
    let patch = "+ %Results = OpTypeStruct %int; + %Fn = OpTypeFunction %Results %int %bool; ...
        - %t = OpSelect %int %c %n %int_1; - %x = OpNot %int %t
        + %received = OpFunctionCall %Results %part %n %c
        + %x = OpCompositeExtract %int %received 0; ...
        OpFunctionEnd; + %part = OpFunction %Results None %Fn
        + %in1 = OpFunctionParameter %int; + %in2 = OpFunctionParameter %bool
        + %start = OpLabel; + %t = OpSelect %int %in2 %in1 %int_1; + %out = OpNot %int %t
        + %sent = OpCompositeConstruct %Results %out; + OpReturnValue %sent; + OpFunctionEnd";
    case.changes(outline_with("%first", "%first", "%c %in2, %n %in1", "%x %out"), patch);
    case.changes(
        outline_first(),
        &patch.replace("%in1", "%new1").replace("%in2", "%new2").replace("%out", "%new3"),
    );
    case.refuses(outline_with("%first", "%first", "%n %in1", "%x %in1"));
    case.refuses(outline_with("%first", "%first", "%unneeded %y", ""));
}

#[test]
fn the_last_branch_of_a_region_stays_in_the_caller() {
    let selection = "OpSelectionMerge %join None; OpBranchConditional %c %arm %join
        %arm = OpLabel; OpBranch %join; %join = OpLabel; %p = OpPhi %int %n %second %n %arm";
    chain("", selection).changes(
        outline("%first", "%second"),
        "- OpBranch %second; - %second = OpLabel; + %received = OpFunctionCall %void %part; ...
        - %p = OpPhi %int %n %second %n %arm; + %p = OpPhi %int %n %first %n %arm; ...
        OpFunctionEnd; + %part = OpFunction %void None %fn_void
        + %start = OpLabel; + OpBranch %second; + %second = OpLabel; + OpReturn; + OpFunctionEnd",
    );
}

#[test]
fn an_outlined_region_is_closed_and_holds_whole_constructs() {
    let branching = diamond("", "", "OpBranch %after; %after = OpLabel");
    branching.applies(outline("%entry", "%after"));
    for (entry, exit) in [("%entry", "%merge"), ("%entry", "%then"), ("%merge", "%after")] {
        branching.refuses(outline(entry, exit));
    }
    diamond("OpReturn; %lost = OpLabel", "", "OpBranch %after; %after = OpLabel")
        .refuses(outline("%entry", "%after"));
    let looping = simple_loop("", "", "OpBranch %after; %after = OpLabel");
    looping.applies(outline("%entry", "%after"));
    looping.refuses(outline("%header", "%after"));
    looping.refuses(outline("%body", "%latch"));
    chain("%p = OpPhi %int %n %entry", "").refuses(outline_first());
    module("%v = OpVariable %Function_int Function").refuses(outline("%entry", "%entry"));
}

#[test]
fn an_output_must_reach_the_end_of_the_region() {
    let after = "OpBranch %after; %after = OpLabel; OpReturn; %lost = OpLabel; %y = OpNot %int %x";
    diamond("%x = OpNot %int %n", "", after).refuses(outline("%entry", "%after"));
}

#[test]
fn some_values_cannot_cross_into_or_out_of_a_function() {
    let pointer = "%v = OpVariable %Private_a2int Private";
    for (declarations, definition, user) in [
        (pointer, "%x = OpAccessChain %Private_int %v %int_0", "%y = OpLoad %int %x"),
        (TEXTURE, "%i = OpLoad %Image %texture", "%y = OpCopyObject %Image %i"),
        (BUFFER, LOAD_HALF, "%y = OpFConvert %float %narrow"),
    ] {
        let case = chain(definition, user).and(declarations);
        case.refuses(outline_first());
        case.applies(outline("%first", "%second"));
        match declarations {
            TEXTURE => case.flags(outline("%second", "%second"), OpaqueHandle),
            _ => case.refuses(outline("%second", "%second")),
        }
    }
    chain("%x = OpLoad %Data %buffer", "%y = OpCompositeExtract %int %x 0")
        .and(BUFFER)
        .replace("%int %half", "%int %int")
        .flags(outline_first(), Decoration);
    chain(ADDRESS, "%y = OpLoad %int %address Aligned 4")
        .version(5)
        .refuses(outline("%second", "%second"));
}

#[test]
fn an_outlined_region_has_at_most_255_inputs() {
    let with_count = |count| {
        let lines = |line: fn(u32) -> String| (0..count).map(line).collect::<String>();
        chain(
            &lines(|index| format!("%in{index} = OpNot %int %int_1;")),
            &lines(|index| format!("%out{index} = OpNot %int %in{index};")),
        )
    };
    with_count(255).applies(outline("%second", "%second"));
    with_count(256).refuses(outline("%second", "%second"));
}

#[test]
fn outlining_does_not_part_a_value_from_its_decorations() {
    let case = chain("%x = OpIAdd %int %n %n", "%y = OpNot %int %x");
    relaxed(&case, "%x").flags(outline_first(), Decoration);
    no_signed_wrap(&case, "%x").refuses(outline_first());
    non_uniform(&case, "%n").flags(outline_first(), Decoration);
    relaxed(&case, "%x").applies(outline("%first", "%second"));
}

#[test]
fn the_debug_definition_of_a_function_is_not_outlined() {
    module(DEBUG_INFO)
        .and("%link = OpExtInst %void %debug DebugFunctionDefinition %described %main")
        .refuses(outline("%entry", "%entry"));
    chain(&format!("{DEBUG_LINE}; %x = OpNot %int %n"), "")
        .and(DEBUG_INFO)
        .applies(outline_first());
}

#[test]
fn an_outlined_function_inherits_facts() {
    let case = with_idle(&chain("OpStore %v %n", ""))
        .replace("%n = ", "%v = OpVariable %Function_int Function %int_1; %n = ")
        .after(outline_with("%first", "%first", "%v %pointer, %n %value", ""));
    let store = || store_through("%pointer", at("%start", "OpReturn"));
    case.irrelevant_pointee("%v").applies(store());
    case.refuses(store());
    case.dead("%first").applies(call_idle("%start", "OpReturn"));
    case.refuses(call_idle("%start", "OpReturn"));
}

#[test]
fn a_part_of_a_livesafe_function_is_not_safe_to_call() {
    let call = step!(function_call {
        fresh_id: "%call",
        callee_id: "%part",
        instruction_to_insert_before: end()
    });
    let case = with_idle(&module("")).after(outline("%idle_entry", "%idle_entry"));
    case.refuses(call.clone());
    case.livesafe("%idle").flags(call, NotLivesafe);
}

fn inline(ids: &str) -> Step {
    step!(inline_function { function_call_id: "%call", result_id_map: pairs(ids) })
}

const CALL: &str = "%call = OpFunctionCall %int %f %n";

/// `int %f(int %a)`.
fn callee(body: &str) -> String {
    format!(
        "%f = OpFunction %int None %fn_int_int; %a = OpFunctionParameter %int
        %f_entry = OpLabel; {body}; OpFunctionEnd"
    )
}

const DOUBLE: &str = "%x = OpIAdd %int %a %a; OpReturnValue %x";

#[test]
fn a_call_becomes_a_renamed_copy_of_the_callee() {
    let case =
        chain(CALL, "%p = OpPhi %int %call %first").and("OpName %call \"call\"").and(&callee(
            "%u = OpVariable %Function_int Function; %v = OpVariable %Function_int Function %int_1
        OpStore %u %a; OpBranch %last
        %last = OpLabel; %x = OpPhi %int %a %f_entry; OpReturnValue %x",
        ));
    let patch = "- OpName %call \"call\"; ...
        %entry = OpLabel; + %new2 = OpVariable %Function_int Function %int_1
        + %new1 = OpVariable %Function_int Function; ...
        - %call = OpFunctionCall %int %f %n; + OpStore %new1 %n; + OpBranch %new3
        + %new3 = OpLabel; + %new4 = OpPhi %int %n %first; + %call = OpCopyObject %int %new4
        OpBranch %second; %second = OpLabel
        - %p = OpPhi %int %call %first; + %p = OpPhi %int %call %new3";
    case.changes(inline(""), patch);
    // Keys for anything but the callee's own results rename nothing.
    case.changes(
        inline("%u %copy1, %v %copy2, %last %copy3, %x %copy4, %int_1 %q, %f_entry %r"),
        &patch.replace("%new", "%copy"),
    );
    for ids in ["%u %y, %v %y", "%u %n", "%a %y"] {
        case.refuses(inline(ids));
    }
}

#[test]
fn an_inlined_call_ends_its_block() {
    chain(&format!("{CALL}; %y = OpNot %int %n"), "").and(&callee(DOUBLE)).refuses(inline(""));
    chain("", CALL).and(&callee(DOUBLE)).refuses(inline(""));
    let void = with_idle(&chain("%call = OpFunctionCall %void %idle", ""));
    void.changes(inline(""), "- %call = OpFunctionCall %void %idle");
    void.and("OpName %call \"call\"").refuses(inline(""));
}

#[test]
fn an_inlined_function_has_one_plain_return() {
    let branching = |then, otherwise, merge| {
        format!(
            "OpSelectionMerge %merge None; OpBranchConditional %true %then %else
            %then = OpLabel; {then}; %else = OpLabel; {otherwise}; %merge = OpLabel; {merge}"
        )
    };
    let (go_on, give) = ("OpBranch %merge", "OpReturnValue %a");
    let spin = "OpLoopMerge %never %merge None; OpBranch %merge; %never = OpLabel; OpBranch %never2
        %never2 = OpLabel; OpLoopMerge %never3 %never2 None; OpBranch %never2
        %never3 = OpLabel; OpUnreachable";
    let with_body = |body: &str| chain(CALL, "").and(FRAGMENT).version(6).and(&callee(body));
    with_body(&branching(go_on, go_on, give)).applies(inline(""));
    for body in [
        &branching(give, go_on, give),
        &branching("OpKill", go_on, give),
        &branching(give, go_on, spin),
        "OpTerminateInvocation",
        "OpUnreachable",
        "OpBranch %loop; %loop = OpLabel; OpLoopMerge %exit %latch None; OpBranch %body
        %body = OpLabel; OpReturnValue %a; %latch = OpLabel; OpBranch %loop
        %exit = OpLabel; OpBranch %exit2; %exit2 = OpLabel; OpUnreachable",
    ] {
        with_body(body).refuses(inline(""));
    }
}

#[test]
fn blocks_are_not_inlined_at_a_back_edge() {
    let case =
        simple_loop("", "", "").replace("%latch = OpLabel", &format!("%latch = OpLabel; {CALL}"));
    case.and(&callee(DOUBLE)).applies(inline(""));
    case.and(&callee("OpBranch %last; %last = OpLabel; OpReturnValue %a")).refuses(inline(""));
}

#[test]
fn an_initialised_variable_is_not_inlined_into_a_loop() {
    let case = simple_loop("", CALL, "")
        .and(&callee("%v = OpVariable %Function_int Function %int_1; OpReturnValue %a"));
    case.flags(inline(""), MemoryOrder);
    case.replace("Function %int_1", "Function").applies(inline(""));
}

#[test]
fn inlining_flags_lost_decorations_and_a_spread_argument() {
    let case = chain(CALL, "").and(&callee(DOUBLE));
    for id in ["%call", "%a", "%x"] {
        relaxed(&case, id).flags(inline(""), Decoration);
    }
    case.irrelevant("%n").flags(inline(""), IrrelevantOperand);
    case.irrelevant("%n").replace("%int %a %a", "%int %a %int_1").applies(inline(""));
}

#[test]
fn inlining_leaves_the_debug_definition_with_the_callee() {
    let link = "%link = OpExtInst %void %debug DebugFunctionDefinition %described %f";
    chain(CALL, "")
        .and(DEBUG_INFO)
        .and(&callee(&format!("{link}; {DEBUG_LINE}; {DOUBLE}")))
        .changes(
            inline(""),
            "- %call = OpFunctionCall %int %f %n
        + %new1 = OpIAdd %int %n %n; + %call = OpCopyObject %int %new1",
        );
}

#[test]
fn a_call_of_an_import_or_of_the_caller_itself_is_not_inlined() {
    for callee in ["%imported", "%f"] {
        let body = format!(
            "%call = OpFunctionCall %void {callee}; OpBranch %last; %last = OpLabel; OpReturn"
        );
        importing(&procedure("%f", &body)).refuses(inline(""));
    }
}

#[test]
fn inlining_does_not_make_an_index_a_negative_constant() {
    let case = chain("%call = OpFunctionCall %int %f %int_n1", "")
        .and(PRIVATE_ARRAY)
        .and(&callee(&format!("{INDEXING}; OpReturnValue %a")).replace("%index", "%a"));
    case.refuses(inline(""));
    case.replace("%int_n1", "%int_1").applies(inline(""));
}

#[test]
fn the_only_exit_of_a_loop_is_not_outlined_alone() {
    module(format!(
        "{INPUTS}; OpBranch %head
        %head = OpLabel; OpLoopMerge %done %latch None; OpBranch %first
        %first = OpLabel; OpBranchConditional %c %latch %done
        %latch = OpLabel; OpBranch %head
        %done = OpLabel"
    ))
    .refuses(outline_first());
}

#[test]
fn a_block_struct_can_be_an_output_but_is_flagged() {
    chain("%all = OpLoad %Settings %settings", "%y = OpCompositeExtract %int %all 0")
        .and("OpDecorate %Settings Block; OpMemberDecorate %Settings 0 Offset 0")
        .and("OpDecorate %settings DescriptorSet 0; OpDecorate %settings Binding 0")
        .and("%Settings = OpTypeStruct %int; %settings = OpVariable %Uniform_Settings Uniform")
        .flags(outline_first(), Decoration);
}

#[test]
fn a_rounding_mode_is_not_outlined_away_from_its_store() {
    let case = chain(ROUNDING, STORE_ROUNDED).and(BUFFER).and("OpCapability Float16");
    case.refuses(outline_first());
    case.applies(outline("%first", "%second"));
}

#[test]
fn untyped_pointers_and_acceleration_structures_are_no_outputs() {
    let pointing =
        chain(UNTYPED_MEMBER, "%y = OpLoad %int %untyped").and(fixtures::BUFFER).and(UNTYPED);
    let (load, trace) = TRACE.split_once('\n').unwrap();
    for case in [pointing, chain(load, trace).and(RAY_GENERATION).version(4)] {
        case.refuses(outline_first());
        case.applies(outline("%first", "%second"));
    }
}
