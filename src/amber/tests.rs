use super::*;
use crate::interpreter::interpret;
use crate::scene::{Inputs, Settings};
use crate::system::module_file;

/// The shader with the first text for `VALUE`, its inputs, and what it gives with each text.
fn run(stage: &str, body: &str, texts: [&str; 2]) -> (Module, Inputs, [Output; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("a.{stage}"));
    let [right, wrong] = texts.map(|text| {
        let extension = "#extension GL_EXT_shader_explicit_arithmetic_types : require";
        let source = format!("#version 460\n{extension}\n{}", body.replace("VALUE", text));
        std::fs::write(&path, source).unwrap();
        Module::from_bytes(&module_file::read(&path).unwrap()).unwrap()
    });
    let settings = Settings { workgroups: [1; 3], size: [2, 1], ..Settings::default() };
    let inputs = Inputs::derive(&right, &Default::default(), &settings).unwrap();
    let outputs = [&right, &wrong].map(|it| interpret(it, &inputs).output().unwrap().clone());
    (right, inputs, outputs)
}

fn try_script(stage: &str, body: &str, texts: [&str; 2]) -> Result<String> {
    let (module, inputs, [output, wrong]) = run(stage, body, texts);
    script(
        &module,
        &inputs.scene,
        Some(Expected { output: &output, tolerance: None }),
        Some(&wrong),
    )
}

