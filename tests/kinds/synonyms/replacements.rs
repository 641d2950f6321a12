//! Giving an operand a synonym, or anything at all if it is irrelevant.

use serde_json::Value;

use super::VALUES;
use crate::check::*;
use crate::fixtures::*;
use crate::shapes::{RAY_GENERATION, TRACE};

const SUBGROUPS: &str = "OpCapability GroupNonUniformBallot; OpCapability GroupNonUniformClustered
    OpCapability GroupNonUniformQuad";

fn use_anything(used: Value, replacement: &str) -> Step {
    step!(replace_irrelevant_id { id_use_descriptor: used, replacement_id: replacement })
}

/// A module that ends in `instruction`, and that instruction's operand `index`.
fn ending_in(setup: &str, instruction: &str, index: u32) -> (Case, String, Value) {
    let mut words = instruction.split(' ').skip_while(|word| !word.starts_with("Op"));
    let opcode = words.next().unwrap();
    let id = words.nth(index as usize + usize::from(instruction.contains(" = "))).unwrap();
    let ty = id.split('_').next().unwrap();
    let case = module(format!("{setup}; %same = OpCopyObject {ty} {id}; {instruction}"));
    (case, id.to_owned(), operand(id, at("%same", opcode), index))
}

#[test]
fn an_operand_becomes_an_available_synonym() {
    let case = module(VALUES).and("%x = OpIMul %int %a %a; %late = OpCopyObject %int %a");
    let second = || operand("%a", at("%x", "OpIMul"), 1);
    case.refuses(use_synonym(second(), "%b"));
    case.refuses(use_synonym(second(), "%a"));
    let case = case.synonyms("%a", "%b").synonyms("%a", "%late");
    case.changes(use_synonym(second(), "%b"), "- %x = OpIMul %int %a %a; + %x = OpIMul %int %a %b");
    case.changes(use_synonym(second(), "%a"), "");
    case.refuses(use_synonym(second(), "%late"));
    case.refuses(use_synonym(operand("%b", at("%x", "OpIMul"), 1), "%a"));
}

#[test]
fn a_phi_reads_at_the_end_of_its_parent() {
    let case = module(VALUES)
        .and(&branch("%c = OpCopyObject %int %a"))
        .and("%x = OpPhi %int %a %entry %a %then")
        .synonyms("%a", "%c");
    case.applies(use_synonym(operand("%a", at("%x", "OpPhi"), 2), "%c"));
    case.refuses(use_synonym(operand("%a", at("%x", "OpPhi"), 0), "%c"));
}

#[test]
fn a_literal_is_not_a_use() {
    // The first id of every module is `%main`, and the second `%x`.
    module(
        "OpName %x \"x\"; %x = OpCopyObject %int %int_1; %y = OpCompositeExtract %int %v3int_1 2",
    )
    .synonyms("%x", "%int_1")
    .refuses(use_synonym(operand("%x", at("%y", "OpCompositeExtract"), 1), "%int_1"));
}

#[test]
fn only_sign_blind_operands_take_the_other_signedness() {
    let step = |opcode| use_synonym(operand("%uint_1", at("%x", opcode), 1), "%int_1");
    let case = |instruction: &str| module(instruction).synonyms("%uint_1", "%int_1");
    case("%x = OpULessThan %bool %uint_2 %uint_1").applies(step("OpULessThan"));
    case("%x = OpUDiv %uint %uint_2 %uint_1").refuses(step("OpUDiv"));
    let chain =
        "%p = OpVariable %Function_a2int Function; %x = OpAccessChain %Function_int %p %uint_1";
    case(chain).applies(step("OpAccessChain"));
    case(chain).replace("OpAccess", "OpInBoundsAccess").refuses(step("OpInBoundsAccessChain"));
}

