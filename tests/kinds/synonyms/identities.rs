//! Copies, identity elements, equal constants, equations and phis.

use super::VALUES;
use crate::check::*;
use crate::fixtures::*;

fn identity(id: &str, kind: &str) -> Step {
    with(copy(id, "%same", end()), "synonym_type", kind)
}

fn record(first: &str, second: &str) -> Step {
    step!(record_synonymous_constants { constant1_id: first, constant2_id: second })
}

fn phi(inputs: &str) -> Step {
    step!(add_opphi_synonym { block_id: "%merge", pred_to_id: pairs(inputs), fresh_id: "%joined" })
}

#[test]
fn each_identity_has_its_operation_and_constant() {
    for (id, kind, operation) in [
        ("%int_7", "ADD_ZERO", "OpIAdd %int %int_7 %int_0"),
        ("%float_7", "ADD_ZERO", "OpFAdd %float %float_7 %float_0"),
        ("%v2uint_7", "SUB_ZERO", "OpISub %v2uint %v2uint_7 %v2uint_0"),
        ("%float_7", "SUB_ZERO", "OpFSub %float %float_7 %float_0"),
        ("%long_7", "MUL_ONE", "OpIMul %long %long_7 %long_1"),
        ("%half_7", "MUL_ONE", "OpFMul %half %half_7 %half_1"),
        ("%double_7", "MUL_ONE", "OpFMul %double %double_7 %double_1"),
        ("%a2int_7", "COPY_OBJECT", "OpCopyObject %a2int %a2int_7"),
        ("%true", "LOGICAL_OR", "OpLogicalOr %bool %true %false"),
        ("%false", "LOGICAL_AND", "OpLogicalAnd %bool %false %true"),
        ("%int_7", "BITWISE_OR", "OpBitwiseOr %int %int_7 %int_0"),
        ("%int_7", "BITWISE_XOR", "OpBitwiseXor %int %int_7 %int_0"),
    ] {
        let (_, declarations) = operation.split_once(' ').unwrap();
        let case = module("OpCapability Int64; OpCapability Float16; OpCapability Float64");
        let case = case.and(declarations);
        case.changes(identity(id, kind), &format!("+ %same = {operation}; OpReturn"));
        case.after(identity(id, kind)).knows_equal("%same", id);
    }
}

#[test]
fn an_identity_needs_a_relevant_constant_of_a_suitable_type() {
    let case = module(VALUES);
    case.and("%null_int").refuses(identity("%a", "ADD_ZERO"));
    case.irrelevant("%int_0").refuses(identity("%a", "ADD_ZERO"));
    case.and("%int_0 %false").refuses(identity("%a", "LOGICAL_OR"));
    module("%float_0").refuses(identity("%float_1", "BITWISE_OR"));
    module(BFLOAT)
        .and("%x = OpFConvert %bfloat %float_1; %zero = OpFConvert %bfloat %float_0")
        .refuses(identity("%x", "ADD_ZERO"));
}

#[test]
fn what_has_no_copy() {
    let case = module(VALUES).and(HELPER).and(TEXTURE).and(COMBINED).irrelevant("%a");
    for id in ["%a", "%undef_int", "%null_int", "%helper", "%parameter", "%int", "%combined"] {
        case.refuses(copy(id, "%same", end()));
    }
    case.and("OpDecorate %b RelaxedPrecision").refuses(copy("%b", "%same", end()));
    case.flags(copy("%texture", "%same", end()), OpaqueHandle);
    module(branch("")).dead("%then").refuses(copy("%int_1", "%same", end_of_then()));
}

#[test]
fn a_copy_of_a_pointer_is_a_use_and_keeps_irrelevance() {
    let case = module("%p = OpVariable %Private_int Private");
    let step = copy("%p", "%same", end());
    case.irrelevant_pointee("%p").after(step.clone()).applies(store("%same", "%int_1", end()));
    case.version(4).refuses(step.clone());
    module(FRAGMENT).and("%p = OpVariable %Workgroup_int Workgroup").refuses(step);
}

#[test]
fn float_identities_must_not_show() {
    let case = module("%float_0; %x = OpFDiv %float %float_1 %float_3");
    case.flags(identity("%x", "ADD_ZERO"), InexactFloat);
    for kind in ["SUB_ZERO", "MUL_ONE"] {
        case.applies(identity("%x", kind));
        case.and("%bits = OpBitcast %int %x").flags(identity("%x", kind), InexactFloat);
        case.and(VALUES)
            .after(equation("%cast", "OpBitcast", "%a"))
            .flags(identity("%cast", kind), InexactFloat);
    }
}

