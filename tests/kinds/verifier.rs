//! The built-in verifier: an invalid module for each of its rules, and odd modules that are valid.

use crate::check::*;
use crate::shapes::*;

#[track_caller]
fn all_rejected(cases: &[(&str, &str)]) {
    for (fragment, reason) in cases {
        module(*fragment).is_rejected(reason);
    }
}

#[test]
fn the_preamble_is_checked() {
    all_rejected(&[
        (
            "OpMemoryModel Logical GLSL450; OpMemoryModel Logical Simple",
            "exactly one OpMemoryModel",
        ),
        ("OpEntryPoint Vertex %int \"main\"", "has no body"),
        (&procedure("%f", "%x = OpFunctionCall %void %main; OpReturn"), "is called"),
        ("OpName %unknown \"x\"", "%unknown is not defined"),
        ("OpDecorate %unknown RelaxedPrecision", "%unknown is not defined"),
    ]);
    module("OpEntryPoint Vertex %main \"main\" %v %v; %v = OpVariable %Private_int Private")
        .version(4)
        .is_rejected("lists an id twice");
}

#[test]
fn declarations_are_checked() {
    all_rejected(&[
        ("%A = OpTypeStruct %B; %B = OpTypeStruct %int", "%B is not declared before it"),
        ("%A = OpTypeStruct %A", "%A is not declared before it"),
        ("%trailer = OpTypeInt 32 0", "out of place"),
        ("%trailer = OpNot %int %int_1", "out of place"),
    ]);
    for declaration in [
        "OpTypeVector %int 1",
        "OpTypeVector %v2int 2",
        "OpTypeMatrix %v2int 2",
        "OpTypeMatrix %v2float 5",
        "OpTypeArray %int %uint_0",
        "OpTypeArray %int %float_1",
        "OpTypeArray %void %uint_1",
        "OpTypeStruct %int_1",
        "OpTypePointer Private %int_1",
        "OpTypeFunction %int %void",
        "OpConstantTrue %int",
        "OpConstantComposite %v2int %int_1",
        "OpConstantComposite %v2int %int_1 %float_1",
        "OpConstantNull %int_1",
        "OpUndef %void",
        "OpVariable %int Private",
        "OpVariable %Private_int Workgroup",
        "OpVariable %Private_int Private %float_1",
    ] {
        module(format!("%x = {declaration}")).is_rejected("wrong types");
    }
}