#[test]
fn operands_that_must_be_constants_stay_so() {
    let shared = "%p = OpVariable %Workgroup_int Workgroup";
    let query = "OpCapability RayQueryKHR; OpExtension \"SPV_KHR_ray_query\"
        %query = OpTypeRayQueryKHR; %q = OpVariable %Function_query Function";
    let sample = "%x = OpImageSampleExplicitLod %v4float %texture %v2float_0";
    for (setup, instruction, index) in [
        (BUFFER, "%x = OpAccessChain %StorageBuffer_int %buffer %int_0", 1),
        ("", "OpControlBarrier %uint_2 %uint_2 %uint_264", 0),
        ("", "OpMemoryBarrier %uint_2 %uint_264", 1),
        (shared, "%x = OpAtomicIAdd %int %p %uint_2 %uint_0 %int_1", 2),
        (TEXTURE, &format!("{sample} Lod|ConstOffset %float_0 %v2int_1"), 4),
        (TEXTURE, &format!("{sample} Grad|ConstOffset %v2float_0 %v2float_0 %v2int_1"), 5),
        (TEXTURE, "%x = OpImageGather %v4float %texture %v2float_0 %int_1", 2),
        (STORAGE_IMAGE, "%x = OpImageTexelPointer %Image_int %binding %v2int_0 %uint_0", 2),
        (SUBGROUPS, "%x = OpGroupNonUniformElect %bool %uint_3", 0),
        (SUBGROUPS, "%x = OpGroupNonUniformIAdd %int %uint_3 ClusteredReduce %int_1 %uint_4", 3),
        (SUBGROUPS, "%x = OpGroupNonUniformQuadSwap %int %uint_3 %int_1 %uint_1", 2),
        (SUBGROUPS, "%x = OpGroupNonUniformBroadcast %int %uint_3 %int_1 %uint_1", 2),
        (query, "%x = OpRayQueryGetIntersectionTKHR %float %q %uint_1", 1),
    ] {
        let (case, id, used) = ending_in(setup, instruction, index);
        case.synonyms(&id, "%same").refuses(use_synonym(used.clone(), "%same"));
        case.irrelevant(&id).refuses(use_anything(used, "%same"));
    }
}

#[test]
fn their_neighbours_are_free() {
    let sample = "%x = OpImageSampleExplicitLod %v4float %texture %v2float_0";
    for (setup, instruction, index, version) in [
        (TEXTURE, &*format!("{sample} Lod|ConstOffset %float_0 %v2int_1"), 3, 3),
        (SUBGROUPS, "%x = OpGroupNonUniformIAdd %int %uint_3 ClusteredReduce %int_1 %uint_4", 2, 3),
        (SUBGROUPS, "%x = OpGroupNonUniformBroadcast %int %uint_3 %int_1 %uint_1", 2, 5),
    ] {
        let (case, id, used) = ending_in(setup, instruction, index);
        case.version(version).synonyms(&id, "%same").applies(use_synonym(used, "%same"));
    }
}

#[test]
fn a_null_constant_as_semantics_is_flagged() {
    let (case, id, used) = ending_in("", "OpControlBarrier %uint_2 %uint_2 %uint_0", 2);
    case.synonyms(&id, "%null_uint").flags(use_synonym(used, "%null_uint"), NullOperand);
}

#[test]
fn a_synonym_of_a_partly_set_integer_is_flagged() {
    let inserting_into = |base: &str| {
        module(format!(
            "%unset = OpUndef %int; %half = OpBitFieldInsert %int {base} %int_1 %int_0 %int_2
            %same = OpIAdd %int %half %int_0; %x = OpBitFieldUExtract %int %half %int_0 %int_2"
        ))
        .synonyms("%half", "%same")
    };
    let step = || use_synonym(operand("%half", at("%x", "OpBitFieldUExtract"), 0), "%same");
    inserting_into("%unset").flags(step(), UndefinedValue);
    inserting_into("%int_0").applies(step());
}

#[test]
fn an_initialiser_stays_a_constant() {
    let case = module("%p = OpVariable %Function_int Function %int_0").irrelevant("%int_0");
    let used = || operand("%int_0", at("%p", "OpVariable"), 1);
    case.and("%spec = OpSpecConstant %int 1").applies(use_anything(used(), "%spec"));
    case.refuses(use_anything(used(), "%undef_int"));
}

#[test]
fn some_pointers_must_name_the_variable() {
    let input = "OpCapability InterpolationFunction; %p = OpVariable %Input_float Input
        OpDecorate %p Location 0; %same = OpCopyObject %Input_float %p
        %x = OpExtInst %float %glsl InterpolateAtCentroid %p";
    let call = "%p = OpVariable %Function_int Function; %same = OpCopyObject %Function_int %p
        %x = OpFunctionCall %void %callee %p; %signature = OpTypeFunction %void %Function_int
        %callee = OpFunction %void None %signature; %q = OpFunctionParameter %Function_int
        %body = OpLabel; OpReturn; OpFunctionEnd";
    let callable = "OpCapability RayTracingKHR; OpExtension \"SPV_KHR_ray_tracing\"
        OpEntryPoint RayGenerationKHR %main \"main\" %p
        %p = OpVariable %CallableDataKHR_int CallableDataKHR
        %same = OpCopyObject %CallableDataKHR_int %p; OpExecuteCallableKHR %uint_0 %p";
    for (case, opcode, index) in [
        (fragment_shader("%p").and(GLSL).and(input), "OpExtInst", 2),
        (module(call), "OpFunctionCall", 1),
        (module(callable).version(4), "OpExecuteCallableKHR", 1),
    ] {
        let used = operand("%p", at("%same", opcode), index);
        case.synonyms("%p", "%same").refuses(use_synonym(used, "%same"));
    }
}

