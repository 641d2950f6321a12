//! Hiding constants behind comparisons and uniforms.

use serde_json::Value;

use crate::check::*;
use crate::fixtures::*;

fn compare(used: Value, left: &str, opcode: &str, right: &str) -> Step {
    step!(replace_boolean_constant_with_constant_binary {
        id_use_descriptor: used,
        lhs_id: left,
        rhs_id: right,
        opcode: opcode,
        fresh_id_for_binary_operation: "%c"
    })
}

fn condition() -> Value {
    operand("%false", at("%entry", "OpBranchConditional"), 0)
}

fn member(index: u32) -> Value {
    fields!(descriptor_set: 0, binding: 1, index: [index])
}

fn holds(index: u32, word: u32) -> Value {
    step!(constant_uniform_fact {
        uniform_buffer_element_descriptor: member(index),
        constant_word: [word]
    })
}

/// The shader reads its uniform block, whose first member is 1.
fn with_uniform(code: &str) -> Case {
    module(UNIFORM)
        .and("%Uniform_int %int_0; %all = OpLoad %block %uniform")
        .and(code)
        .fact(holds(0, 1))
}

fn load_for(used: Value) -> Step {
    step!(replace_constant_with_uniform {
        id_use_descriptor: used,
        uniform_descriptor: member(0),
        fresh_id_for_access_chain: "%chain",
        fresh_id_for_load: "%loaded"
    })
}

fn load_for_one(opcode: &str, index: u32) -> Step {
    load_for(operand("%int_1", at("%entry", opcode), index))
}

const LOAD: &str =
    "+ %chain = OpAccessChain %Uniform_int %uniform %int_0; + %loaded = OpLoad %int %chain";

#[test]
fn a_comparison_goes_before_the_merge_or_at_the_end_of_a_parent() {
    let case = module(branch("")).and("%x = OpPhi %bool %true %entry %true %then");
    case.changes(
        compare(condition(), "%int_1", "OpSLessThan", "%int_n1"),
        "+ %c = OpSLessThan %bool %int_1 %int_n1; OpSelectionMerge %merge None
        - OpBranchConditional %false %then %merge; + OpBranchConditional %c %then %merge",
    );
    case.changes(
        compare(operand("%true", at("%x", "OpPhi"), 2), "%uint_1", "OpULessThanEqual", "%uint_1"),
        "+ %c = OpULessThanEqual %bool %uint_1 %uint_1; OpBranch %merge; %merge = OpLabel
        - %x = OpPhi %bool %true %entry %true %then; + %x = OpPhi %bool %true %entry %c %then",
    );
}

#[test]
fn a_comparison_is_evaluated_at_its_own_width() {
    let case = module(branch(""))
        .and("OpCapability Int16; OpCapability Int64; OpCapability Float16; OpCapability Float64");
    for (small, family, large) in [
        ("%short_n2", "OpS", "%short_1"),
        ("%ushort_1", "OpU", "%ushort_65535"),
        ("%uint_1", "OpU", "%uint_4294967295"),
        ("%long_n1", "OpS", "%long_4294967296"),
        ("%half_n3", "OpFOrd", "%half_n2"),
        ("%float_n1", "OpFUnord", "%float_0"),
        ("%double_2", "OpFOrd", "%double_3"),
    ] {
        let step = |relation| compare(condition(), small, &format!("{family}{relation}"), large);
        case.applies(step("GreaterThanEqual"));
        case.refuses(step("LessThan"));
    }
}

#[test]
fn a_comparison_must_be_certain() {
    let case = module(branch(""))
        .and("%tiny = OpConstant %float 0x1p-140; %infinite = OpConstant %float 0x1p+128")
        .and("%spec = OpSpecConstant %int 2");
    for (left, opcode, right) in [
        ("%int_2", "OpULessThan", "%int_1"),
        ("%int_2", "OpIEqual", "%int_1"),
        ("%int_2", "OpSLessThan", "%uint_1"),
        ("%spec", "OpSLessThan", "%int_1"),
        ("%infinite", "OpFOrdLessThan", "%float_1"),
    ] {
        case.refuses(compare(condition(), left, opcode, right));
    }
    case.flags(compare(condition(), "%tiny", "OpFOrdLessThanEqual", "%float_0"), InexactFloat);
    let step = compare(condition(), "%int_2", "OpSLessThan", "%int_1");
    case.irrelevant("%int_1").flags(step, IrrelevantOperand);
}

