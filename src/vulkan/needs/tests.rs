use super::*;
use crate::ir::Module;
use crate::scene::{Interface, Settings};
use crate::system::module_file;

/// The features and properties that a shader cannot do without.
fn needed(name: &str, text: &str) -> Vec<String> {
    fn list(need: &Need, names: &mut Vec<String>) {
        match *need {
            Need::Core(feature)
            | Need::Extended(_, feature)
            | Need::PromotedFeature { core: feature, .. } => names.push(feature.vulkan_name()),
            Need::Property(name, _) => names.push(camel_case(name)),
            Need::All(ref needs) => needs.iter().for_each(|need| list(need, names)),
            _ => {}
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let module = Module::from_bytes(&module_file::read(&path).unwrap()).unwrap();
    let interface = Interface::derive(&module, &Settings::default()).unwrap();
    let mut names = Vec::new();
    for demand in of_shader(&Shader::new(&module, &interface).unwrap()) {
        list(&demand.need.expect(&demand.subject), &mut names);
    }
    names.sort();
    names.dedup();
    names
}

fn of_glsl(stage: &str, extensions: &str, body: &str) -> String {
    let line = |name| format!("#extension GL_{name} : require\n");
    let extensions = String::from_iter(extensions.split_whitespace().map(line));
    needed(&format!("a.{stage}"), &format!("#version 460\n{extensions}{body}")).join(" ")
}

#[test]
fn an_atomic_needs_the_feature_for_its_type_and_its_memory() {
    let extensions =
        "EXT_shader_explicit_arithmetic_types EXT_shader_atomic_int64 EXT_shader_atomic_float";
    for (variable, call, features) in [
        ("shared int64_t v", "atomicAdd(v, 1l)", "shaderInt64 shaderSharedInt64Atomics"),
        ("buffer B { int64_t v; }", "atomicAdd(v, 1l)", "shaderBufferInt64Atomics shaderInt64"),
        ("shared float v", "atomicAdd(v, 1.0)", "shaderSharedFloat32AtomicAdd"),
        ("buffer B { float v; }", "atomicExchange(v, 1.0)", "shaderBufferFloat32Atomics"),
        ("buffer B { int v; }", "atomicAdd(v, 1)", ""),
    ] {
        let body = format!("{variable}; void main() {{ {call}; }}");
        assert_eq!(of_glsl("comp", extensions, &body), features);
    }
}

#[test]
fn a_writable_resource_needs_stores_in_its_stage() {
    for (stage, resource, features) in [
        ("frag", "buffer B { int v; }", "fragmentStoresAndAtomics"),
        ("frag", "layout(r32f) uniform image2D i", "fragmentStoresAndAtomics"),
        ("vert", "buffer B { int v; }", "vertexPipelineStoresAndAtomics"),
        ("frag", "readonly buffer B { int v; }", ""),
        ("frag", "uniform B { int v; }", ""),
        ("comp", "buffer B { int v; }", ""),
    ] {
        let body = format!("layout(binding = 0) {resource}; void main() {{}}");
        assert_eq!(of_glsl(stage, "", &body), features, "{resource}");
    }
}

#[test]
fn a_block_needs_the_feature_for_the_strictest_layout_that_it_meets() {
    for (block, features) in [
        ("layout(std140) uniform B { float a; vec3 b; float c[2]; mat3 m; }", ""),
        (
            "layout(std430) buffer B { vec3 a; float b; float c[3]; layout(row_major) mat2x3 m; }",
            "",
        ),
        ("layout(scalar) buffer B { float a; vec3 b; }", ""),
        ("layout(std430) uniform B { float c[2]; }", "uniformBufferStandardLayout"),
        ("layout(std430) uniform B { mat2 m; }", "uniformBufferStandardLayout"),
        ("layout(scalar) buffer B { vec2 a; vec3 b; }", "scalarBlockLayout"),
        ("layout(scalar) buffer B { vec3 a[]; }", "scalarBlockLayout"),
        ("struct S { vec3 v; }; layout(scalar) buffer B { S s; float f; }", "scalarBlockLayout"),
    ] {
        let body = format!("{block}; void main() {{}}");
        assert_eq!(of_glsl("comp", "EXT_scalar_block_layout", &body), features, "{block}");
    }
}

#[test]
fn workgroup_memory_and_clocks_have_features_that_no_capability_declares() {
    let body = "shared int v = {}; void main() { v++; }";
    assert_eq!(
        of_glsl("comp", "EXT_null_initializer", body),
        "shaderZeroInitializeWorkgroupMemory"
    );
    let body = "void main() { clockRealtime2x32EXT(); }";
    assert!(of_glsl("comp", "EXT_shader_realtime_clock", body).contains("shaderDeviceClock"));
}

#[test]
fn execution_modes_need_their_features_and_properties() {
    let of_modes = |modes: &str| {
        let text = format!(
            "; Version: 1.6\nOpCapability Shader\nOpCapability DenormPreserve
            OpCapability DenormFlushToZero\nOpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\"\n{modes}
            %void = OpTypeVoid\n%signature = OpTypeFunction %void\n%uint = OpTypeInt 32 0
            %one = OpConstant %uint 1\n%main = OpFunction %void None %signature
            %start = OpLabel\nOpReturn\nOpFunctionEnd"
        );
        needed("a.spvasm", &text).join(" ")
    };
    assert_eq!(of_modes("OpExecutionModeId %main LocalSizeId %one %one %one"), "maintenance4");
    let modes = "OpExecutionMode %main LocalSize 1 1 1\nOpExecutionMode %main DenormPreserve 16";
    assert_eq!(of_modes(modes), "shaderDenormPreserveFloat16");
    assert_eq!(
        of_modes(&format!("{modes}\nOpExecutionMode %main DenormFlushToZero 64")),
        "denormBehaviorIndependence shaderDenormFlushToZeroFloat64 shaderDenormPreserveFloat16"
    );
}
