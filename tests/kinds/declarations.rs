//! New types, constants and undefined values.

use serde_json::{Value, json};

use crate::check::*;
use crate::fixtures::*;
use crate::shapes::kernel;

const RUNTIME: &str = "%runtime = OpTypeRuntimeArray %int";
const SAMPLER: &str = "%sampler = OpTypeSampler";

fn int(width: u32, signed: bool) -> Step {
    step!(add_type_int { fresh_id: "%t", width: width, is_signed: signed })
}

fn float(width: u32) -> Step {
    step!(add_type_float { fresh_id: "%t", width: width })
}

fn vector(component: &str, count: u32) -> Step {
    step!(add_type_vector { fresh_id: "%t", component_type_id: component, component_count: count })
}

fn array(element: &str, size: &str) -> Step {
    step!(add_type_array { fresh_id: "%t", element_type_id: element, size_id: size })
}

fn structure(members: &str) -> Step {
    step!(add_type_struct { fresh_id: "%t", member_type_id: ids(members) })
}

fn scalar(ty: &str, words: &[u32]) -> Step {
    step!(add_constant_scalar { fresh_id: "%c", type_id: ty, word: words })
}

fn composite(ty: &str, constituents: &str) -> Step {
    step!(add_constant_composite { fresh_id: "%c", type_id: ty, constituent_id: ids(constituents) })
}

fn null(ty: &str) -> Step {
    step!(add_constant_null { fresh_id: "%c", type_id: ty })
}

fn undef(ty: &str) -> Step {
    step!(add_global_undef { fresh_id: "%c", type_id: ty })
}

fn spec_op(ty: &str, opcode: &str, operands: &str) -> Step {
    let operand = |word| fields!(operand_type: 1, operand_data: [word]);
    let operands: Value = operands.split(' ').map(operand).collect();
    step!(add_spec_constant_op { fresh_id: "%c", type_id: ty, opcode: opcode, operand: operands })
}

#[test]
fn a_fresh_id_is_undefined_and_within_the_limit() {
    for id in [json!("%main"), json!(0), json!(4_194_303), json!(u32::MAX)] {
        module("").refuses(with(float(32), "fresh_id", id));
    }
    module("").applies(with(float(32), "fresh_id", 5000));
}

#[test]
fn a_declaration_follows_every_global() {
    module("%v = OpVariable %Private_int Private")
        .changes(float(32), "+ %t = OpTypeFloat 32; %main = OpFunction %void None %fn_void");
}

#[test]
fn scalar_types_are_declared_once() {
    let boolean = step!(add_type_boolean { fresh_id: "%t" });
    module("").changes(boolean.clone(), "+ %t = OpTypeBool");
    module("%uint").changes(int(32, true), "+ %t = OpTypeInt 32 1");
    module("%int").changes(int(32, false), "+ %t = OpTypeInt 32 0");
    for (ty, step) in [("%bool", boolean), ("%int", int(32, true)), ("%float", float(32))] {
        module(ty).refuses(step.clone());
        module(format!("OpDecorateString {ty} UserSemantic \"a\"")).version(4).refuses(step);
    }
}

#[test]
fn other_widths_need_their_capability() {
    for (capability, step) in [
        ("Int8", int(8, true)),
        ("Int16", int(16, false)),
        ("Int64Atomics", int(64, true)),
        ("Float16", float(16)),
        ("Float64", float(64)),
    ] {
        module(format!("OpCapability {capability}")).applies(step.clone());
        module(STORAGE_ONLY).refuses(step);
    }
    module("").refuses(int(24, true));
    module("").refuses(float(8));
    module(BFLOAT).and("OpCapability Float16").changes(float(16), "+ %t = OpTypeFloat 16");
}

#[test]
fn vector_types() {
    module("%v2int").changes(vector("%int", 3), "+ %t = OpTypeVector %int 3");
    module("").applies(vector("%bool", 4));
    for (component, count) in [("%int", 2), ("%int", 1), ("%int", 5), ("%v2int", 2), ("%void", 2)] {
        module("%v2int").refuses(vector(component, count));
    }
}

