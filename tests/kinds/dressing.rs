//! Strings, lines, names, debug information and the other things that must not matter.

use crate::check::*;
use crate::fixtures::*;

const SHADER_SET: &str = "NonSemantic.Shader.DebugInfo.100";
const OPENCL_SET: &str = "OpenCL.DebugInfo.100";

fn code() -> Case {
    module(
        "%uint_0 %uint_1 %uint_2 %uint_4 %uint_6 %uint_32; %v = OpVariable %Function_int Function
        %x = OpIAdd %int %int_1 %int_2; OpStore %v %x; %y = OpLoad %int %v",
    )
}

fn with_set(name: &str) -> Case {
    code()
        .after(step!(add_instruction_set { fresh_id: "%set", name: name }))
        .after(step!(add_string { fresh_id: "%text", text: "a text" }))
}

fn global(id: &str, number: u32, operands: &str, literals: &[u32]) -> Step {
    step!(add_non_semantic_instruction {
        fresh_id: id,
        set_id: "%set",
        number: number,
        operand_id: ids(operands),
        literal: literals
    })
}

fn before_load(number: u32, operands: &str) -> Step {
    with(global("%new", number, operands, &[]), "insert_before", at("%y", "OpLoad"))
}

/// It has a function's debug information, with a variable and an empty expression.
fn described() -> Case {
    with_set(SHADER_SET)
        .after(global("%source", 35, "%text", &[]))
        .after(global("%unit", 1, "%uint_1 %uint_4 %source %uint_2", &[]))
        .after(global("%basic", 2, "%text %uint_32 %uint_4 %uint_0", &[]))
        .after(global("%signature", 8, "%uint_0 %void", &[]))
        .after(global(
            "%scope",
            20,
            "%text %signature %source %uint_1 %uint_0 %unit %text %uint_0 %uint_1",
            &[],
        ))
        .after(global("%local", 26, "%text %basic %source %uint_1 %uint_0 %scope %uint_4", &[]))
        .after(global("%empty", 31, "", &[]))
}

#[test]
fn a_module_gets_one_set_of_debug_information_and_no_set_that_a_tool_may_know() {
    let import = |name: &str| step!(add_instruction_set { fresh_id: "%other", name: name });
    for minor in [0, 6] {
        [SHADER_SET, OPENCL_SET, "NonSemantic.Fuzz.Notes"]
            .into_iter()
            .for_each(|it| code().version(minor).applies(import(it)));
    }
    with_set(SHADER_SET).refuses(import(OPENCL_SET));
    ["NonSemantic.DebugPrintf", "GLSL.std.450", ""]
        .into_iter()
        .for_each(|name| code().refuses(import(name)));
    code().refuses(step!(add_string { fresh_id: "%text", text: "a\0b" }));
    code().refuses(step!(add_string { fresh_id: "%text", text: "long".repeat(100_000) }));
}

#[test]
fn debug_instructions_take_only_the_operands_of_their_signatures() {
    let case = described();
    for (number, operands) in [
        (23, "%scope"),
        (24, ""),
        (28, "%local %v %empty"),
        (29, "%local %x %empty"),
        (101, "%scope %main"),
        (103, "%source %uint_1 %uint_2 %uint_0 %uint_0"),
    ] {
        case.applies(before_load(number, operands));
        case.refuses(global("%new", number, operands, &[]));
    }
    for (number, operands) in [
        (23, "%basic"),
        (23, "%scope %scope"),
        (28, "%local %x %empty"),
        (29, "%local %y %empty"),
        (29, "%local %x"),
        (103, "%source %uint_2 %uint_1 %uint_0 %uint_0"),
        (35, "%text"),
        (999, ""),
    ] {
        case.refuses(before_load(number, operands));
    }
    case.refuses(global("%new", 6, "%basic %uint_6", &[]));
    case.refuses(global("%new", 6, "%basic %int_2", &[]));
    case.after(before_load(101, "%scope %main")).refuses(with(
        before_load(101, "%scope %main"),
        "fresh_id",
        "%again",
    ));
}

#[test]
fn opencl_debug_instructions_have_literals_for_numbers() {
    let case = with_set(OPENCL_SET).after(global("%source", 35, "%text", &[]));
    case.applies(global("%unit", 1, "%source", &[1, 4, 5]));
    case.refuses(global("%unit", 1, "%source", &[1, 4]));
    case.refuses(global("%unit", 1, "%uint_1 %uint_4 %source %uint_2", &[]));
    case.refuses(global("%new", 106, "%text", &[]));
}

