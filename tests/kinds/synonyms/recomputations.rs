//! Computing a value a second time, in another way.

use super::VALUES;
use crate::check::*;
use crate::fixtures::*;

fn fresh(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("%t{index}")).collect()
}

fn bitwise(instruction: &str) -> Case {
    let offsets: String = (0..32).map(|bit| format!("%uint_{bit} ")).collect();
    module(offsets).and(VALUES).and(&format!("%x = {instruction}"))
}

fn by_bits(count: usize) -> Step {
    step!(add_bit_instruction_synonym { instruction_result_id: "%x", fresh_ids: fresh(count) })
}

fn by_lanes(count: usize) -> Step {
    step!(expand_vector_reduction { instruction_result_id: "%x", fresh_ids: fresh(count) })
}

fn by_loop(constant: &str, initial: &str, step: &str, iterations: &str) -> Step {
    step!(add_loop_to_create_int_constant_synonym {
        constant_id: constant,
        initial_val_id: initial,
        step_val_id: step,
        num_iterations_id: iterations,
        block_after_loop_id: "%next",
        syn_id: "%same",
        loop_id: "%loop",
        ctr_id: "%count",
        temp_id: "%rest",
        eventual_syn_id: "%less",
        incremented_ctr_id: "%more",
        cond_id: "%again"
    })
}

fn countdown() -> Step {
    by_loop("%int_4", "%int_10", "%int_2", "%int_3")
}

fn two_blocks() -> Case {
    module("%bool %int_0 %int_1; OpBranch %next; %next = OpLabel")
}

fn wrap(position: u32) -> Step {
    step!(wrap_vector_synonym {
        instruction_id: "%x",
        vector_operand1: "%u",
        vector_operand2: "%w",
        fresh_id: "%wide",
        scalar_position: position
    })
}

fn wrappable(opcode: &str, ty: &str) -> Case {
    module(format!(
        "%u = OpCompositeConstruct %v2{ty} %{ty}_0 %{ty}_5
        %w = OpCompositeConstruct %v2{ty} %{ty}_0 %{ty}_6; %x = {opcode} %{ty} %{ty}_5 %{ty}_6"
    ))
    .synonyms("%u 1", &format!("%{ty}_5"))
    .synonyms("%w 1", &format!("%{ty}_6"))
}

#[test]
fn a_bitwise_operation_is_repeated_bit_by_bit() {
    let mut patch = String::new();
    for bit in 0..32 {
        let [left, right, both] = [0, 1, 2].map(|offset| format!("%t{}", 3 * bit + offset));
        patch += &format!(
            "+ {left} = OpBitFieldUExtract %int %a %uint_{bit} %uint_1
            + {right} = OpBitFieldUExtract %int %b %uint_{bit} %uint_1
            + {both} = OpBitwiseXor %int {left} {right};"
        );
    }
    let mut base = 2;
    for bit in 1..32 {
        let (result, inserted) = (95 + bit, 3 * bit + 2);
        patch += &format!(
            "+ %t{result} = OpBitFieldInsert %int %t{base} %t{inserted} %uint_{bit} %uint_1;"
        );
        base = result;
    }
    let case = bitwise("OpBitwiseXor %int %a %b");
    case.changes(by_bits(127), &(patch + "%x = OpBitwiseXor %int %a %b"));
    case.after(by_bits(127)).knows_equal("%x", "%t126");
    bitwise("OpNot %int %a").after(by_bits(95)).knows_equal("%x", "%t94");
}

#[test]
fn what_is_not_repeated_bit_by_bit() {
    let case = bitwise("OpNot %int %a");
    case.refuses(by_bits(96));
    case.refuses(with(by_bits(95), "fresh_ids", vec!["%t"; 95]));
    case.irrelevant("%uint_9").refuses(by_bits(95));
    bitwise("OpNot %uint %a").refuses(by_bits(95));
    bitwise("OpNot %v2int %v2int_1").refuses(by_bits(95));
    bitwise("OpNot %short %short_1").and("OpCapability Int16").refuses(by_bits(47));
    case.and("OpDecorate %x RelaxedPrecision").flags(by_bits(95), Decoration);
    case.irrelevant("%a").flags(by_bits(95), IrrelevantOperand);
    bitwise("OpNot %int %undef_int").flags(by_bits(95), UndefinedValue);
}

#[test]
fn a_reduction_is_repeated_lane_by_lane() {
    let case = module("%u = OpIEqual %v3bool %v3int_1 %v3int_2; %x = OpAny %bool %u");
    case.changes(
        by_lanes(5),
        "+ %t0 = OpCompositeExtract %bool %u 0; + %t1 = OpCompositeExtract %bool %u 1
        + %t2 = OpCompositeExtract %bool %u 2; + %t3 = OpLogicalOr %bool %t0 %t1
        + %t4 = OpLogicalOr %bool %t2 %t3; %x = OpAny %bool %u",
    );
    module("%x = OpAll %bool %null_v2bool").changes(
        by_lanes(3),
        "+ %t0 = OpCompositeExtract %bool %null_v2bool 0
        + %t1 = OpCompositeExtract %bool %null_v2bool 1
        + %t2 = OpLogicalAnd %bool %t0 %t1; %x = OpAll %bool %null_v2bool",
    );
    case.after(by_lanes(5)).knows_equal("%x", "%t4");
    case.refuses(by_lanes(4));
    case.refuses(with(by_lanes(5), "fresh_ids", vec!["%t"; 5]));
    case.irrelevant("%u").flags(by_lanes(5), IrrelevantOperand);
    module("%x = OpAll %bool %undef_v2bool").flags(by_lanes(3), UndefinedValue);
}