#[track_caller]
fn assert_has(stage: &str, body: &str, texts: [&str; 2], parts: &[&str]) {
    let text = try_script(stage, body, texts).unwrap();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

fn storing(members: &str) -> String {
    format!("layout(binding = 0) buffer B {{ {members} }}; void main() {{ v = VALUE; }}")
}

#[test]
fn a_buffer_is_declared_in_a_type_that_shows_the_wrong_value() {
    for (members, texts, ty, expectation) in [
        ("int v;", ["-1", "3"], "int32", "IDX 0 EQ -1\n"),
        ("int k; uint8_t v;", ["uint8_t(1)", "uint8_t(4)"], "uint8", " 0 0 0 1\n"),
        ("float16_t v;", ["1.0hf", "4.0hf"], "int16", "IDX 0 EQ 15360\n"),
        ("float v;", ["0.0", "3.0"], "float", "IDX 0 EQ 0.0\n"),
        ("double v;", ["0.5lf", "0.5000000000001lf"], "double", "IDX 0 LE 0.5\n"),
        // A zero may have either sign, so its bits are bounded on the side of the wrong value.
        ("int k; float v;", ["0.0", "3.0"], "int32", "IDX 4 LE 0\n"),
        ("int k; float v;", ["0.0", "-3.0"], "uint32", "IDX 4 LE 2147483648\n"),
    ] {
        let declaration = format!("BUFFER buffer0 DATA_TYPE {ty} DATA");
        assert_has("comp", &storing(members), texts, &[&declaration, expectation]);
    }
}

#[test]
fn a_bounded_float_may_not_be_nan() {
    let parts = ["IDX 0 GE ", "IDX 0 LE ", "IDX 0 NE nan\n", ": expected from "];
    assert_has("comp", &storing("float v;"), ["v / 3.0", "v"], &parts);
}

#[test]
fn a_colour_is_checked_from_the_start_of_its_texel() {
    let body = "layout(location = 0) out vec4 c; void main() { c = vec4(VALUE, 0.3, 0, 1); }";
    let parts = ["IDX 0 GE 0 76 0 255 0 76 0 255\n", "IDX 0 LE 0 77 0 255 0 77 0 255\n"];
    assert_has("frag", body, ["0.0", "1.0"], &parts);
}

#[test]
fn a_vertex_shader_gets_its_attributes_and_copies_its_outputs_to_a_buffer() {
    let body = "layout(location = 2) in ivec2 given; layout(location = 0) flat out int made;
        void main() { made = given.x * 0 + VALUE; }";
    let parts = [
        "DEVICE_FEATURE vertexPipelineStoresAndAtomics\n",
        "VERTEX_DATA vertices LOCATION 2 OFFSET 0 STRIDE 32 FORMAT R32G32B32A32_SINT\n",
        "BIND BUFFER buffer1 AS storage DESCRIPTOR_SET 0 BINDING 0\n",
        "EXPECT buffer1 IDX 40 EQ 7\n",
    ];
    assert_has("vert", body, ["7", "8"], &parts);
}

#[test]
fn a_script_names_the_features_that_its_shader_needs() {
    let body = "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_EXT_shader_subgroup_extended_types_int64 : require
        #extension GL_EXT_shader_atomic_int64 : require
        layout(binding = 0) buffer B { int64_t a, b; float16_t h; };
        void main() { atomicAdd(a, VALUE); b = subgroupMax(5l); h = 1.0hf; }";
    let parts = [
        "DEVICE_FEATURE shaderInt64\n",
        "DEVICE_FEATURE Storage16BitFeatures.storageBuffer16BitAccess\n",
        "DEVICE_FEATURE ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes\n",
        "DEVICE_FEATURE SubgroupSupportedOperations.arithmetic\n",
        "DEVICE_EXTENSION VK_KHR_shader_atomic_int64\n",
        "# It needs the feature shaderBufferInt64Atomics,",
    ];
    assert_has("comp", body, ["1l", "2l"], &parts);

    let body = "#extension GL_EXT_demote_to_helper_invocation : require
        layout(location = 0) out uvec4 c;
        void main() { if (gl_FragCoord.x > 1.0) demote; c = uvec4(VALUE); }";
    let script = try_script("frag", body, ["0", "3"]).unwrap();
    assert!(script.contains("DEVICE_EXTENSION VK_EXT_shader_demote_to_helper_invocation\n"));
    assert_eq!(command(&script, "a.amber").unwrap(), "amber -d -v 1.3 a.amber");
}

#[test]
fn there_is_no_script_that_would_pass_on_the_faulty_driver() {
    let why = |stage, body: &str, texts| try_script(stage, body, texts).err().unwrap().to_string();
    let body =
        "#extension GL_KHR_shader_subgroup_basic : require\n".to_owned() + &storing("uint v;");
    let reason = why("comp", &body, ["gl_SubgroupSize", "gl_SubgroupSize + 1"]);
    assert_eq!(reason, "a correct device may give the wrong value on its own");

    let body = "layout(binding = 0, r16f) uniform image1D line;
        void main() { imageStore(line, 0, vec4(VALUE)); }";
    let (module, inputs, [output, _]) = run("comp", body, ["0.0"; 2]);
    let mut texels = inputs.scene.images[0].texels.clone();
    // This is the least subnormal half, which Amber reads as zero.
    texels[..2].copy_from_slice(&[1, 0]);
    let expected = Some(Expected { output: &output, tolerance: None });
    let refusal = script(&module, &inputs.scene, expected, Some(&inputs.output(vec![texels])));
    assert_eq!(
        refusal.err().unwrap().to_string(),
        "no EXPECT can tell the wrong value from a right one"
    );
}

#[test]
fn a_crash_gets_a_script_with_every_input_and_every_expected_word() {
    for (name, part) in [
        ("crc_bits", " AS storage DESCRIPTOR_SET 0 BINDING 1\nEND\n\nRUN pipeline 2 1 1\n"),
        ("texture_blur", "FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 8 HEIGHT 8 DATA\n  5 0 0 255 "),
        ("texture_blur", " AS combined_image_sampler SAMPLER nearest DESCRIPTOR_SET 0 BINDING 2\n"),
    ] {
        let module = std::fs::read(format!("fuzz_corpus/{name}.spv")).unwrap();
        let module = Module::from_bytes(&module).unwrap();
        let inputs = Inputs::derive(&module, &Default::default(), &Settings::default()).unwrap();
        let output = interpret(&module, &inputs).output().unwrap().clone();
        let expected = Some(Expected { output: &output, tolerance: None });
        let text = script(&module, &inputs.scene, expected, None).unwrap();
        assert!(text.contains(part), "no {part:?} in {text}");
        if name == "crc_bits" {
            let equalities = text.lines().filter_map(|line| line.split_once(" EQ "));
            let words =
                equalities.flat_map(|(_, it)| it.split(' ').map(|v| v.parse::<u64>().unwrap()));
            assert!(words.eq(output.places().map(|place| output.bits(place))));
        }
    }
}
