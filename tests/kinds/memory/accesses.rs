//! New loads and stores.

use super::*;
use crate::fixtures::*;

fn atomic(step: Step, semantics: &str) -> Step {
    let step = with(with(step, "is_atomic", true), "memory_scope_id", "%uint_4");
    with(step, "memory_semantics_id", semantics)
}

fn mutate(pointer: &str, before: Value) -> Step {
    step!(mutate_pointer { pointer_id: pointer, fresh_id: "%old", insert_before: before })
}

impl Case {
    fn then_dead_block(&self) -> Self {
        self.and(&branch("")).dead("%then")
    }
}

fn dead_store(pointer: &str, value: &str) -> Step {
    store(pointer, value, end_of_then())
}

#[test]
fn a_load_needs_an_available_pointer_and_a_gap() {
    module(LOCAL).changes(load("%p", end()), "+ %new = OpLoad %int %p; OpReturn");
    let case = module(LOCAL)
        .and(&branch("%q = OpCopyObject %Function_int %p"))
        .and("%joined = OpPhi %int %int_1 %entry %int_2 %then");
    case.applies(load("%q", end_of_then()));
    case.refuses(load("%q", end_of_merge()));
    case.refuses(load("%int_1", end_of_merge()));
    for gap in [at("%p", "OpVariable"), at("%p", "OpBranchConditional"), at("%joined", "OpPhi")] {
        case.refuses(load("%p", gap));
    }
    module("OpCapability VariablePointers").refuses(load("%null_Workgroup_int", end()));
}

#[test]
fn a_global_must_be_in_the_interface() {
    let input = "%input = OpVariable %Input_float Input; OpDecorate %input Location 0";
    fragment_shader("").and(input).refuses(load("%input", end()));
    let listed = fragment_shader("%input").and(input);
    listed.flags(load("%input", end()), StaticUse);
    listed.and("%x = OpLoad %float %input").applies(load("%input", end()));
    module(PRIVATE).applies(load("%private", end()));
    module(PRIVATE).version(4).refuses(load("%private", end()));
    module(FRAGMENT).and(SHARED).refuses(load("%shared", end()));
}

#[test]
fn a_first_use_changes_the_pipeline_even_in_a_dead_block() {
    module(UNIFORM).then_dead_block().flags(load("%uniform", end_of_then()), StaticUse);
    fragment_shader("%sample")
        .and("OpCapability SampleRateShading; %sample = OpVariable %Input_int Input")
        .and("OpDecorate %sample BuiltIn SampleId; OpDecorate %sample Flat")
        .then_dead_block()
        .flags(load("%sample", end_of_then()), StaticUse);
    let depth = fragment_shader("%depth")
        .and("%depth = OpVariable %Output_float Output; OpDecorate %depth BuiltIn FragDepth");
    depth.then_dead_block().refuses(dead_store("%depth", "%float_1"));
    depth
        .and("OpExecutionMode %main DepthReplacing; %x = OpLoad %float %depth")
        .then_dead_block()
        .flags(dead_store("%depth", "%float_1"), StaticUse);
}

#[test]
fn every_entry_point_that_reaches_a_load_must_use_the_global() {
    let case = module(UNIFORM)
        .and("OpEntryPoint GLCompute %main \"main\"; OpEntryPoint GLCompute %other \"other\"")
        .and("OpExecutionMode %main LocalSize 1 1 1; OpExecutionMode %other LocalSize 1 1 1")
        .and("%x = OpLoad %block %uniform; %other = OpFunction %void None %fn_void")
        .and("%inside = OpLabel; OpReturn; OpFunctionEnd");
    case.applies(load("%uniform", end()));
    case.flags(load("%uniform", inside()), StaticUse);
}

#[test]
fn live_loads_must_not_race_or_stray() {
    for (fragment, pointer, hazard) in [
        (SHARED.to_owned(), "%shared", DataRace),
        (format!("{BUFFER}; {MEMBER}"), "%member", DataRace),
        (UNCHECKED.to_owned(), "%element", OutOfBounds),
    ] {
        module(&fragment).flags(load(pointer, end()), hazard);
        module(&fragment).then_dead_block().applies(load(pointer, end_of_then()));
    }
    module(UNCHECKED).replace("%array %i", "%array %int_1").applies(load("%element", end()));
    module(UNCHECKED)
        .replace("%array %i", "%array %int_2")
        .flags(load("%element", end()), OutOfBounds);
    module(SHARED)
        .and("OpCapability VariablePointers")
        .and("%maybe = OpSelect %Workgroup_int %true %null_Workgroup_int %shared")
        .flags(load("%maybe", end()), DataRace);
}

