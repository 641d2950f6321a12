//! What it takes to test a driver: every stage, its process, and Vulkan's rules. The drivers are
//! Debian's lavapipe, and RADV with no GPU; both are in the package mesa-vulkan-drivers.

use std::path::PathBuf;

use crate::fakes::Campaigns as _;
use crate::sandbox::{Sandbox, lavapipe};
use crate::vulkan::{Vulkan as _, WORDS};

/// The flags that choose it.
fn radv() -> String {
    let icd = PathBuf::from(lavapipe().to_str().unwrap().replace("lvp_", "radeon_"));
    format!("--icd {} --driver-env RADV_FORCE_FAMILY=navi21", icd.display())
}

fn with_shaders(stems: &[&str]) -> Sandbox {
    let sandbox = Sandbox::empty();
    stems.iter().for_each(|stem| sandbox.add_shader(stem, &format!("shaders/{stem}")));
    sandbox
}

#[test]
fn compiles_the_graphics_stages_and_names_what_a_device_lacks() {
    for stem in ["jointed", "edge_levels", "terraces", "fins", "maze_walk", "crc_bits"] {
        let run = Sandbox::with_shader(stem).vulkan("run in.spv --compile-only");
        assert_eq!(run.success().stdout(), "compiled\n", "{stem}");
    }
    let rays = Sandbox::with_shader("orbit_rays");
    let run = rays.run(&format!(
        "run in.spv --compile-only {} --driver-env RADV_FORCE_FAMILY=polaris10",
        radv()
    ));
    run.fails_with("needs VK_KHR_ray_tracing_pipeline, which the device lacks");
    rays.run("run in.spv --compile-only --device interpreter").fails_with("has no compiler");
}

#[test]
fn the_partners_keep_a_shaders_code_alive() {
    let sandbox = Sandbox::empty();
    let body = "layout(location = 0) in vec4 given[]; layout(location = 3) out float made[];
        layout(vertices = 3) out;
        void main() { made[gl_InvocationID] = sin(given[gl_InvocationID].y); }";
    sandbox.compile("a.tesc", body);
    let dump = "--driver-env RADV_DEBUG=shaders";
    sandbox.run(&format!("run a.spv --compile-only {} {dump}", radv())).success().says("v_sin_f32");
}

#[test]
fn a_vertex_shader_computes_what_the_interpreter_does() {
    let sandbox = Sandbox::with_shader("jointed");
    let body = |sign: &str| {
        format!(
            "layout(location = 0) in vec3 at;
            layout(location = 1) in mat2 turn;
            layout(location = 5, component = 1) in ivec2 joints;
            layout(location = 0) out Block {{ vec2 turned; flat int ids[2]; }};
            layout(location = 4) flat out dvec3 wide;
            void main() {{
              gl_Position = vec4(at * 1000.0, {sign}1.0);
              turned = turn[1];
              ids = int[](joints.y, -gl_VertexIndex);
              wide = dvec3(at);
              if (gl_VertexIndex == 4) return;
              turned += turn[0];
            }}"
        )
    };
    sandbox.compile("a.vert", &body("-"));
    sandbox.compile("b.vert", &body("+"));
    for module in ["in.spv", "a.spv"] {
        let interpreted = sandbox.results(&format!("{module} --device interpreter"));
        assert_eq!(sandbox.results(module), interpreted, "{module}");
    }
    let report = sandbox.vulkan("compare a.spv b.spv").status(2).stdout();
    assert!(report.contains("6 of ") && report.contains("Position"), "{report}");
}

#[test]
fn a_device_that_executes_nothing_gives_no_digest_and_its_campaign_compiles() {
    let sandbox = with_shaders(&["crc_bits", "fins"]);
    let run = sandbox.run(&format!("run shaders/crc_bits.spv {}", radv()));
    assert_eq!(run.fails_with("the device executes nothing").stdout(), "");
    let campaign =
        format!("campaign shaders -o bugs --count 4 --passes split-blocks -j1 --vulkan {}", radv());
    let summary = sandbox.run(&campaign).success().stdout();
    assert!(summary.contains("2 of 2 originals: only compiled by the driver"), "{summary}");
}

