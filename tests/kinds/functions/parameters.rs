//! Changing the parameters of a function together with its calls.

use crate::check::*;
use crate::shapes::*;

/// `%main` calls `void %f(int %a, float %b)`, whose type is `%Fn`.
fn called() -> Case {
    module(format!(
        "%Fn = OpTypeFunction %void %int %float; %Private_int %int_0
        {INPUTS}; %call = OpFunctionCall %void %f %n %float_1; %late = OpNot %int %n
        %f = OpFunction %void None %Fn
        %a = OpFunctionParameter %int; %b = OpFunctionParameter %float
        %f_entry = OpLabel; %v = OpVariable %Function_int Function
        %x = OpNot %int %a; OpReturn; OpFunctionEnd"
    ))
}

const OLD_TYPE: &str = "- %Fn = OpTypeFunction %void %int %float";
const OLD_CALL: &str = "- %call = OpFunctionCall %void %f %n %float_1";
const OLD_A: &str = "- %a = OpFunctionParameter %int";

fn permute(function: &str, order: &[u32]) -> Step {
    step!(permute_function_parameters {
        function_id: function,
        function_type_fresh_id: "%New",
        permutation: order
    })
}

#[test]
fn parameters_and_arguments_are_permuted_alike() {
    let reordered = format!(
        "{OLD_CALL}; + %call = OpFunctionCall %void %f %float_1 %n; ...
        {OLD_A}; %b = OpFunctionParameter %float; + %a = OpFunctionParameter %int"
    );
    let retyped = "- %f = OpFunction %void None %Fn; + %f = OpFunction %void None";
    let step = || permute("%f", &[1, 0]);
    // A type that nothing else mentions is reused or removed; any other stays.
    called().changes(
        step(),
        &format!("{OLD_TYPE}; ...; + %Fn = OpTypeFunction %void %float %int; ...; {reordered}"),
    );
    called().and("%fn_void_float_int").changes(
        step(),
        &format!("{OLD_TYPE}; ...; {retyped} %fn_void_float_int; ...; {reordered}"),
    );
    called().and("OpName %Fn \"type\"").changes(
        step(),
        &format!(
            "+ %New = OpTypeFunction %void %float %int; ...; {retyped} %New; ...; {reordered}"
        ),
    );
    called().changes(permute("%f", &[0, 1]), "");
}

#[test]
fn only_a_true_permutation_of_an_inner_function_applies() {
    for order in [&[0][..], &[0, 0], &[1, 2]] {
        called().refuses(permute("%f", order));
    }
    called().refuses(permute("%main", &[]));
    called().replace("%late", "%New").refuses(permute("%f", &[1, 0]));
}

#[test]
fn a_signature_that_debug_information_describes_is_flagged() {
    called()
        .and(DEBUG_INFO)
        .replace(
            "%x = OpNot",
            "%link = OpExtInst %void %debug DebugFunctionDefinition %described %f; %x = OpNot",
        )
        .flags(permute("%f", &[1, 0]), Decoration);
}

fn add(ty: &str, arguments: &str) -> Step {
    step!(add_parameter {
        function_id: "%f",
        parameter_fresh_id: "%extra",
        parameter_type_id: ty,
        call_parameter_ids: pairs(arguments),
        function_type_fresh_id: "%New"
    })
}

#[test]
fn a_new_parameter_comes_last_and_is_irrelevant() {
    called().changes(
        add("%bool", "%call %c, %n %unknown"),
        &format!(
            "{OLD_TYPE}; ...; + %Fn = OpTypeFunction %void %int %float %bool; ...
            {OLD_CALL}; + %call = OpFunctionCall %void %f %n %float_1 %c; ...
            %b = OpFunctionParameter %float; + %extra = OpFunctionParameter %bool"
        ),
    );
    let use_it = step!(replace_irrelevant_id {
        id_use_descriptor: operand("%a", at("%x", "OpNot"), 0),
        replacement_id: "%extra"
    });
    called()
        .irrelevant("%a")
        .after(add("%int", "%call %n"))
        .after(use_it)
        .applies(replace_irrelevant("%extra", at("%x", "OpNot"), 0));
    for arguments in ["", "%call %c", "%call %late", "%call %a"] {
        called().refuses(add("%int", arguments));
    }
    called().flags(add("%int", "%call %undef_int"), UndefinedValue);
}

