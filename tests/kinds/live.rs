//! The steps that add live code. That each law holds is tested beside the laws.

use crate::check::*;
use crate::fixtures::*;

const VALUES: &str = "%x = OpIAdd %int %int_1 %int_2; %y = OpIAdd %int %int_3 %int_4";

/// `x | (x & y)`.
const ABSORPTION: u32 = 22;
/// `((x * x) & 2) == 0`.
const SQUARE: u32 = 2;
/// `(x | y) >= (x & y)`.
const ORDER: u32 = 40;

fn formula(law: u32, x: &str, y: &str, working: &str) -> Step {
    step!(add_formula_synonym {
        law: law,
        value_id: x,
        other_id: y,
        insert_before: end(),
        working_ids: ids(working),
        fresh_id: "%same"
    })
}

fn absorb(x: &str, y: &str) -> Step {
    formula(ABSORPTION, x, y, "%both")
}

#[test]
fn a_formula_gives_a_synonym() {
    let case = module(VALUES);
    case.changes(
        absorb("%x", "%y"),
        "+ %both = OpBitwiseAnd %int %x %y; + %same = OpBitwiseOr %int %x %both; OpReturn",
    );
    case.after(absorb("%x", "%y")).knows_equal("%x", "%same");
    case.after(absorb("%x", "%y")).does_not_know_equal("%x", "%both");
}

#[test]
fn a_boolean_takes_the_laws_of_bits() {
    let case = module(VALUES).and("%b = OpIEqual %bool %x %y");
    case.changes(
        absorb("%b", "%true"),
        "+ %both = OpLogicalAnd %bool %b %true; + %same = OpLogicalOr %bool %b %both; OpReturn",
    );
    case.refuses(formula(1, "%b", "%true", "%sum"));
}

#[test]
fn a_formula_needs_its_constants_and_types_in_every_lane() {
    // `x.ule(0).select(0, x)`.
    let step = || formula(87, "%v", "%ignored", "%test");
    let case = module("%v = OpNot %v2int %v2int_1");
    case.and("%v2bool %v2int_0").changes(
        step(),
        "+ %test = OpULessThanEqual %v2bool %v %v2int_0
        + %same = OpSelect %v2int %test %v2int_0 %v; OpReturn",
    );
    case.and("%v2bool %int_0").refuses(step());
    case.and("%bool %v2int_0").refuses(step());
    case.and("%v2bool %v2int_0").irrelevant("%v2int_0").refuses(step());
}

#[test]
fn a_formula_needs_operations_that_its_type_has() {
    let case = module(VALUES).and("OpCapability Int64; %int_1 %uint_1");
    let (divide, reverse) = (|x| formula(40, x, "%y", ""), |x| formula(30, x, "%y", "%back"));
    case.applies(divide("%uint_7"));
    case.refuses(divide("%x"));
    case.applies(reverse("%x"));
    case.refuses(reverse("%long_7"));
    let least = || formula(122, "%x", "%y", "%most");
    case.and(GLSL).applies(least());
    case.refuses(least());
    module(STORAGE_ONLY)
        .and("%narrow = OpSConvert %short %int_1")
        .refuses(absorb("%narrow", "%narrow"));
}

#[test]
fn a_formula_needs_two_values_of_one_type_and_the_right_ids() {
    let case = module(VALUES).and(HELPER);
    for (x, y) in [("%x", "%uint_1"), ("%float_1", "%float_1"), ("%x", "%helper"), ("%x", "%no")] {
        case.refuses(absorb(x, y));
    }
    for working in ["", "%a %b", "%x", "%same"] {
        case.refuses(formula(ABSORPTION, "%x", "%y", working));
    }
    case.refuses(formula(0, "%x", "%y", "%both"));
    case.refuses(with(absorb("%x", "%y"), "insert_before", at("%y", "OpIAdd")));
    case.irrelevant("%x").refuses(absorb("%x", "%y"));
    let in_branch = with(absorb("%x", "%y"), "insert_before", end_of_then());
    module(VALUES).and(&branch("")).dead("%then").refuses(in_branch);
}