#[test]
fn matrix_types() {
    let matrix = |column, count| {
        step!(add_type_matrix { fresh_id: "%t", column_type_id: column, column_count: count })
    };
    let case = module("%m2v3float");
    case.changes(matrix("%v3float", 4), "+ %t = OpTypeMatrix %v3float 4");
    for count in [1, 2, 5] {
        case.refuses(matrix("%v3float", count));
    }
    case.refuses(matrix("%v3int", 2));
    case.refuses(matrix("%float", 2));
}

#[test]
fn pointer_types() {
    let pointer = |class: Value, base| {
        step!(add_type_pointer { fresh_id: "%t", storage_class: class, base_type_id: base })
    };
    let case = module("%Private_int");
    case.changes(pointer(json!("Private"), "%int"), "+ %t = OpTypePointer Private %int");
    case.applies(pointer(json!("Function"), "%Private_int"));
    case.applies(pointer(json!("StorageBuffer"), "%int"));
    case.version(0).refuses(pointer(json!("StorageBuffer"), "%int"));
    case.refuses(pointer(json!("Private"), "%int_1"));
    for class in [json!(77), json!("CrossWorkgroup"), json!("Generic"), json!("RayPayloadKHR")] {
        case.refuses(pointer(class, "%int"));
    }
    case.refuses(pointer(json!("PhysicalStorageBuffer"), "%int"));
    module(PHYSICAL).version(5).applies(pointer(json!("PhysicalStorageBuffer"), "%float"));
}

#[test]
fn an_array_length_is_a_positive_one_word_constant() {
    let case = module(SPEC_ARRAY).and("OpCapability Int64; %a2int");
    case.changes(array("%int", "%uint_2"), "+ %t = OpTypeArray %int %uint_2");
    case.irrelevant("%int_3").applies(array("%int", "%int_3"));
    for size in
        ["%int_0", "%int_n1", "%uint_2147483648", "%long_2", "%null_int", "%length", "%float_2"]
    {
        case.refuses(array("%int", size));
    }
}

#[test]
fn members_must_be_sized_data() {
    let case = module(BUFFER).and(RUNTIME).and(SAMPLER);
    case.changes(structure("%int %v2float"), "+ %t = OpTypeStruct %int %v2float");
    case.changes(structure(""), "+ %t = OpTypeStruct");
    for member in ["%void", "%fn_void", "%runtime", "%block", "%int_1"] {
        case.refuses(array(member, "%uint_2"));
        case.refuses(structure(member));
    }
    case.applies(array("%sampler", "%uint_2"));
    case.refuses(structure("%sampler"));
    case.refuses(structure("%a2sampler"));
    // Only a block may not hold a block, and a new type is never one.
    case.applies(array("%a2block", "%uint_2"));
    case.applies(structure("%a2block"));
}

#[test]
fn built_in_members_stay_out_of_structs_and_other_storage_classes() {
    let case = module("%vertex = OpTypeStruct %v4float; OpDecorate %vertex Block")
        .and("OpMemberDecorate %vertex 0 BuiltIn Position");
    case.refuses(structure("%vertex"));
    case.refuses(structure("%a3vertex"));
    let pointer = |class| {
        step!(add_type_pointer { fresh_id: "%t", storage_class: class, base_type_id: "%vertex" })
    };
    let case = case.and("%Output_a3vertex");
    case.applies(pointer("Output"));
    case.refuses(pointer("Function"));
    case.refuses(pointer("Private"));
}

#[test]
fn structs_keep_to_the_universal_limits() {
    module("").applies(structure(&"%int ".repeat(16_383)));
    module("").refuses(structure(&"%int ".repeat(16_384)));
    let nest = (1..=255).map(|depth| format!("%s{depth} = OpTypeStruct %s{};", depth - 1));
    let case = module("%s0 = OpTypeInt 32 0").and(&nest.collect::<String>());
    case.applies(structure("%s40"));
    case.refuses(structure("%s255"));
}