#[test]
fn a_new_pointer_parameter_takes_variables_that_do_not_matter() {
    let case = called().replace(
        "%call =",
        "%g = OpVariable %Private_int Private %int_1; %copy = OpCopyObject %Private_int %g; %call =",
    );
    case.flags(add("%Private_int", "%call %g"), FalseFact);
    case.irrelevant_pointee("%copy").refuses(add("%Private_int", "%call %copy"));
    let scratch = case.irrelevant_pointee("%g");
    scratch.applies(add("%Private_int", "%call %g"));
    scratch
        .after(add("%Private_int", "%call %g"))
        .applies(store_through("%extra", at("%x", "OpReturn")));
}

#[test]
fn a_new_parameter_has_a_plain_type() {
    let case = module(procedure("%f", "OpReturn"))
        .and(BUFFER)
        .and(TEXTURE)
        .and("%Nested = OpTypeStruct %Private_int");
    for ty in ["%void", "%half", "%Data", "%Image", "%Nested", "%Input_int", "%int_1", "%unknown"] {
        case.refuses(add(ty, ""));
    }
    case.applies(add("%Function_a2v3float", ""));
}

#[test]
fn a_function_has_at_most_255_parameters() {
    let with_count = |count: usize| {
        let parameters: String =
            (0..count).map(|index| format!("%p{index} = OpFunctionParameter %int;")).collect();
        module(format!(
            "%Fn = OpTypeFunction %void{}; %f = OpFunction %void None %Fn; {parameters}
            %f_entry = OpLabel; OpReturn; OpFunctionEnd",
            " %int".repeat(count)
        ))
    };
    with_count(254).applies(add("%int", ""));
    with_count(255).refuses(add("%int", ""));
}

fn to_global(parameter: &str) -> Step {
    step!(replace_parameter_with_global {
        function_type_fresh_id: "%New",
        parameter_id: parameter,
        global_variable_fresh_id: "%global"
    })
}

#[test]
fn a_parameter_is_passed_through_a_global() {
    let patch = format!(
        "{OLD_TYPE}; ...
        + %global = OpVariable %Private_int Private %int_0; + %Fn = OpTypeFunction %void %float; ...
        {OLD_CALL}; + OpStore %global %n; + %call = OpFunctionCall %void %f %float_1; ...
        {OLD_A}; ...; + %a = OpLoad %int %global; %x = OpNot %int %a"
    );
    called().changes(to_global("%a"), &patch);
    let listed = "- OpEntryPoint GLCompute %main \"main\"
        + OpEntryPoint GLCompute %main \"main\" %global";
    called().version(4).changes(to_global("%a"), &format!("{listed}; ...; {patch}"));
    called().refuses(to_global("%n"));
    called().and("%Private_float").refuses(to_global("%b"));
    called().and("%float_0").refuses(to_global("%b"));
    called().irrelevant("%int_0").refuses(to_global("%a"));
}

#[test]
fn the_global_of_an_irrelevant_parameter_does_not_matter() {
    let case = called().after(to_global("%a"));
    case.irrelevant("%a").applies(store_through("%global", end()));
    case.refuses(store_through("%global", end()));
}

#[test]
fn some_parameters_cannot_live_in_private_memory() {
    let taking = |declarations: &str| {
        module(format!(
            "{declarations}; %Private_T; %Fn = OpTypeFunction %void %T
            %f = OpFunction %void None %Fn; %a = OpFunctionParameter %T
            %f_entry = OpLabel; OpReturn; OpFunctionEnd"
        ))
    };
    let array = taking("%T = OpTypeArray %int %uint_1; %zero = OpConstantComposite %T %int_0");
    array.version(5).applies(to_global("%a"));
    array.and("OpDecorate %T ArrayStride 4").version(5).refuses(to_global("%a"));
    taking("%size = OpSpecConstant %uint 1; %T = OpTypeArray %int %size; %int_0")
        .refuses(to_global("%a"));
    taking("OpCapability StorageBuffer16BitAccess; %T = OpTypeFloat 16").refuses(to_global("%a"));
}