#[test]
fn a_loop_arrives_at_a_constant() {
    let case = two_blocks().and("%old = OpPhi %int %int_1 %entry; %user = OpSNegate %int %int_4");
    let body = "+ %less = OpISub %int %rest %int_2; + %more = OpIAdd %int %count %int_1
        + %again = OpSLessThan %bool %more %int_3";
    let patch = |last: &str, middle: String| {
        format!(
            "- OpBranch %next; + OpBranch %loop; + %loop = OpLabel
            + %count = OpPhi %int %int_0 %entry %more {last}
            + %rest = OpPhi %int %int_10 %entry %less {last}
            {middle}; + OpBranchConditional %again %loop %next
            %next = OpLabel; + %same = OpPhi %int %less {last}
            - %old = OpPhi %int %int_1 %entry; + %old = OpPhi %int %int_1 {last}"
        )
    };
    case.changes(countdown(), &patch("%loop", format!("{body}; + OpLoopMerge %next %loop None")));
    let split = "+ OpLoopMerge %next %latch None; + OpBranch %latch; + %latch = OpLabel";
    case.changes(
        with(countdown(), "additional_block_id", "%latch"),
        &patch("%latch", format!("{split}; {body}")),
    );
    let used = operand("%int_4", at("%user", "OpSNegate"), 0);
    case.after(countdown()).applies(use_synonym(used, "%same"));
}

#[test]
fn the_arithmetic_of_a_loop_must_be_right() {
    let case = two_blocks().and("OpCapability Int16; OpCapability Int64");
    case.applies(by_loop("%v2int_4", "%v2uint_10", "%v2int_2", "%uint_3"));
    case.applies(by_loop("%long_n32", "%null_long", "%long_1", "%int_32"));
    case.applies(by_loop("%ushort_65535", "%ushort_1", "%ushort_1", "%int_2"));
    case.refuses(by_loop("%short_n1", "%short_1", "%short_1", "%int_2"));
    case.refuses(by_loop("%int_5", "%int_10", "%int_2", "%int_3"));
    case.refuses(by_loop("%int_4", "%int_4", "%int_2", "%int_0"));
    case.refuses(by_loop("%int_4", "%int_4", "%int_0", "%int_33"));
    case.refuses(by_loop("%int_4", "%long_10", "%int_2", "%int_3"));
    for id in ["%int_4", "%int_10", "%int_2", "%int_3", "%int_0", "%int_1"] {
        case.irrelevant(id).refuses(countdown());
    }
}

#[test]
fn a_loop_goes_on_the_only_edge_into_an_ordinary_live_block() {
    let before = |block: &str| with(countdown(), "block_after_loop_id", block);
    let case = two_blocks().and(&branch(""));
    case.applies(before("%then"));
    case.dead("%then").refuses(before("%then"));
    case.refuses(before("%entry"));
    case.replace("%then %merge", "%then %then").refuses(before("%merge"));
    case.replace("%then %merge", "%then %then").refuses(before("%then"));
    case.refuses(with(countdown(), "additional_block_id", "%loop"));
    // Nothing reaches this header, but its construct must stay whole.
    two_blocks()
        .and("OpReturn; %lost = OpLabel; OpSelectionMerge %merge None; OpSwitch %int_1 %merge")
        .and("%merge = OpLabel")
        .refuses(before("%merge"));
}

#[test]
fn a_scalar_operation_is_repeated_in_one_lane() {
    let case = wrappable("OpISub", "int");
    case.changes(wrap(1), "+ %wide = OpISub %v2int %u %w; %x = OpISub %int %int_5 %int_6");
    case.after(wrap(1)).knows_equal("%wide 1", "%x");
    case.refuses(wrap(0));
    case.refuses(wrap(2));
    case.refuses(with(wrap(1), "vector_operand2", "%u"));
    case.refuses(with(wrap(1), "vector_operand2", "%int"));
    case.and("OpDecorate %x RelaxedPrecision").refuses(wrap(1));
    wrappable("OpSDiv", "int").refuses(wrap(1));
}

#[test]
fn wrapping_vectors_are_available_and_of_the_right_kind() {
    let case = wrappable("OpIAdd", "int").and("%late = OpCopyObject %v2int %w");
    let second = |id: &str| {
        (case.synonyms(&format!("{id} 1"), "%int_6"), with(wrap(1), "vector_operand2", id))
    };
    let (unsigned, step) = second("%v2uint_6");
    unsigned.applies(step);
    for (case, step) in ["%late", "%v2float_1"].map(second) {
        case.refuses(step);
    }
}

#[test]
fn a_wrapped_float_operation_may_round_differently() {
    let case = wrappable("OpFMul", "float");
    case.applies(wrap(1));
    case.and("%bits = OpBitcast %int %x").flags(wrap(1), InexactFloat);
}