#[test]
fn function_types() {
    let function = |result, arguments: &str| {
        step!(add_type_function {
            fresh_id: "%t",
            return_type_id: result,
            argument_type_id: ids(arguments)
        })
    };
    let case = module("%fn_int_float");
    case.changes(function("%void", "%int %float"), "+ %t = OpTypeFunction %void %int %float");
    case.applies(function("%void", &"%int ".repeat(255)));
    case.refuses(function("%void", &"%int ".repeat(256)));
    case.refuses(function("%int", "%float"));
    case.refuses(function("%int", "%void"));
    case.refuses(function("%int", "%fn_void"));
    case.refuses(function("%fn_void", ""));
}

#[test]
fn boolean_constants() {
    let constant = |value| step!(add_constant_boolean { fresh_id: "%c", is_true: value });
    module("%true").changes(constant(true), "+ %c = OpConstantTrue %bool");
    module("%bool").changes(constant(false), "+ %c = OpConstantFalse %bool");
    module("").refuses(constant(true));
}

#[test]
fn scalar_constants_have_the_words_of_their_width() {
    let case = module("OpCapability Int64; OpCapability Int16; OpCapability Float16");
    case.changes(scalar("%float", &[0x4000_0000]), "+ %c = OpConstant %float 2");
    case.changes(scalar("%ulong", &[1, 1]), "+ %c = OpConstant %ulong 4294967297");
    case.changes(scalar("%short", &[u32::MAX]), "+ %c = OpConstant %short -1");
    case.refuses(scalar("%ulong", &[1]));
    case.refuses(scalar("%int", &[1, 0]));
    case.refuses(scalar("%bool", &[]));
    case.refuses(scalar("%v2int", &[1]));
    case.refuses(scalar("%short", &[0xffff]));
    case.refuses(scalar("%ushort", &[u32::MAX]));
    case.refuses(scalar("%half", &[0x3f80_0000]));
}

#[test]
fn composite_constants() {
    let case = module("%pair = OpTypeStruct %int %v2float");
    case.changes(
        composite("%pair", "%int_1 %v2float_2"),
        "+ %c = OpConstantComposite %pair %int_1 %v2float_2",
    );
    case.applies(composite("%m2v2float", "%v2float_1 %null_v2float"));
    case.applies(composite("%a2int", "%int_1 %undef_int"));
    case.refuses(composite("%a2int", "%int_1"));
    case.refuses(composite("%v2int", "%int_1 %uint_1"));
    case.refuses(composite("%int", ""));
    module(UNIFORM).refuses(composite("%block", "%int_1 %float_1"));
}

#[test]
fn constituents_are_fixed_constants() {
    let case = module(HELPER).and("%spec = OpSpecConstant %int 1; %x = OpIAdd %int %int_1 %int_1");
    for constituent in ["%spec", "%x", "%helper", "%parameter", "%missing"] {
        case.refuses(composite("%v2int", &format!("%int_1 {constituent}")));
    }
}

#[test]
fn arrays_that_cannot_be_spelled_out_have_no_composite_constant() {
    module(SPEC_ARRAY).refuses(composite("%sized", "%int_1 %int_1"));
    module("OpCapability Int64; %wide = OpTypeArray %int %long_2").refuses(composite("%wide", ""));
    module("").refuses(composite("%a65533int", &"%int_1 ".repeat(65_533)));
}

#[test]
fn a_constant_is_irrelevant_only_on_request() {
    for (step, holder, other) in [
        (step!(add_constant_boolean { fresh_id: "%c" }), "%a1bool", "%true"),
        (scalar("%int", &[3]), "%a1int", "%int_1"),
        (composite("%v2int", "%int_1 %int_2"), "%a1v2int", "%v2int_1"),
    ] {
        let hold = step!(composite_construct {
            composite_type_id: holder,
            component: ["%c"],
            instruction_to_insert_before: end(),
            fresh_id: "%held"
        });
        let used = operand("%c", at("%held", "OpCompositeConstruct"), 0);
        let replace =
            step!(replace_irrelevant_id { id_use_descriptor: used, replacement_id: other });
        let declared = |step| module("").after(step).after(hold.clone());
        declared(with(step.clone(), "is_irrelevant", true)).applies(replace.clone());
        declared(step).refuses(replace);
    }
}