#[test]
fn an_initialiser_is_not_computed() {
    let used = operand("%true", at("%p", "OpVariable"), 1);
    module("%p = OpVariable %Function_bool Function %true").refuses(compare(
        used,
        "%int_1",
        "OpSLessThan",
        "%int_2",
    ));
    module("%p = OpVariable %Function_int Function %int_1")
        .and(UNIFORM)
        .and("%Uniform_int %int_0")
        .fact(holds(0, 1))
        .refuses(load_for_one("OpVariable", 1));
}

#[test]
fn a_constant_is_loaded_from_a_uniform() {
    with_uniform("%x = OpSNegate %int %int_1").changes(
        load_for_one("OpSNegate", 0),
        &format!("{LOAD}; - %x = OpSNegate %int %int_1; + %x = OpSNegate %int %loaded"),
    );
    with_uniform("OpSelectionMerge %merge None; OpSwitch %int_1 %merge; %merge = OpLabel").changes(
        load_for_one("OpSwitch", 0),
        &format!(
            "{LOAD}; OpSelectionMerge %merge None; - OpSwitch %int_1 %merge; + OpSwitch %loaded %merge"
        ),
    );
}

#[test]
fn the_first_fact_about_a_uniform_decides() {
    let case = with_uniform("%x = OpIAdd %int %int_2 %uint_1; %y = OpSNegate %int %int_1");
    case.fact(holds(0, 2)).refuses(load_for(operand("%int_2", at("%x", "OpIAdd"), 0)));
    case.refuses(load_for(operand("%uint_1", at("%x", "OpIAdd"), 1)));
    let step = || load_for_one("OpSNegate", 0);
    case.refuses(with(step(), "uniform_descriptor", member(1)));
    case.refuses(with(step(), "fresh_id_for_load", "%chain"));
    case.replace("%Uniform_int ", "").refuses(step());
    case.replace(" %int_0", "").refuses(step());
}

#[test]
fn operands_that_must_be_constants_are_not_loaded() {
    with_uniform("%x = OpAccessChain %Uniform_float %uniform %int_1")
        .refuses(load_for_one("OpAccessChain", 1));
    with_uniform("OpMemoryBarrier %int_1 %uint_72").refuses(load_for_one("OpMemoryBarrier", 0));
    let gather = format!("{TEXTURE}; %x = OpImageGather %v4float %texture %v2float_0 %int_1");
    with_uniform(&gather).refuses(load_for_one("OpImageGather", 2));
    with_uniform(TEXTURE)
        .replace(
            "%UniformConstant_sampled UniformConstant",
            "%UniformConstant_a2sampled UniformConstant",
        )
        .replace("%texture = OpLoad %sampled %binding", "")
        .and("%x = OpAccessChain %UniformConstant_sampled %binding %int_1")
        .flags(load_for_one("OpAccessChain", 1), DeviceLimit);
}

#[test]
fn the_uniform_must_be_in_use_and_read_only() {
    let case = with_uniform("%x = OpSNegate %int %int_1");
    let step = || load_for_one("OpSNegate", 0);
    case.replace("%block Block", "%block BufferBlock").flags(step(), MemoryOrder);
    let unused = case.replace("%all = OpLoad %block %uniform", "");
    unused.flags(step(), StaticUse);
    unused.version(4).refuses(step());
    with_uniform(HELPER)
        .replace("None", "Const")
        .replace("OpReturnValue %parameter", "OpReturnValue %int_1")
        .flags(load_for(operand("%int_1", at("%body", "OpReturnValue"), 0)), Purity);
}

#[test]
fn a_relaxed_uniform_stands_only_for_a_small_constant() {
    let relaxed = |value: u32| {
        module(UNIFORM)
            .and(&format!(
                "OpMemberDecorate %block 0 RelaxedPrecision; %value = OpConstant %int {value}"
            ))
            .and("%Uniform_int %int_0; %all = OpLoad %block %uniform; %x = OpSNegate %int %value")
            .fact(holds(0, value))
    };
    let step = || load_for(operand("%value", at("%entry", "OpSNegate"), 0));
    relaxed(32_767).applies(step());
    relaxed(32_768).flags(step(), Decoration);
}