#[test]
fn access_qualifiers_hold_at_any_depth() {
    let nested = module(BUFFER)
        .replace(
            "%block = OpTypeStruct %int",
            "%inner = OpTypeStruct %int; %block = OpTypeStruct %inner",
        )
        .and("OpMemberDecorate %inner 0 Offset 0")
        .and(&format!("{MEMBER} %int_0"));
    for target in ["OpDecorate %buffer", "OpMemberDecorate %block 0", "OpMemberDecorate %inner 0"] {
        let qualified = |qualifier| nested.and(&format!("{target} {qualifier}")).then_dead_block();
        qualified("NonReadable").flags(load("%member", end_of_then()), StaticUse);
        qualified("NonWritable").flags(dead_store("%member", "%int_1"), StaticUse);
    }
}

#[test]
fn what_cannot_be_loaded() {
    module(BUFFER)
        .replace("%block = OpTypeStruct", "%a2int = OpTypeRuntimeArray %int; %block = OpTypeStruct")
        .and(MEMBER)
        .refuses(load("%buffer", end()));
    let narrow = module(BUFFER).and(MEMBER).replace("%int %a2int", "%short %a2int");
    let narrow = narrow.replace("Buffer_int", "Buffer_short").and(STORAGE_ONLY).then_dead_block();
    narrow.refuses(load("%buffer", end_of_then()));
    narrow.applies(load("%member", end_of_then()));
    module(PHYSICAL).version(5).refuses(load("%address", end()));
    module(STORAGE_IMAGE)
        .and("%texel = OpImageTexelPointer %Image_int %binding %v2int_0 %uint_0")
        .refuses(load("%texel", end()));
    module("OpCapability RayQueryKHR; OpExtension \"SPV_KHR_ray_query\"")
        .and("%query = OpTypeRayQueryKHR; %p = OpVariable %Function_query Function")
        .version(4)
        .refuses(load("%p", end()));
}

#[test]
fn descriptors_are_not_loaded_anew() {
    module(TEXTURE).flags(load("%binding", end()), OpaqueHandle);
    module(UNIFORM)
        .replace("%Uniform_block", "%Uniform_a2block")
        .and("%first = OpAccessChain %Uniform_block %uniform %int_0")
        .flags(load("%uniform", end()), OpaqueHandle);
}

#[test]
fn pure_functions_do_not_write_and_const_ones_do_not_read() {
    let case = |control| promising(control).and(PRIVATE).irrelevant_pointee("%private");
    case("Const").flags(load("%private", inside()), Purity);
    case("Const").applies(load("%own", inside()));
    case("Pure").applies(load("%private", inside()));
    case("Pure").flags(store("%private", "%int_1", inside()), Purity);
    case("Pure").irrelevant("%int_0").flags(mutate("%private", inside()), Purity);
}

#[test]
fn atomics_are_those_that_vulkan_allows() {
    let case = module(UNIFORM)
        .and("%member = OpAccessChain %Uniform_int %uniform %int_0")
        .and("%real = OpAccessChain %Uniform_float %uniform %int_1")
        .then_dead_block();
    let relaxed = |pointer| atomic(load(pointer, end_of_then()), "%uint_0");
    case.flags(relaxed("%member"), DeviceLimit);
    let case = case.replace("%block Block", "%block BufferBlock");
    case.changes(
        relaxed("%member"),
        "%then = OpLabel; + %new = OpAtomicLoad %int %member %uint_4 %uint_0",
    );
    case.flags(relaxed("%real"), DeviceLimit);
    case.refuses(relaxed("%uniform"));
    case.refuses(with(relaxed("%member"), "memory_scope_id", "%uint_1"));
    case.refuses(with(relaxed("%member"), "memory_semantics_id", "%null_uint"));

    let case = module(LOCAL).and(SHARED).and(BUFFER).and(MEMBER).then_dead_block();
    for (pointer, semantics) in
        [("%p", "%uint_0"), ("%shared", "%uint_256"), ("%member", "%uint_64")]
    {
        case.refuses(atomic(load(pointer, end_of_then()), semantics));
        case.refuses(atomic(dead_store(pointer, "%int_1"), semantics));
    }
}