#[test]
fn null_and_undefined_values_need_a_type_of_plain_data() {
    let case = module(RUNTIME).and(SAMPLER).and(SPEC_ARRAY);
    case.changes(null("%m2v2float"), "+ %c = OpConstantNull %m2v2float");
    case.changes(undef("%a2int"), "+ %c = OpUndef %a2int");
    case.applies(null("%sized"));
    for ty in ["%void", "%fn_void", "%runtime", "%sampler", "%a2sampler", "%Function_int", "%int_1"]
    {
        case.refuses(null(ty));
        case.refuses(undef(ty));
    }
    case.and("%holder = OpTypeStruct %Private_int").refuses(undef("%holder"));
}

#[test]
fn null_pointers_need_variable_pointers() {
    let buffers = module("OpCapability VariablePointersStorageBuffer");
    buffers.changes(null("%StorageBuffer_int"), "+ %c = OpConstantNull %StorageBuffer_int");
    buffers.refuses(null("%Workgroup_int"));
    let all = module("OpCapability VariablePointers");
    all.applies(null("%Workgroup_int"));
    all.applies(null("%StorageBuffer_int"));
    all.refuses(null("%Private_int"));
    all.and(PHYSICAL).version(5).refuses(null("%PhysicalStorageBuffer_int"));
    module("").refuses(null("%StorageBuffer_int"));
}

#[test]
fn storage_only_types_have_no_values() {
    let case = module(STORAGE_ONLY);
    case.refuses(scalar("%short", &[1]));
    case.refuses(null("%a2short"));
    case.refuses(undef("%v2half"));
    case.applies(vector("%short", 2));
}

#[test]
fn specialization_operations_are_type_checked() {
    let case = module(SPEC_ARRAY).and("%x = OpIAdd %uint %uint_1 %uint_1; OpCapability Int64");
    case.changes(
        spec_op("%uint", "OpIAdd", "%length %uint_1"),
        "+ %c = OpSpecConstantOp %uint IAdd %length %uint_1",
    );
    case.changes(
        spec_op("%int", "OpCompositeExtract", "%v2int_1 1"),
        "+ %c = OpSpecConstantOp %int CompositeExtract %v2int_1 1",
    );
    case.refuses(spec_op("%int", "OpCompositeExtract", "%v2int_1 2"));
    for operands in ["%length", "%length %float_1", "%length %x", "%length %missing"] {
        case.refuses(spec_op("%uint", "OpIAdd", operands));
    }
    case.refuses(spec_op("%float", "OpFAdd", "%float_1 %float_1"));
    case.refuses(spec_op("%ulong", "OpUConvert", "%length"));
    case.version(4).applies(spec_op("%ulong", "OpUConvert", "%length"));
}

#[test]
fn specialization_may_make_a_divisor_zero() {
    let case = module(SPEC_ARRAY);
    case.applies(spec_op("%uint", "OpUDiv", "%length %uint_2"));
    case.flags(spec_op("%uint", "OpUDiv", "%uint_2 %length"), Speculation);
    case.flags(spec_op("%uint", "OpUMod", "%length %uint_0"), Speculation);
}

#[test]
fn a_kernel_has_no_signed_integers_and_no_matrices() {
    let case = kernel("%v2float");
    case.refuses(int(32, true));
    case.applies(int(32, false));
    case.refuses(step!(add_type_matrix {
        fresh_id: "%t",
        column_type_id: "%v2float",
        column_count: 2
    }));
}

#[test]
fn an_untyped_pointer_has_no_undefined_value() {
    module(UNTYPED).refuses(undef("%Untyped"));
}

#[test]
fn a_pointer_does_not_smuggle_a_handle_or_a_built_in_into_a_struct() {
    module(TEXTURE).refuses(structure("%int %UniformConstant_sampled"));
    module(TEXTURE).refuses(array("%UniformConstant_sampled", "%uint_2"));
    let vertex = module(
        "OpEntryPoint Vertex %main \"main\" %out; %Vertex = OpTypeStruct %v4float; OpDecorate %Vertex Block
        OpMemberDecorate %Vertex 0 BuiltIn Position; %out = OpVariable %Output_Vertex Output",
    );
    vertex.refuses(structure("%Output_Vertex"));
    vertex.applies(structure("%Output_int"));
}