#[test]
fn a_float_that_is_only_moved_keeps_its_bits() {
    let case = module("%p = OpVariable %Function_float Function").and(VALUES).and(UNIFORM).and(
        "%float_0; %tiny = OpConstant %float 0x1p-140
        %member = OpAccessChain %Uniform_float %uniform %int_1; %read = OpLoad %float %member
        %cast = OpBitcast %float %a; %sum = OpFAdd %float %read %float_1",
    );
    for moved in [
        "%x = OpCopyObject %float SOURCE",
        "%x = OpFNegate %float SOURCE",
        "%x = OpSelect %float %true %float_1 SOURCE",
        "%v = OpCompositeConstruct %v2float %sum SOURCE; %x = OpCompositeExtract %float %v 1",
        "OpStore %p SOURCE; %x = OpLoad %float %p",
    ] {
        let from = |source| case.and(&moved.replace("SOURCE", source));
        from("%sum").applies(identity("%x", "SUB_ZERO"));
        for source in ["%cast", "%read", "%tiny"] {
            from(source).flags(identity("%x", "SUB_ZERO"), InexactFloat);
        }
    }
    case.flags(identity("%cast", "MUL_ONE"), InexactFloat);
}

#[test]
fn constants_with_the_same_bits_are_synonyms() {
    let case = module("OpCapability Int16; %minus_zero = OpConstant %float -0.0")
        .and("%spec = OpSpecConstant %int 1; %mixed = OpConstantComposite %v2int %int_0 %null_int");
    case.changes(record("%int_1", "%uint_1"), "");
    case.after(record("%null_int", "%int_0")).knows_equal("%int_0", "%null_int");
    case.after(record("%mixed", "%v2int_0")).knows_equal("%mixed", "%v2int_0");
    case.applies(record("%null_v2uint", "%mixed"));
    case.applies(record("%false", "%null_bool"));
    for (first, second) in [
        ("%int_1", "%int_1"),
        ("%int_1", "%int_2"),
        ("%int_0", "%float_0"),
        ("%int_1", "%spec"),
        ("%true", "%null_bool"),
        ("%null_float", "%minus_zero"),
        ("%short_n1", "%ushort_65535"),
        ("%v2int_0", "%v3int_0"),
    ] {
        case.refuses(record(first, second));
    }
    case.irrelevant("%uint_1").refuses(record("%int_1", "%uint_1"));
}

#[test]
fn a_replicated_constant_is_compared_in_every_lane() {
    let case = module("OpCapability ReplicatedCompositesEXT")
        .and("OpExtension \"SPV_EXT_replicated_composites\"")
        .and("%ones = OpConstantCompositeReplicateEXT %v2int %int_1")
        .and("%rising = OpConstantComposite %v2int %int_1 %int_2");
    case.applies(record("%ones", "%v2int_1"));
    case.refuses(record("%ones", "%rising"));
    case.refuses(record("%rising", "%ones"));
}

#[test]
fn an_equation_takes_its_type_from_its_first_operand() {
    for (opcode, ty, operands) in [
        ("OpIAdd", "%uint", "%uint_1 %int_1"),
        ("OpISub", "%v2int", "%v2int_1 %v2int_2"),
        ("OpSNegate", "%uint", "%uint_1"),
        ("OpLogicalNot", "%bool", "%true"),
        ("OpConvertSToF", "%v2float", "%v2uint_1"),
        ("OpConvertUToF", "%float", "%int_1"),
        ("OpBitcast", "%float", "%int_1"),
        ("OpBitcast", "%uint", "%float_1"),
    ] {
        let patch = format!("+ %e = {opcode} {ty} {operands}; OpReturn");
        module(ty).changes(equation("%e", opcode, operands), &patch);
    }
    module("%uint %int").changes(
        equation("%e", "OpBitcast", "%float_1"),
        "+ %e = OpBitcast %int %float_1; OpReturn",
    );
}

#[test]
fn what_makes_no_equation() {
    let case = module(VALUES).and(HELPER).and("OpCapability Int64").irrelevant("%b");
    for operands in ["%a", "%a %b", "%a %long_1", "%a %v2int_1", "%a %undef_int", "%a %helper"] {
        case.refuses(equation("%e", "OpIAdd", operands));
    }
    case.refuses(equation("%e", "OpIMul", "%a %a"));
    case.refuses(equation("%e", "OpBitcast", "%true"));
    case.refuses(equation("%e", "OpConvertSToF", "%a"));
    let before = at("%entry", "OpBranchConditional");
    let misplaced =
        with(equation("%e", "OpSNegate", "%int_1"), "instruction_to_insert_before", before);
    module(branch("")).refuses(misplaced);
}

