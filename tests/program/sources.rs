//! Assembly and GLSL in place of a binary module.

use crate::sandbox::{Run, Sandbox, corpus};
use crate::vulkan::Vulkan as _;

/// The module that the program reads from a file, by a run of no steps.
#[track_caller]
fn read_as_module(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    sandbox.run(&format!("{name} -o read.spv --steps 0 --seed 0")).success();
    sandbox.read("read.spv")
}

fn minor_version(module: &[u8]) -> u8 {
    module[5]
}

/// The generator's word is the assembler's own.
fn is_same_module(a: &[u8], b: &[u8]) -> bool {
    a[..8] == b[..8] && a[20..] == b[20..]
}

#[test]
fn assembly_is_read_at_the_version_of_its_header_and_with_its_ids() {
    for stem in ["crc_bits.opt", "crc_bits.vk13"] {
        let sandbox = Sandbox::with_shader(stem);
        sandbox.tool("spirv-dis", ["--raw-id", "in.spv", "-o", "text.spvasm"]).success();
        assert!(is_same_module(&read_as_module(&sandbox, "text.spvasm"), &sandbox.read("in.spv")));
    }
}

#[test]
fn assembly_with_no_header_gets_the_oldest_version_at_which_it_is_valid() {
    let sandbox = Sandbox::with_shader("subgroup_totals");
    sandbox.tool("spirv-dis", ["--no-header", "in.spv", "-o", "a.spvasm"]).success();
    assert_eq!(minor_version(&read_as_module(&sandbox, "a.spvasm")), 3);

    sandbox.add_shader("empty_main", "in");
    let text = sandbox.tool("spirv-dis", ["--no-header", "in.spv"]).success().stdout();
    sandbox.write("b.spvasm", format!("; assemble with: spirv-as --target-env vulkan1.2\n{text}"));
    assert_eq!(minor_version(&read_as_module(&sandbox, "b.spvasm")), 5);
}

#[test]
fn a_variant_is_written_as_text_and_read_back() {
    let sandbox = Sandbox::with_shader("crc_bits");
    for output in ["v.spv", "w.spvasm"] {
        sandbox.run(&format!("in.spv -o {output} --steps 40 --seed 1")).success();
    }
    assert!(sandbox.text("w.spvasm").contains("OpEntryPoint GLCompute"));
    assert!(is_same_module(&read_as_module(&sandbox, "w.spvasm"), &sandbox.read("v.spv")));
    sandbox.run("in.spv -o again.spvasm --replay w.transformations").success();
    sandbox.assert_same("again.spvasm", "w.spvasm");
    sandbox.run("compare in.spv w.spvasm --device interpreter").success();

    // Earlier releases wrote a binary under such a name.
    sandbox.write("binary.spvasm", sandbox.read("v.spv"));
    assert!(read_as_module(&sandbox, "binary.spvasm") == sandbox.read("v.spv"));
}

#[test]
fn glsl_is_compiled_as_glslang_does_for_the_oldest_vulkan_that_takes_it() {
    let sandbox = Sandbox::empty();
    for (name, vulkan) in [("maze_walk.frag", "vulkan1.0"), ("subgroup_totals.comp", "vulkan1.1")] {
        sandbox.write(name, std::fs::read(corpus(name)).unwrap());
        sandbox
            .tool("glslangValidator", ["-V", "--target-env", vulkan, name, "-o", "own.spv"])
            .success();
        assert!(
            is_same_module(&read_as_module(&sandbox, name), &sandbox.read("own.spv")),
            "{name}"
        );
    }
}

#[test]
fn glsl_finds_its_includes_and_reads_as_windows_saves_it() {
    let sandbox = Sandbox::empty();
    let source = "#version 450\n#extension GL_GOOGLE_include_directive : require\n\
        #include \"../common.glsl\"\nvoid main() { colour = vec4(0.5); }\n";
    sandbox.write("tree/common.glsl", "layout(location = 0) out vec4 colour;\n");
    sandbox.write("tree/inner/plain.frag", source);
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    sandbox.write("tree/inner/wide.FRAG.glsl", utf16);
    let plain = read_as_module(&sandbox, "tree/inner/plain.frag");
    assert!(plain == read_as_module(&sandbox, "tree/inner/wide.FRAG.glsl"));
}

#[test]
fn errors_name_the_file_the_line_and_a_missing_tool() {
    let sandbox = Sandbox::empty();
    sandbox.write("a.comp", "#version 450\nvoid main() {\n  missing = 1;\n}\n");
    sandbox.write("b.spvasm", "OpCapability Shader\nOpNonsense\n");
    sandbox.run("run a.comp").fails_with("cannot compile 'a.comp'").says("line 3: 'missing'");
    sandbox.run("facts b.spvasm").fails_with("cannot assemble 'b.spvasm'").says("OpNonsense");
    for (name, tool) in [("a.comp", "no glslang"), ("b.spvasm", "no spirv-as")] {
        Run::of(sandbox.command().env("PATH", "").args(["facts", name])).fails_with(tool);
    }
}

#[test]
fn glsl_with_the_vulkan_memory_model_gets_a_version_that_has_it() {
    let sandbox = Sandbox::empty();
    let source = "#version 450\n#extension GL_KHR_memory_scope_semantics : require\n\
        #pragma use_vulkan_memory_model\nlayout(binding = 0) buffer B { uint n; };\n\
        void main() { atomicAdd(n, 1u, gl_ScopeQueueFamily, 0, 0); }\n";
    sandbox.write("a.comp", source);
    let version = minor_version(&read_as_module(&sandbox, "a.comp"));
    sandbox.assert_valid("read.spv", &format!("spv1.{version}"));
    sandbox.vulkan("run a.comp").success();
}

#[test]
fn an_amber_script_is_not_taken_for_the_shader_in_it() {
    let sandbox = Sandbox::empty();
    sandbox.write("a.amber", "#!amber\nSHADER compute s SPIRV-ASM\nOpCapability Shader\nEND\n");
    sandbox.write("b.amber", "[compute shader]\n#version 450\nvoid main() {}\n");
    for name in ["a.amber", "b.amber"] {
        sandbox
            .run(&format!("run {name}"))
            .fails_with("it is an Amber script; run it with `amber`");
    }
}
