//! Access chains.

use super::*;
use crate::fixtures::*;

fn chain(pointer: &str, indices: &str) -> Step {
    step!(access_chain {
        fresh_id: "%chain",
        pointer_id: pointer,
        index_id: ids(indices),
        instruction_to_insert_before: end(),
        fresh_ids_for_clamping: pairs("%fits %clamped")
    })
}

fn record() -> Case {
    module("%record = OpTypeStruct %float %a3int; %bool %int_2 %Function_int").and(
        "%p = OpVariable %Function_record Function %null_record; %i = OpIAdd %int %int_1 %int_7",
    )
}

#[test]
fn indices_are_clamped_unless_they_select_a_struct_member() {
    record().changes(
        chain("%p", "%uint_1 %i"),
        "+ %fits = OpULessThanEqual %bool %i %int_2; + %clamped = OpSelect %int %fits %i %int_2
        + %chain = OpAccessChain %Function_int %p %uint_1 %clamped; OpReturn",
    );
    record().changes(chain("%p", ""), "+ %chain = OpAccessChain %Function_record %p; OpReturn");
}

#[test]
fn a_clamped_chain_is_safe_and_inherits_irrelevance() {
    let case = record().after(chain("%p", "%int_1 %i"));
    case.applies(load("%chain", end()));
    case.refuses(store("%chain", "%i", end()));
    case.irrelevant_pointee("%p").applies(store("%chain", "%i", end()));
}

#[test]
fn indices_must_fit_the_type() {
    let case = record().and(HELPER).and("%spec = OpSpecConstant %int 1; %Function_float");
    for indices in ["%int_2", "%i", "%null_int", "%spec", "%int", "%int_0 %int_0"] {
        case.refuses(chain("%p", indices));
    }
    for index in ["%float_1", "%helper", "%parameter", "%uint_1"] {
        case.refuses(chain("%p", &format!("%int_1 {index}")));
    }
    // There is no pointer type for the array.
    case.refuses(chain("%p", "%int_1"));
    module(SPEC_ARRAY)
        .and("%bool %Function_int; %p = OpVariable %Function_sized Function")
        .refuses(chain("%p", "%int_1"));
}

#[test]
fn clamping_needs_distinct_fresh_ids() {
    for ids in ["", "%a %a", "%a %chain", "%a %i"] {
        record().refuses(with(chain("%p", "%int_1 %i"), "fresh_ids_for_clamping", pairs(ids)));
    }
    let early = with(chain("%p", "%int_1 %i"), "instruction_to_insert_before", at("%i", "OpIAdd"));
    record().refuses(early);
}

#[test]
fn a_clamp_must_keep_clamping() {
    record().irrelevant("%int_2").flags(chain("%p", "%int_1 %i"), IrrelevantOperand);
    record().irrelevant("%i").flags(chain("%p", "%int_1 %i"), IrrelevantOperand);
    record().flags(chain("%p", "%int_1 %undef_int"), UndefinedValue);
    record().after(chain("%p", "%int_1 %undef_int")).flags(load("%chain", end()), OutOfBounds);
}

#[test]
fn push_constants_take_only_an_index_that_all_invocations_share() {
    let case = module(
        "%block = OpTypeStruct %a3int; %p = OpVariable %PushConstant_block PushConstant
        OpDecorate %block Block; OpDecorate %a3int ArrayStride 4; OpMemberDecorate %block 0 Offset 0
        %bool %int_2; %i = OpIAdd %int %int_1 %int_7
        %array = OpAccessChain %PushConstant_a3int %p %int_0; %PushConstant_int",
    );
    case.applies(chain("%p", "%int_0 %int_1"));
    case.flags(chain("%p", "%int_0 %i"), NonUniformIndex);
    case.flags(chain("%array", "%i"), NonUniformIndex);
    let in_branch = with(chain("%array", "%i"), "instruction_to_insert_before", end_of_then());
    case.and(&branch("")).dead("%then").applies(in_branch);
}

#[test]
fn a_chain_may_ask_more_of_the_pipeline() {
    module(UNIFORM).and("%Uniform_int").flags(chain("%uniform", "%int_0"), StaticUse);
    module(UNIFORM)
        .replace("%Uniform_block", "%Uniform_a2block")
        .and("%bool %int_1; %first = OpAccessChain %Uniform_block %uniform %int_0")
        .flags(chain("%uniform", "%int_0"), DeviceLimit);
}

#[test]
fn only_a_chain_known_to_be_in_bounds_promises_so() {
    let toggle = |id, opcode| {
        step!(toggle_access_chain_instruction { instruction_descriptor: at(id, opcode) })
    };
    let promise = || toggle("%element", "OpAccessChain");
    module(UNCHECKED).replace("%array %i", "%array %int_1").changes(
        promise(),
        "- %element = OpAccessChain %Function_int %array %int_1
        + %element = OpInBoundsAccessChain %Function_int %array %int_1",
    );
    module(UNCHECKED).flags(promise(), OutOfBounds);
    module(UNCHECKED).after(promise()).changes(
        toggle("%element", "OpInBoundsAccessChain"),
        "- %element = OpInBoundsAccessChain %Function_int %array %i
        + %element = OpAccessChain %Function_int %array %i",
    );
    module(UNCHECKED).refuses(toggle("%i", "OpIAdd"));
    record().after(chain("%p", "%int_1 %i")).applies(toggle("%chain", "OpAccessChain"));
    module("%array = OpVariable %Function_a2int Function")
        .and(&branch("%element = OpAccessChain %Function_int %array %int_9"))
        .dead("%then")
        .applies(promise());
}