#[test]
fn operand_types_are_checked() {
    let variables = module(
        "%v = OpVariable %Private_int Private; %w = OpVariable %Private_v2float Private
        %Pair = OpTypeStruct %int %int; %glsl = OpExtInstImport \"GLSL.std.450\"",
    );
    for instruction in [
        "%x = OpCopyObject %int %uint_1",
        "%x = OpCopyObject %void %main",
        "%x = OpCompositeExtract %int %v2int_1 2",
        "%x = OpCompositeExtract %float %v2int_1 0",
        "%x = OpCompositeInsert %v2int %float_1 %v2int_1 0",
        "%x = OpCompositeConstruct %v3int %int_1 %int_1",
        "%x = OpCompositeConstruct %Pair %int_1 %float_1",
        "%x = OpVectorShuffle %v2int %v2int_1 %v2int_1 0 4",
        "%x = OpVectorShuffle %v3int %v2int_1 %v2int_1 0 1",
        "%x = OpVectorExtractDynamic %int %v2int_1 %float_1",
        "%x = OpVectorInsertDynamic %v2int %v2int_1 %float_1 %int_1",
        "%x = OpSelect %int %int_1 %int_1 %int_1",
        "%x = OpSelect %v2int %true %v2int_1 %v2int_1",
        "%x = OpSelect %a2int %true %a2int_1 %a2int_1",
        "%x = OpFAdd %float %float_1 %int_1",
        "%x = OpIAdd %int %int_1 %v2int_1",
        "%x = OpIAddCarry %Pair %uint_1 %uint_1",
        "%x = OpBitFieldSExtract %int %int_1 %int_1 %float_1",
        "%x = OpBitFieldInsert %int %int_1 %uint_1 %int_1 %int_1",
        "%x = OpBitReverse %int %uint_1",
        "%x = OpBitCount %int %v2int_1",
        "%x = OpUDiv %int %int_1 %int_1",
        "%x = OpUMod %uint %uint_1 %int_1",
        "%x = OpIAddCarry %Pair %int_1 %int_1",
        "%x = OpIsNan %bool %int_1",
        "%x = OpBitcast %v2int %float_1",
        "%x = OpConvertFToU %int %float_1",
        "%x = OpConvertSToF %float %float_1",
        "%x = OpSConvert %int %uint_1",
        "%x = OpFConvert %float %float_1",
        "%x = OpQuantizeToF16 %int %int_1",
        "%x = OpExtInst %float %glsl Sin %int_1",
        "%x = OpExtInst %int %glsl SMin %int_1 %float_1",
        "%x = OpExtInst %v2float %glsl Cross %v2float_1 %v2float_1",
        "%x = OpExtInst %float %glsl Distance %v2float_1 %v3float_1",
        "%x = OpExtInst %float %glsl Determinant %null_m2v3float",
        "%x = OpExtInst %float %glsl Ldexp %float_1 %v2int_1",
        "%x = OpExtInst %Pair %glsl ModfStruct %float_1",
        "%x = OpExtInst %Pair %glsl FrexpStruct %float_1",
        "%x = OpExtInst %float %glsl Modf %float_1 %v",
        "%x = OpExtInst %v2float %glsl Frexp %v2float_1 %v",
        "%x = OpExtInst %uint %glsl PackHalf2x16 %v4float_1",
        "%x = OpLogicalNot %bool %int_1",
        "%x = OpAny %bool %true",
        "%x = OpShiftLeftLogical %int %int_1 %v2int_1",
        "%x = OpSLessThan %bool %float_1 %float_1",
        "%x = OpFOrdEqual %bool %v2float_1 %v2float_1",
        "%x = OpConvertSToF %float %v2int_1",
        "%x = OpDot %float %v2float_1 %v3float_1",
        "%x = OpSDot %int %v2float_1 %v2float_1",
        "%x = OpSDot %float %v2int_1 %v2int_1",
        "%x = OpSDot %int %v2int_1 %v3int_1",
        "%x = OpSDot %int %int_1 %int_1",
        "%x = OpSDotAccSat %int %v2int_1 %v2int_1 %float_1",
        "%x = OpTranspose %m2v3float %m2v3float_1",
        "%x = OpMatrixTimesVector %v3float %m2v3float_1 %v3float_1",
        "%x = OpLoad %float %v",
        "OpStore %v %float_1",
        "OpCopyMemory %v %w",
        "%x = OpAccessChain %Private_int %w %int_0",
        "%x = OpAccessChain %Function_float %w %int_0",
        "%x = OpAccessChain %Private_float %w %float_0",
        "%x = OpFunctionCall %int %idle",
        "%x = OpFunctionCall %void %idle %int_1",
        "OpReturnValue %int_1; %lost = OpLabel",
    ] {
        with_idle(&variables).and(instruction).is_rejected("wrong types");
    }
    for (old, new) in [("%c %then %else", "%n %then %else"), ("%then %else", "%then %else 1")] {
        diamond("", "", "").replace(old, new).is_rejected("wrong types");
    }
    diamond("", "", "%p = OpPhi %int %n %then %c %else").is_rejected("wrong types");
    module("%x = OpNot %int_1 %int_1").is_rejected("%int_1 is not a type");
}