#[test]
fn what_must_cancel_is_one_value_on_every_device() {
    let case = module("%p = OpVariable %Function_int Function").and(VALUES).and(UNIFORM).and(
        "%member = OpAccessChain %Uniform_float %uniform %int_1; %read = OpLoad %float %member
        %third = OpFDiv %float %read %float_3",
    );
    let with_y = |code: &str| case.and(&format!("%z = {code}"));
    let step = || absorb("%x", "%z");
    with_y("OpBitcast %int %read").applies(step());
    with_y("OpBitcast %int %third").flags(step(), OpenValue);
    with_y("OpNot %int %y; OpDecorate %z RelaxedPrecision").flags(step(), OpenValue);
    with_y("OpSelect %int %true %x %y").applies(step());
    case.and("%less = OpFOrdLessThan %bool %third %float_1; %z = OpSelect %int %less %x %y")
        .flags(step(), OpenValue);
    with_y("OpLoad %int %p").flags(step(), UndefinedValue);
    with_y("OpNot %int %y").irrelevant("%z").flags(step(), IrrelevantOperand);
    // A doubt about `x` is in the original too.
    with_y("OpBitcast %int %third").applies(absorb("%z", "%y"));
    case.flags(absorb("%undef_int", "%y"), UndefinedValue);
}

fn guard(law: u32, constant: &str, x: &str) -> Step {
    step!(replace_boolean_constant_with_guard {
        law: law,
        value_id: x,
        other_id: "%y",
        id_use_descriptor: operand(constant, at("%entry", "OpBranchConditional"), 0),
        working_ids: ids("%first %second"),
        fresh_id: "%guard"
    })
}

fn guarded() -> Case {
    module(VALUES).and("%int_0").and(&branch(""))
}

#[test]
fn a_guard_is_a_truth_or_its_opposite() {
    let patch = |constant: &str, comparison: &str| {
        format!(
            "+ %first = OpIMul %int %x %x; + %second = OpBitwiseAnd %int %first %int_2
            + %guard = {comparison} %bool %second %int_0; OpSelectionMerge %merge None
            - OpBranchConditional {constant} %then %merge; + OpBranchConditional %guard %then %merge"
        )
    };
    guarded().changes(guard(SQUARE, "%false", "%x"), &patch("%false", "OpINotEqual"));
    guarded()
        .replace("%false", "%true")
        .changes(guard(SQUARE, "%true", "%x"), &patch("%true", "OpIEqual"));
}

#[test]
fn a_guard_replaces_only_a_constant_and_reads_only_a_scalar_integer() {
    for x in ["%v2int_1", "%float_1", "%false", "%missing"] {
        guarded().refuses(guard(ORDER, "%false", x));
    }
    guarded().refuses(guard(0, "%false", "%x"));
    guarded().replace("%false", "%undef_bool").refuses(guard(ORDER, "%undef_bool", "%x"));
    let initial = operand("%false", at("%p", "OpVariable"), 1);
    module("%p = OpVariable %Function_bool Function %false; %y = OpConstant %int 7").refuses(with(
        guard(ORDER, "%false", "%int_1"),
        "id_use_descriptor",
        initial,
    ));
}

#[test]
fn a_live_guard_must_not_depend_on_its_operands() {
    guarded().flags(guard(ORDER, "%false", "%undef_int"), UndefinedValue);
    guarded().irrelevant("%y").flags(guard(ORDER, "%false", "%x"), IrrelevantOperand);
    guarded().irrelevant("%y").applies(guard(SQUARE, "%false", "%x"));
    guarded().dead("%entry").applies(guard(ORDER, "%false", "%undef_int"));
}

/// Sums the numbers below its parameter, in a variable.
const TRIANGLE: &str = "%f = OpFunction %int None %fn_int_int; %n = OpFunctionParameter %int
    %start = OpLabel; %total = OpVariable %Function_int Function %int_0; OpBranch %loop
    %loop = OpLabel; %i = OpPhi %int %int_0 %start %next %loop
    %old = OpLoad %int %total; %new = OpIAdd %int %old %i; OpStore %total %new
    %next = OpIAdd %int %i %int_1; %more = OpSLessThan %bool %next %n
    OpLoopMerge %done %loop 0; OpBranchConditional %more %loop %done
    %done = OpLabel; OpReturnValue %new; OpFunctionEnd";