#[test]
fn a_descriptor_keeps_its_constant_index() {
    let chain = "%x = OpAccessChain %Uniform_int %uniform %int_1 %int_0";
    let (case, id, used) = ending_in(&UNIFORM.replace("_block", "_a2block"), chain, 1);
    case.synonyms(&id, "%same").flags(use_synonym(used.clone(), "%same"), DeviceLimit);
    case.synonyms(&id, "%uint_1").applies(use_synonym(used, "%uint_1"));
}

#[test]
fn a_synonym_that_has_left_the_module_is_not_used() {
    module(VALUES)
        .and(
            "OpBranch %next; %next = OpLabel; %gone = OpPhi %int %a %entry; %x = OpSNegate %int %a",
        )
        .synonyms("%a", "%gone")
        .after(step!(merge_blocks { block_id: "%next" }))
        .refuses(use_synonym(operand("%a", at("%x", "OpSNegate"), 0), "%gone"));
}

#[test]
fn an_irrelevant_operand_becomes_any_defined_value_of_its_type() {
    let case = module("%p = OpVariable %Function_int Function").and(VALUES).and(HELPER);
    let case = case.and("%unset = OpLoad %int %p; %x = OpSNegate %int %a");
    let step = |id| use_anything(operand("%a", at("%x", "OpSNegate"), 0), id);
    case.refuses(step("%b"));
    let case = case.irrelevant("%a");
    case.changes(step("%b"), "- %x = OpSNegate %int %a; + %x = OpSNegate %int %b");
    for id in ["%uint_1", "%helper", "%parameter", "%x"] {
        case.refuses(step(id));
    }
    case.flags(step("%undef_int"), UndefinedValue);
    case.flags(step("%unset"), UndefinedValue);
}

#[test]
fn everything_in_a_dead_block_is_irrelevant_but_handles_stay() {
    let code = format!(
        "{VALUES}; %x = OpSNegate %int %a; {COMBINED}
        %y = OpImageSampleExplicitLod %v4float %combined %v2float_0 Lod %float_0"
    );
    let case = module(TEXTURE).and(&branch(&code)).dead("%then");
    case.applies(use_anything(operand("%a", at("%x", "OpSNegate"), 0), "%undef_int"));
    let sampled = operand("%combined", at("%y", "OpImageSampleExplicitLod"), 0);
    case.refuses(use_anything(sampled, "%texture"));
}

#[test]
fn an_irrelevant_index_stays() {
    let chain = "%x = OpAccessChain %Function_int %p %int_1";
    let (case, id, used) = ending_in("%p = OpVariable %Function_a2int Function", chain, 1);
    case.irrelevant(&id).refuses(use_anything(used, "%int_9"));
}

#[test]
fn the_element_of_a_pointer_chain_is_not_taken_for_an_index() {
    let setup = format!(
        "{BUFFER}; OpCapability VariablePointersStorageBuffer; OpDecorate %StorageBuffer_inner ArrayStride 8
        %p = OpAccessChain %StorageBuffer_inner %buffer %int_0"
    )
    .replace("%block = OpTypeStruct %int", "%inner = OpTypeStruct %int; OpMemberDecorate %inner 0 Offset 0; %block = OpTypeStruct %inner");
    let chain = "%x = OpPtrAccessChain %StorageBuffer_int %p %uint_0 %int_0";
    let (case, element, used) = ending_in(&setup, chain, 1);
    case.synonyms(&element, "%same").applies(use_synonym(used, "%same"));
    let (case, member, used) = ending_in(&setup, chain, 2);
    case.synonyms(&member, "%same").refuses(use_synonym(used, "%same"));
}

#[test]
fn a_float_atomic_keeps_its_constant_scope() {
    let setup = "OpCapability AtomicFloat32AddEXT; OpExtension \"SPV_EXT_shader_atomic_float_add\"
        %p = OpVariable %Workgroup_float Workgroup";
    let (case, id, used) =
        ending_in(setup, "%x = OpAtomicFAddEXT %float %p %uint_2 %uint_0 %float_1", 1);
    case.synonyms(&id, "%same").refuses(use_synonym(used, "%same"));
}

#[test]
fn a_ray_payload_is_named_directly() {
    module(RAY_GENERATION)
        .and("%same = OpCopyObject %RayPayloadKHR_int %payload")
        .and(TRACE)
        .version(4)
        .synonyms("%payload", "%same")
        .refuses(use_synonym(operand("%payload", at("%same", "OpTraceRayKHR"), 10), "%same"));
}