#[test]
fn a_store_is_dead_or_irrelevant() {
    let case = module(LOCAL).and(HELPER);
    case.refuses(store("%p", "%int_2", end()));
    case.then_dead_block()
        .changes(dead_store("%p", "%int_2"), "%then = OpLabel; + OpStore %p %int_2");
    let case = case.irrelevant_pointee("%p");
    case.changes(store("%p", "%int_2", end()), "+ OpStore %p %int_2; OpReturn");
    for value in ["%uint_2", "%helper", "%parameter"] {
        case.refuses(store("%p", value, end()));
    }
    case.flags(store("%p", "%undef_int", end()), UndefinedValue);
    module(SHARED).irrelevant_pointee("%shared").flags(store("%shared", "%int_1", end()), DataRace);
}

#[test]
fn read_only_memory_takes_no_store_even_in_a_dead_block() {
    let member = "%member = OpAccessChain %Uniform_int %uniform %int_0";
    for (case, pointer, value) in [
        (module(UNIFORM).and(member), "%member", "%int_1"),
        (module(STORAGE_IMAGE), "%binding", "%canvas"),
        (module(PHYSICAL).version(5), "%address", "%int_1"),
        (module(LOCAL).and("OpDecorate %p NonWritable").version(4), "%p", "%int_1"),
    ] {
        case.then_dead_block().refuses(dead_store(pointer, value));
    }
    module("OpCapability RayTracingKHR; OpExtension \"SPV_KHR_ray_tracing\"")
        .and("OpEntryPoint ClosestHitKHR %main \"main\" %hit; %x = OpLoad %int %hit")
        .and("%hit = OpVariable %HitAttributeKHR_int HitAttributeKHR")
        .version(4)
        .then_dead_block()
        .refuses(dead_store("%hit", "%int_1"));
    module("OpCapability RayTracingKHR; OpExtension \"SPV_KHR_ray_tracing\"")
        .and("OpEntryPoint MissKHR %main \"main\" %buffer")
        .and(&format!("{BUFFER}; {MEMBER}").replace("StorageBuffer", "ShaderRecordBufferKHR"))
        .replace("OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0", "")
        .version(4)
        .then_dead_block()
        .refuses(dead_store("%member", "%int_1"));
}

#[test]
fn only_compute_shaders_store_to_buffers_without_a_feature() {
    let case = module(BUFFER).and(MEMBER).then_dead_block();
    case.applies(dead_store("%member", "%int_1"));
    case.and(FRAGMENT).flags(dead_store("%member", "%int_1"), StaticUse);
}

#[test]
fn a_pointee_is_overwritten_and_restored() {
    module(LOCAL).irrelevant("%int_0").changes(
        mutate("%p", end()),
        "+ %old = OpLoad %int %p; + OpStore %p %int_0; + OpStore %p %old; OpReturn",
    );
    module(LOCAL).and("%int_0").refuses(mutate("%p", end()));
    module(LOCAL).irrelevant("%null_int").refuses(mutate("%p", end()));
    let vector = module("%p = OpVariable %Function_v2int Function").irrelevant("%v2int_0");
    vector.applies(mutate("%p", end()));
    // The zero must be made of the irrelevant scalar, once there is one.
    vector.and("%zero = OpConstant %int 0").irrelevant("%zero").refuses(mutate("%p", end()));
    module(SPEC_ARRAY).and("%p = OpVariable %Function_sized Function").refuses(mutate("%p", end()));
}

#[test]
fn only_private_writable_memory_in_bounds_is_mutated() {
    let case = |fragment| module(fragment).irrelevant("%int_0");
    case(BUFFER).and(MEMBER).refuses(mutate("%member", end()));
    case(SHARED).flags(mutate("%shared", end()), DataRace);
    case(SHARED).then_dead_block().applies(mutate("%shared", end_of_then()));
    case(UNCHECKED).flags(mutate("%element", end()), OutOfBounds);
    case(LOCAL).and("OpDecorate %p NonWritable").version(4).flags(mutate("%p", end()), StaticUse);
}
