//! Other spellings of one operation.

use crate::check::*;
use crate::fixtures::*;

fn invert() -> Step {
    step!(invert_comparison_operator { operator_id: "%x", fresh_id: "%opposite" })
}

fn extend() -> Step {
    step!(replace_add_sub_mul_with_carrying_extended { struct_fresh_id: "%both", result_id: "%x" })
}

#[test]
fn commutative_operands_trade_places() {
    let swap =
        |opcode| step!(swap_commutable_operands { instruction_descriptor: at("%x", opcode) });
    for (opcode, ty, a, b) in [
        ("OpIAdd", "%int", "%int_1", "%uint_2"),
        ("OpDot", "%float", "%v2float_1", "%v2float_2"),
        ("OpFUnordNotEqual", "%bool", "%float_1", "%float_2"),
        ("OpLogicalAnd", "%bool", "%true", "%false"),
    ] {
        let head = format!("%x = {opcode} {ty}");
        module(format!("{head} {a} {b}"))
            .changes(swap(opcode), &format!("- {head} {a} {b}; + {head} {b} {a}"));
    }
    module("%x = OpISub %int %int_1 %int_2").refuses(swap("OpISub"));
    module("%x = OpSLessThan %bool %int_1 %int_2").refuses(swap("OpSLessThan"));
}

#[test]
fn a_comparison_becomes_the_negation_of_its_opposite() {
    let order = [("LessThan", "GreaterThanEqual"), ("GreaterThan", "LessThanEqual")];
    let equality = [("Equal", "NotEqual")];
    let all = [order[0], order[1], equality[0]];
    for (family, other, relations, operands) in [
        ("OpI", "OpI", &equality[..], "%v2bool %v2int_1 %v2int_2"),
        ("OpS", "OpS", &order, "%bool %int_1 %int_2"),
        ("OpU", "OpU", &order, "%bool %uint_1 %uint_2"),
        ("OpFOrd", "OpFUnord", &all, "%bool %float_1 %float_2"),
        ("OpFUnord", "OpFOrd", &all, "%bool %float_1 %float_2"),
    ] {
        let (ty, _) = operands.split_once(' ').unwrap();
        for (from, to) in relations.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
            let original = format!("%x = {family}{from} {operands}");
            let negation = format!("%x = OpLogicalNot {ty} %opposite");
            let patch = format!("- {original}; + %opposite = {other}{to} {operands}; + {negation}");
            module(original).changes(invert(), &patch);
        }
    }
    module("%x = OpLogicalEqual %bool %true %false").refuses(invert());
}

#[test]
fn a_nan_may_flip_an_inverted_comparison() {
    let case =
        module("%a = OpFDiv %float %float_0 %float_0; %x = OpFOrdLessThan %bool %a %float_1");
    case.flags(invert(), InexactFloat);
    let preserving = |width| {
        case.and("OpCapability SignedZeroInfNanPreserve")
            .and(&format!("OpExecutionMode %main SignedZeroInfNanPreserve {width}"))
            .version(4)
    };
    preserving(32).applies(invert());
    preserving(16).flags(invert(), InexactFloat);
    preserving(32).and("OpDecorate %x RelaxedPrecision").flags(invert(), Decoration);
}

#[test]
fn a_coordinate_gains_unused_lanes() {
    let lengthen = |coordinate| {
        step!(add_image_sample_unused_components {
            coordinate_with_unused_components_id: coordinate,
            instruction_descriptor: at("%x", "OpImageSampleImplicitLod")
        })
    };
    let case = fragment_shader("").and(TEXTURE).and(
        "%long_one = OpCompositeConstruct %v3float %v2float_1 %float_9
        %shifted = OpCompositeConstruct %v3float %float_9 %v2float_1
        %array = OpCompositeConstruct %a1v2float %v2float_1
        %nothing = OpTypeStruct; %empty = OpCompositeConstruct %nothing
        %x = OpImageSampleImplicitLod %v4float %texture %v2float_1
        %late = OpCompositeConstruct %v3float %v2float_1 %float_9",
    );
    case.changes(
        lengthen("%long_one"),
        "- %x = OpImageSampleImplicitLod %v4float %texture %v2float_1
        + %x = OpImageSampleImplicitLod %v4float %texture %long_one",
    );
    for coordinate in ["%shifted", "%array", "%empty", "%late", "%v3float_1"] {
        case.refuses(lengthen(coordinate));
    }
}

#[test]
fn a_lane_becomes_an_operand_of_the_same_value() {
    let dynamic = |id, index| {
        step!(make_vector_operation_dynamic { instruction_result_id: id, constant_index_id: index })
    };
    let case = module(
        "%x = OpCompositeExtract %float %v3float_1 2
        %y = OpCompositeInsert %v3float %float_7 %v3float_1 2
        %z = OpCompositeExtract %int %a3int_1 2; %two = OpIAdd %int %int_1 %int_1",
    );
    case.changes(
        dynamic("%x", "%int_2"),
        "- %x = OpCompositeExtract %float %v3float_1 2
        + %x = OpVectorExtractDynamic %float %v3float_1 %int_2",
    );
    case.changes(
        dynamic("%y", "%uint_2"),
        "- %y = OpCompositeInsert %v3float %float_7 %v3float_1 2
        + %y = OpVectorInsertDynamic %v3float %v3float_1 %float_7 %uint_2",
    );
    for (id, index) in [("%z", "%int_2"), ("%x", "%float_2"), ("%x", "%two")] {
        case.refuses(dynamic(id, index));
    }
    case.flags(dynamic("%x", "%int_1"), ChangedOperand);
    case.irrelevant("%int_2").flags(dynamic("%x", "%int_2"), ChangedOperand);
    case.and("%spec = OpSpecConstant %int 2").flags(dynamic("%x", "%spec"), ChangedOperand);
}

#[test]
fn arithmetic_takes_the_low_half_of_an_extended_result() {
    for (opcode, ty, extended) in [
        ("OpIAdd", "%uint", "OpIAddCarry"),
        ("OpISub", "%v2uint", "OpISubBorrow"),
        ("OpIMul", "%uint", "OpUMulExtended"),
        ("OpIMul", "%int", "OpSMulExtended"),
    ] {
        let original = format!("%x = {opcode} {ty} {ty}_1 {ty}_2");
        module(&original).refuses(extend());
        module(format!("%pair = OpTypeStruct {ty} {ty}; OpName %x \"x\"; {original}")).changes(
            extend(),
            &format!(
                "- OpName %x \"x\"; ...; - {original}; + %both = {extended} %pair {ty}_1 {ty}_2
                + %x = OpCompositeExtract {ty} %both 0"
            ),
        );
    }
    let signed = module("%pair = OpTypeStruct %int %int");
    signed.and("%x = OpIAdd %int %int_1 %int_2").refuses(extend());
    signed.and("%x = OpIMul %int %int_1 %uint_2").refuses(extend());
}

#[test]
fn an_extended_result_loses_decorations_or_gains_those_of_its_struct() {
    let case = module("%pair = OpTypeStruct %int %int; %x = OpIMul %int %int_1 %int_2");
    case.and(NON_UNIFORM).and("OpDecorate %x NonUniform").flags(extend(), Decoration);
    case.and("OpMemberDecorate %pair 0 RelaxedPrecision").flags(extend(), Decoration);
    case.and("OpDecorate %pair Block; OpMemberDecorate %pair 0 Offset 0")
        .and("OpMemberDecorate %pair 1 Offset 4")
        .flags(extend(), Decoration);
}