#[test]
fn a_logical_copy_joins_twins_only() {
    let copying = |members| {
        module(format!(
            "%Twin = OpTypeArray %int %uint_2; %From = OpTypeStruct %a2int %float
            %To = OpTypeStruct {members}; %x = OpCopyLogical %To %null_From"
        ))
        .version(4)
    };
    copying("%Twin %float").loads();
    for members in ["%Twin %int", "%a3int %float", "%Twin"] {
        copying(members).is_rejected("wrong types");
    }
}

#[test]
fn the_shape_of_a_function_is_checked() {
    let typed =
        |ty: &str| format!("%f = OpFunction %int None {ty}; %b = OpLabel; OpReturn; OpFunctionEnd");
    let local = "%v = OpVariable %Function_int Function";
    all_rejected(&[
        (&typed("%int"), "not a function type"),
        (&typed("%fn_int_int"), "signature differs"),
        (&typed("%fn_int"), "wrong types"),
        ("OpBranch %entry", "branches to its first block"),
        ("OpBranch %int_1", "%int_1 is not a block"),
        (&procedure("%f", "OpBranch %entry"), "branches to its first block"),
        ("OpReturn; OpReturn", "must end at its terminator"),
        ("%next = OpLabel", "must end at its terminator"),
        (&format!("%x = OpNot %int %int_1; {local}"), "out of place"),
        (&format!("OpBranch %next; %next = OpLabel; {local}"), "out of place"),
        (&procedure("%f", "%v = OpVariable %Private_int Private; OpReturn"), "out of place"),
        (&procedure("%f", "%x = OpTypeFloat 32; OpReturn"), "out of place"),
        ("OpSelectionMerge %next None; OpBranch %next; %next = OpLabel", "out of place"),
        (
            "OpBranch %first; %second = OpLabel; OpReturn; %first = OpLabel; OpBranch %second",
            "%second comes before its dominator",
        ),
    ]);
    chain("%x = OpNot %int %n; %p = OpPhi %int %n %entry", "").is_rejected("out of place");
    diamond("", "", "").replace("%then %else", "%then %then").version(6).is_rejected("are equal");
}

#[test]
fn definitions_must_reach_their_uses() {
    let (define, user) = ("%x = OpNot %int %n", "%y = OpNot %int %x");
    let lost =
        format!("OpBranch %last; %lost = OpLabel; {user}; OpReturn; %last = OpLabel; {define}");
    for (case, reason) in [
        (chain(user, ""), "%x is not defined"),
        (chain(&format!("{user}; {define}"), ""), "used before its definition"),
        (diamond(define, "", user), "does not dominate"),
        (diamond(define, "", "%p = OpPhi %int %x %then %x %else"), "does not dominate"),
        (chain("", &lost), "does not dominate"),
        (chain(define, "").and(&procedure("%f", &format!("{user}; OpReturn"))), "another function"),
        (chain(COMBINE, "%y = OpImage %Image %combined").and(TEXTURE), "from another block"),
        (diamond("", "", "%p = OpPhi %int %n %then"), "one value for each predecessor"),
        (diamond("", "", "%p = OpPhi %int %n %then %n %then"), "one value for each predecessor"),
        (diamond("", "", "%p = OpPhi %int %n %then %n %c"), "a parent is not a block"),
    ] {
        case.is_rejected(reason);
    }
}

const IF: &str = "OpSelectionMerge %join None; OpBranchConditional %c %arm %join
    %arm = OpLabel; OpBranch %join; %join = OpLabel";