#[test]
fn an_unknown_instruction_takes_what_is_available() {
    let case = with_set("NonSemantic.Fuzz.Notes");
    case.applies(global("%new", 7, "%text %int %int_1", &[]));
    case.applies(before_load(7, "%x %text"));
    ["%y", "%v", "%main", "%entry"]
        .into_iter()
        .for_each(|operand| case.refuses(before_load(7, operand)));
    case.refuses(global("%new", 7, "%x", &[]));
}

#[test]
fn no_code_uses_a_variable_through_an_unknown_instruction() {
    let case = with_set("NonSemantic.Fuzz.Notes")
        .and("%private = OpVariable %Private_int Private")
        .after(global("%plain", 7, "%text", &[]))
        .after(global("%pointing", 7, "%private", &[]));
    case.applies(before_load(7, "%plain"));
    case.refuses(before_load(7, "%pointing"));
    case.refuses(global("%new", 7, "%pointing", &[]));
}

#[test]
fn a_line_needs_a_file() {
    let line =
        |file: &str| step!(add_line { file_id: file, line: 3, insert_before: at("%y", "OpLoad") });
    with_set(SHADER_SET).applies(line("%text"));
    code().applies(step!(add_line { insert_before: at("%y", "OpLoad") }));
    code().refuses(line("%int_1"));
}

#[test]
fn a_name_goes_only_where_no_application_looks() {
    let name = |id: &str| step!(add_name { target_id: id, name: "half" });
    let member = |id: &str, member: u32| with(with(name(id), "is_member", true), "member", member);
    let case = code().and(BUFFER).and(HELPER).and("%pair = OpTypeStruct %int %int");
    [name("%v"), name("%x"), name("%helper"), member("%pair", 1)]
        .into_iter()
        .for_each(|step| case.applies(step));
    [name("%main"), name("%buffer"), name("%block"), member("%block", 0), member("%pair", 2)]
        .into_iter()
        .for_each(|step| case.refuses(step));
    case.after(name("%x")).refuses(name("%x"));
}

#[test]
fn a_storage_only_value_gets_no_name_and_joins_no_group() {
    let (buffer, load) = (crate::shapes::BUFFER, crate::shapes::LOAD_HALF);
    let case = module(load).and(buffer).and("OpDecorate %narrow RelaxedPrecision").version(3);
    case.applies(step!(add_name { target_id: "%field", name: "half" }));
    case.refuses(step!(add_name { target_id: "%narrow", name: "half" }));
    case.refuses(step!(group_decoration {
        fresh_id: "%g",
        decoration: 0u32,
        target_id: ids("%narrow")
    }));
}

#[test]
fn harmless_decorations_and_their_groups() {
    let (coherent, restrict) = (23, 19);
    let decorate = |id: &str, number: u32| {
        step!(add_harmless_decoration { target_id: id, decoration: number })
    };
    let group = |number: u32| {
        step!(group_decoration { fresh_id: "%g", decoration: number, target_id: ids("%buffer") })
    };
    let case = module(BUFFER).version(3);
    case.changes(decorate("%buffer", coherent), "+ OpDecorate %buffer Coherent");
    case.refuses(decorate("%buffer", restrict));
    case.version(5).and(VULKAN_MEMORY).refuses(decorate("%buffer", coherent));
    module(UNIFORM).refuses(decorate("%uniform", coherent));

    case.refuses(group(coherent));
    case.after(decorate("%buffer", coherent)).applies(group(coherent));
    // Validators do not follow a binding through a group.
    case.refuses(group(33));
}

#[test]
fn a_pointer_gets_a_twin_type_unless_a_user_needs_its_own() {
    let retype = step!(retype_pointer { fresh_id: "%twin", pointer_id: "%v" });
    code().applies(retype.clone());
    code().and("%copy = OpCopyObject %Function_int %v").refuses(retype);
}

#[test]
fn an_entry_point_comes_last_under_a_new_name() {
    let add =
        |function: &str, name: &str| step!(add_entry_point { function_id: function, name: name });
    code().changes(add("%main", "again"), "+ OpEntryPoint GLCompute %main \"again\"");
    code().refuses(add("%main", "main"));
    code().and(HELPER).refuses(add("%helper", "again"));
}