#[test]
fn a_campaign_compiles_what_it_cannot_run_and_says_so() {
    let sandbox = with_shaders(&["crc_bits", "jointed", "fins"]);
    let campaign = |folder: &str, rest: &str| {
        let args =
            format!("campaign shaders -o {folder} --count 3 --passes split-blocks --vulkan {rest}");
        sandbox.vulkan(&args).success().stdout()
    };
    for (folder, rest) in [("alone", ""), ("after", "-- cp {} {out}")] {
        let summary = campaign(folder, rest);
        assert!(summary.contains("1 of 3 originals: only compiled"), "{summary}");
        assert_eq!(sandbox.column(folder, "originals", "only_compiled"), [false, true, false]);
        let oracles = sandbox.column(folder, "originals", "oracle");
        assert_eq!(oracles, ["interpreter", "none", "interpreter"]);
    }
    assert!(campaign("all", "--compile-only").contains("3 of 3 originals: only compiled"));
}

#[test]
fn one_process_serves_many_tests_and_a_crash_costs_no_other_test() {
    // The dynamic linker writes a file for each process.
    let campaign = |sandbox: &Sandbox| {
        sandbox.write("started/.keep", "");
        let log = "--driver-env LD_DEBUG=statistics --driver-env LD_DEBUG_OUTPUT=started/driver";
        let limits = "--count 6 --passes split-blocks -j1";
        sandbox.vulkan(&format!("campaign shaders -o bugs {limits} --vulkan {log}")).success();
        assert_eq!(sandbox.report("bugs")["variants"], 6);
        sandbox.list("started").len() - 1
    };
    assert_eq!(campaign(&with_shaders(&["crc_bits", "checker_rings"])), 1);

    let sandbox = with_shaders(&["checker_rings"]);
    let wild = "#extension GL_EXT_buffer_reference2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(buffer_reference) buffer Cell { uint value; };
        layout(push_constant) uniform Start { Cell cell; };
        void main() { Cell(uint64_t(cell) & 0xff0ul).value = 1; }";
    sandbox.compile("wild.comp", wild);
    sandbox.write("shaders/wild.spv", sandbox.read("wild.spv"));
    assert!(campaign(&sandbox) > 2);
    // The shader is undefined, so the driver is free to crash when it runs it.
    assert_eq!(sandbox.column("bugs", "inconclusive", "shader"), ["wild.spv"]);
}

#[test]
fn shows_what_a_driver_prints_when_all_goes_well() {
    let sandbox = Sandbox::with_shader("crc_bits");
    for flag in ["", "--compile-only"] {
        let run = sandbox.vulkan(&format!("run in.spv {flag} --driver-env VK_LOADER_DEBUG=driver"));
        run.success().says("libvulkan_lvp");
    }
    sandbox.run("run in.spv --icd none.json").fails_with("none.json");
    sandbox.run("run in.spv --driver-env NAME").fails_with("--driver-env");
}

#[test]
fn a_driver_is_given_nothing_beyond_its_limits_or_extensions() {
    let sandbox = Sandbox::empty();
    let refuses = |name: &str, reason: &str| {
        for flag in ["", "--compile-only"] {
            sandbox.vulkan(&format!("run {name} {flag} --skip-validation")).fails_with(reason);
        }
    };
    let shared = "shared vec3 big[100000]; void main() { big[words[0]].x = 1.0; words[1] = uint(big[2].x); }";
    sandbox.compile("shared.comp", &format!("{WORDS} {shared}"));
    refuses("shared.spv", "it needs 1600000 bytes of shared memory");
    sandbox
        .compile("far.vert", "layout(location = 70) out vec4 far; void main() { far = vec4(1); }");
    refuses("far.spv", "it needs 71 output locations");

    let with_extension = |name: &str| {
        let text = format!(
            "OpCapability Shader\nOpExtension \"{name}\"\nOpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\"\nOpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid\n%type = OpTypeFunction %void
            %main = OpFunction %void None %type\n%entry = OpLabel\nOpReturn\nOpFunctionEnd"
        );
        sandbox.write("a.spvasm", text);
        let args = ["--target-env", "vulkan1.1", "a.spvasm", "-o", "a.spv"];
        sandbox.tool("spirv-as", args).success();
    };
    with_extension("SPV_XYZ_unheard_of");
    refuses("a.spv", "SPV_XYZ_unheard_of is not one that can be run");
    with_extension("SPV_AMD_gcn_shader");
    refuses("a.spv", "needs VK_AMD_gcn_shader, which the device lacks");
}

#[test]
fn a_runtime_array_of_padded_elements_has_them_all() {
    let sandbox = Sandbox::empty();
    let body = "layout(binding = 0, std430) buffer Points { vec3 points[]; };
        void main() { words[0] = points.length(); }";
    sandbox.compile("a.comp", &format!("{WORDS}{body}"));
    for device in ["0", "interpreter"] {
        assert_eq!(sandbox.results(&format!("a.spv --workgroups 1 --device {device}"))[1][0], 256);
    }
}