#[test]
fn control_flow_must_be_structured() {
    let (branching, looping) = (diamond("", "", ""), simple_loop("", "", ""));
    let unheaded = branching.replace("OpSelectionMerge %merge None;", "");
    let in_latch = |code| looping.replace("%latch = OpLabel", &format!("%latch = OpLabel; {code}"));
    let leaving = |target| IF.replace("OpBranch %join", &format!("OpBranch {target}"));
    let illegal = "breaks structured control flow";
    for (case, reason) in [
        (unheaded.clone(), "needs an OpSelectionMerge"),
        (chain(&IF.replace("OpSelectionMerge %join None;", ""), ""), "needs an OpSelectionMerge"),
        (
            unheaded.replace("OpBranchConditional %c %then", "OpSwitch %n %then 1"),
            "needs an OpSelectionMerge",
        ),
        (
            simple_loop(
                "",
                "OpSelectionMerge %end None; OpSwitch %n %end 1 %latch; %end = OpLabel",
                "",
            ),
            "does not dominate its case %latch",
        ),
        (chain("", "OpBranch %first"), illegal),
        (diamond(&leaving("%merge"), "", ""), illegal),
        (diamond(IF, "OpBranch %arm; %lost = OpLabel", ""), "does not dominate %join"),
        (
            chain(&IF.replace("OpSelectionMerge %join", "OpSelectionMerge %first"), ""),
            "does not dominate",
        ),
        (
            simple_loop("", &IF.replace("OpSelectionMerge %join", "OpSelectionMerge %latch"), ""),
            "ends two constructs",
        ),
        (simple_loop("", &leaving("%header"), ""), "exactly one back edge"),
        (
            looping
                .replace("%latch = OpLabel; OpBranch %header", "%latch = OpLabel; OpBranch %exit"),
            "exactly one back edge",
        ),
        (looping.replace("OpLoopMerge %exit %latch", "OpLoopMerge %exit %header"), illegal),
        (in_latch(leaving("%exit")), illegal),
        (in_latch(IF.replace("OpBranch %join", "OpReturn")), "ends a continue construct early"),
        (simple_loop("", "", "OpBranch %latch"), illegal),
    ] {
        case.is_rejected(reason);
    }
}

#[test]
fn odd_but_valid_modules_load() {
    let falling_through = "OpSelectionMerge %done None; OpSwitch %n %done 1 %one 2 %two 3 %two
        %one = OpLabel; OpBranch %two; %two = OpLabel; OpBranch %done; %done = OpLabel";
    let spinning = "%latch = OpLabel; OpLoopMerge %back %latch None
        OpBranchConditional %c %latch %back; %back = OpLabel";
    for case in [
        // Control flow
        simple_loop("", falling_through, ""),
        simple_loop("", falling_through, "").replace("OpBranch %two", "OpBranch %latch"),
        simple_loop("", "OpBranchConditional %c %exit %more; %more = OpLabel", ""),
        simple_loop("", "", "").replace("%latch = OpLabel", spinning),
        diamond("", "", "").replace("%c %then %else", "%c %then %then"),
        // Unreachable code needs no dominance, and its phis may be empty.
        diamond("%x = OpNot %int %n", "", "OpReturn; %lost = OpLabel; %y = OpNot %int %x"),
        module("OpReturn; %lost = OpLabel; %p = OpPhi %int"),
        // Types
        module("%x = OpIAdd %uint %int_1 %uint_1; %y = OpVectorShuffle %v2int %v2int_1 %v3int_1 4 4294967295"),
        module("%x = OpSelect %a2int %true %a2int_1 %a2int_2").version(4),
        module(
            "OpCapability PhysicalStorageBufferAddresses; OpMemoryModel PhysicalStorageBuffer64 GLSL450
            OpDecorate %Node Block; OpMemberDecorate %Node 0 Offset 0
            OpTypeForwardPointer %Link PhysicalStorageBuffer
            %Node = OpTypeStruct %Link; %Link = OpTypePointer PhysicalStorageBuffer %Node",
        )
        .version(5),
        // Functions
        importing(&procedure("%f", "%x = OpFunctionCall %void %f; OpReturn")),
        module(DEBUG_INFO).and(DEBUG_LINE),
    ] {
        case.loads();
    }
}

#[test]
fn an_unreachable_block_may_branch_to_a_continue_target() {
    if !tools_predate("unreachable continues") {
        simple_loop("", "OpReturn; %lost = OpLabel", "").loads();
    }
}