#[test]
fn an_operand_of_an_equation_must_cancel_exactly() {
    let sum = || equation("%e", "OpIAdd", "%a %x");
    let case = module("%p = OpVariable %Function_int Function").and(VALUES);
    case.and("%x = OpLoad %int %p").flags(sum(), UndefinedValue);
    case.and("OpStore %p %b; %x = OpLoad %int %p").applies(sum());
    case.and("%x = OpIMul %int %b %undef_int").flags(sum(), UndefinedValue);
    case.and("%x = OpShiftLeftLogical %int %a %b").flags(sum(), UndefinedValue);
    case.and("%x = OpShiftLeftLogical %int %a %int_3").applies(sum());
    case.and("%x = OpVectorExtractDynamic %int %v2int_1 %b").flags(sum(), UndefinedValue);
    for remainder in ["OpSMod", "OpSRem"] {
        let of = |operands| case.and(&format!("%x = {remainder} %int {operands}"));
        of("%a %int_7").flags(sum(), UndefinedValue);
        of("%int_7 %int_n2").flags(sum(), UndefinedValue);
        of("%int_7 %int_2").applies(sum());
    }
    case.and("%x = OpSpecConstantOp %int SMod %int_n7 %int_2").flags(sum(), UndefinedValue);
    case.and("%x = OpSpecConstantOp %int IAdd %int_n7 %int_2").applies(sum());
    let subgroups = case.and(
        "OpCapability GroupNonUniformShuffleRelative; OpCapability GroupNonUniformShuffle
        OpCapability GroupNonUniformBallot",
    );
    for lookup in ["ShuffleUp", "ShuffleDown", "ShuffleXor", "Shuffle", "Broadcast"] {
        let x = format!("%x = OpGroupNonUniform{lookup} %int %uint_3 %a %uint_1");
        subgroups.and(&x).flags(sum(), UndefinedValue);
    }
    subgroups.and("%x = OpGroupNonUniformBroadcastFirst %int %uint_3 %a").applies(sum());
    let counted = case.and(BUFFER).and(
        "%count = OpAccessChain %StorageBuffer_int %buffer %int_0
        %x = OpAtomicIAdd %int %count %uint_1 %uint_0 %a",
    );
    counted.applies(sum());
    counted.and(FRAGMENT).flags(sum(), UndefinedValue);
    case.and("%x = OpCopyObject %int %b; OpDecorate %x RelaxedPrecision").flags(sum(), Decoration);
}

#[test]
fn an_integer_never_returns_from_a_float() {
    let case = module(VALUES).and("%float").after(equation("%cast", "OpBitcast", "%a"));
    case.flags(equation("%back", "OpBitcast", "%cast"), InexactFloat);
    case.after(copy("%cast", "%moved", end()))
        .flags(equation("%back", "OpBitcast", "%moved"), InexactFloat);
}

#[test]
fn a_phi_of_synonyms_is_one_too() {
    let case = module(VALUES)
        .and(&branch("%c = OpCopyObject %int %a"))
        .and("%old = OpPhi %int %a %entry %b %then; %user = OpSNegate %int %a")
        .synonyms("%a", "%c");
    let step = phi("%then %c, %entry %a");
    case.changes(step.clone(), "%merge = OpLabel; + %joined = OpPhi %int %c %then %a %entry");
    let used = operand("%a", at("%user", "OpSNegate"), 0);
    case.after(step.clone()).applies(use_synonym(used, "%joined"));
    case.dead("%merge").refuses(step);
    for inputs in [
        "%entry %a",
        "%entry %a, %entry %a",
        "%entry %a, %then %b",
        "%entry %c, %then %c",
        "%entry %a, %then %a, %merge %a",
    ] {
        case.refuses(phi(inputs));
    }
    case.refuses(with(phi(""), "block_id", "%entry"));
    case.synonyms("%int_1", "%uint_1").refuses(phi("%entry %int_1, %then %uint_1"));
}

#[test]
fn what_a_phi_may_not_join() {
    let twice = |id| phi(&format!("%entry {id}, %then {id}"));
    let case = module(VALUES)
        .and(&format!("{TEXTURE}; {HELPER}; {STORAGE_ONLY}; %narrow = OpSConvert %short %a"))
        .and("OpCapability VariablePointers; %matrix = OpVariable %Workgroup_m2v2float Workgroup")
        .and(&branch(""));
    for id in ["%texture", "%helper", "%narrow", "%matrix"] {
        case.refuses(twice(id));
    }
    case.flags(twice("%undef_int"), UndefinedValue);
    case.and("OpDecorate %a RelaxedPrecision").flags(twice("%a"), Decoration);
}