#[test]
fn a_pure_function_does_not_take_its_argument_from_memory() {
    called().replace("%void None", "%void Const").flags(to_global("%a"), Purity);
}

#[test]
fn no_call_comes_between_an_argument_and_its_call() {
    let interloper = step!(function_call {
        fresh_id: "%again",
        callee_id: "%g",
        instruction_to_insert_before: at("%call", "OpFunctionCall")
    });
    let case = called()
        .and(&procedure("%g", "%inner = OpFunctionCall %void %f %int_1 %float_1; OpReturn"))
        .livesafe("%g");
    case.applies(interloper.clone());
    case.after(to_global("%a")).flags(interloper, NotLivesafe);
}

fn pack(parameters: &str, composites: &str) -> Step {
    step!(replace_params_with_struct {
        parameter_id: ids(parameters),
        fresh_function_type_id: "%New",
        fresh_parameter_id: "%packed",
        caller_id_to_fresh_composite_id: pairs(composites)
    })
}

#[test]
fn parameters_are_packed_in_the_order_given() {
    let case = called().and("%Pair = OpTypeStruct %float %int; %One = OpTypeStruct %int");
    case.changes(
        pack("%b %a", "%call %both"),
        &format!(
            "{OLD_TYPE}; ...; + %Fn = OpTypeFunction %void %Pair; ...
            {OLD_CALL}; + %both = OpCompositeConstruct %Pair %float_1 %n
            + %call = OpFunctionCall %void %f %both; ...
            {OLD_A}; - %b = OpFunctionParameter %float; + %packed = OpFunctionParameter %Pair; ...
            + %a = OpCompositeExtract %int %packed 1; + %b = OpCompositeExtract %float %packed 0
            %x = OpNot %int %a"
        ),
    );
    case.applies(pack("%a", "%call %both"));
    for parameters in ["", "%a %b", "%a %a", "%b %n"] {
        case.refuses(pack(parameters, "%call %both"));
    }
    for composites in ["", "%call %packed", "%call %both, %n %late"] {
        case.refuses(pack("%a", composites));
    }
}

#[test]
fn packing_into_a_decorated_struct_is_flagged() {
    for decoration in [
        "OpMemberDecorate %One 0 RelaxedPrecision",
        "OpDecorate %One Block; OpMemberDecorate %One 0 Offset 0",
    ] {
        called()
            .and("%One = OpTypeStruct %int")
            .and(decoration)
            .flags(pack("%a", "%call %both"), Decoration);
    }
    module(
        "OpCapability StorageBuffer16BitAccess; %One = OpTypeStruct %half
        %f = OpFunction %void None %fn_void_half; %a = OpFunctionParameter %half
        %f_entry = OpLabel; OpReturn; OpFunctionEnd",
    )
    .refuses(pack("%a", ""));
}

#[test]
fn a_signature_that_other_modules_see_is_kept() {
    importing("").refuses(permute("%imported", &[]));
    let library = called().and("OpCapability Linkage");
    library
        .and("OpDecorate %f LinkageAttributes \"f\" Export")
        .flags(permute("%f", &[1, 0]), Decoration);
}

#[test]
fn parameters_are_not_packed_into_built_ins() {
    called()
        .and("%One = OpTypeStruct %float; OpDecorate %One Block")
        .and("OpMemberDecorate %One 0 BuiltIn PointSize")
        .refuses(pack("%b", "%call %both"));
}

#[test]
fn an_attribute_that_only_parameters_may_have_keeps_one_in_place() {
    let case = module(
        "OpCapability Kernel; OpCapability Shader; %One = OpTypeStruct %uint; %Private_uint %uint_0
        %call = OpFunctionCall %void %f %uint_1
        %f = OpFunction %void None %fn_void_uint; %a = OpFunctionParameter %uint
        %f_entry = OpLabel; OpReturn; OpFunctionEnd",
    );
    for step in [to_global("%a"), pack("%a", "%call %both")] {
        case.applies(step.clone());
        case.and("OpDecorate %a FuncParamAttr Zext").refuses(step);
    }
}