fn compute(function: &str, argument: &str, claim: u32, constant: &str) -> Step {
    step!(add_computed_constant {
        instruction: instructions(function),
        argument_id: [argument],
        claimed_result: claim,
        constant_id: constant,
        insert_before: end(),
        correction_id: "%correction",
        call_id: "%call",
        fresh_id: "%same"
    })
}

#[test]
fn a_function_computes_a_synonym_of_a_constant() {
    let function = "%f = OpFunction %int None %fn_int_int; %n = OpFunctionParameter %int
        %start = OpLabel; %square = OpIMul %int %n %n; OpReturnValue %square; OpFunctionEnd";
    for (constant, correction, last) in [
        ("%uint_7", -18, "OpIAdd %uint"),
        ("%true", 25, "OpIEqual %bool"),
        ("%false", 25, "OpINotEqual %bool"),
    ] {
        module("").changes(
            compute(function, "%int_5", 25, constant),
            &format!(
                "+ %correction = OpConstant %int {correction}; ...
                + %call = OpFunctionCall %int %f %int_5; + %same = {last} %call %correction
                OpReturn; {}",
                appended(function)
            ),
        );
    }
    module("").after(compute(TRIANGLE, "%int_5", 10, "%int_7")).knows_equal("%int_7", "%same");
}

#[test]
fn the_claim_is_checked_but_replay_does_not_rest_on_it() {
    let case = module("");
    let changed = |old: &str, new: &str| {
        assert!(TRIANGLE.contains(old));
        compute(&TRIANGLE.replace(old, new), "%int_5", 10, "%int_7")
    };
    case.applies(compute(TRIANGLE, "%int_5", 10, "%int_7"));
    case.flags(compute(TRIANGLE, "%int_5", 11, "%int_7"), FalseFact);
    case.flags(changed("Function %int_0", "Function"), UndefinedValue);
    case.flags(changed("Value %new", "Value %undef_int"), UndefinedValue);
    case.flags(changed("OpStore", "%unused = OpSDiv %int %n %i; OpStore"), UndefinedValue);
    case.flags(changed("%i %int_1", "%i %int_0"), NotLivesafe);
    let rounded = "%tenth = OpFDiv %float %float_1 %float_10; %bits = OpBitcast %int %tenth";
    case.flags(
        changed("OpReturnValue %new", &format!("{rounded}; OpReturnValue %bits")),
        OpenValue,
    );
    for constant in ["%int_1", "%int_5"] {
        case.irrelevant(constant)
            .flags(compute(TRIANGLE, "%int_5", 10, "%int_7"), IrrelevantOperand);
    }
}

#[test]
fn a_computation_reads_only_constants_and_its_own_memory() {
    let case = module(HELPER)
        .and(VALUES)
        .and("%global = OpVariable %Private_int Private; %spec = OpSpecConstant %int 5");
    for code in [
        "%extra = OpLoad %int %global",
        "%extra = OpNot %int %spec",
        "%extra = OpFunctionCall %int %helper %n",
        "OpControlBarrier %uint_2 %uint_2 %uint_264",
    ] {
        let function = TRIANGLE.replace("OpReturnValue", &format!("{code}; OpReturnValue"));
        case.refuses(compute(&function, "%int_5", 10, "%int_7"));
    }
    for argument in ["%x", "%spec", "%uint_5", "%missing"] {
        case.refuses(compute(TRIANGLE, argument, 10, "%int_7"));
    }
    for constant in ["%x", "%spec", "%float_7", "%v2int_7"] {
        case.refuses(compute(TRIANGLE, "%int_5", 10, constant));
    }
    let step = || compute(TRIANGLE, "%int_5", 10, "%int_7");
    case.irrelevant("%int_7").refuses(step());
    case.refuses(with(step(), "call_id", "%next"));
    case.dead("%entry").refuses(step());
}
