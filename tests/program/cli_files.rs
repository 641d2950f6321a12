//! No command destroys a file that it read, or one of the user's that lies where a side file goes.

use crate::sandbox::{Run, Sandbox};
use crate::vulkan::Vulkan as _;

const JOB: &str = r#"{"$compute": {"num_groups": [1, 1, 1]}}"#;
const TEXTURED: &str = "layout(binding = 0) uniform sampler2D tex; layout(location = 0) out vec4 c;
    void main() { c = texelFetch(tex, ivec2(0), 0).bgra; }";
const REFUSAL: &str = "is one of the inputs";

/// Holds `a.spv`, whose scene file gives it the texture `t.png`, and `b.spv`, which has none.
fn textured() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.compile("a.frag", TEXTURED);
    sandbox.compile("b.frag", TEXTURED);
    sandbox.run("run a.spv --device interpreter -o t.png").success();
    sandbox.write("a.scene.toml", "[[texture]]\nbinding = 0\nfile = \"t.png\"\n");
    sandbox
}

#[test]
fn run_refuses_to_replace_its_job_under_any_name() {
    let sandbox = Sandbox::with_shader("crc_bits");
    sandbox.write("in.json", JOB);
    std::os::unix::fs::symlink("in.json", sandbox.path("link.json")).unwrap();
    for output in ["in.json", "./in.json", "link.json"] {
        sandbox.run(&format!("run in.spv --device interpreter -o {output}")).fails_with(REFUSAL);
    }
    assert_eq!(sandbox.text("in.json"), JOB);
}

#[test]
fn run_replaces_its_own_results_and_keeps_another_shaders_job() {
    let sandbox = Sandbox::with_shader("crc_bits");
    sandbox.write("other.json", JOB);
    for output in ["in.json", "in.json", "other.json"] {
        sandbox.run(&format!("run in.spv --device interpreter -o {output}")).success();
    }
    assert_eq!(sandbox.text("other.json_old"), JOB);
    assert!(!sandbox.exists("in.json_old"));
}

#[test]
fn no_picture_replaces_a_texture_or_a_drivers_manifest() {
    let sandbox = textured();
    let texture = sandbox.read("t.png");
    for command in ["run a.spv", "compare a.spv b.spv", "compare b.spv a.spv"] {
        sandbox.run(&format!("{command} --device interpreter -o t.png")).fails_with(REFUSAL);
    }
    assert!(sandbox.read("t.png") == texture);
    sandbox.write("icd.json", "{}");
    sandbox.run("run a.spv --icd icd.json -o icd.json").fails_with(REFUSAL);
}

#[test]
fn the_other_commands_keep_a_copy_of_any_input_in_their_way() {
    for (command, input) in [
        ("facts a.spv -o t.png", "t.png"),
        ("facts a.spv -o a.scene.toml", "a.scene.toml"),
        ("a.spv --steps 0 -o t.png", "t.png"),
        ("reduce a.spv --step-limit 0 -o t.png true", "t.png"),
        ("reduce a.spv --step-limit 0 -o check ./check", "check"),
    ] {
        let sandbox = textured();
        sandbox.script("check", "true");
        let before = sandbox.read(input);
        sandbox.run(command).success().says("kept the old");
        assert!(sandbox.read(&format!("{input}_old")) == before, "{command}");
    }
}

#[test]
fn a_module_on_standard_input_is_an_input_too() {
    let sandbox = Sandbox::with_shader("crc_bits");
    let before = sandbox.read("in.spv");
    let file = std::fs::File::open(sandbox.path("in.spv")).unwrap();
    Run::of(sandbox.command().args(["-", "-o", "in.spv", "--steps", "5"]).stdin(file)).success();
    assert!(sandbox.read("in.spv_old") == before);
}

#[test]
fn side_files_keep_a_copy_of_the_companions_that_they_replace() {
    for command in ["in.spv --steps 3 -o out.spv", "reduce in.spv --keep-defined -o out.spv true"] {
        let sandbox = Sandbox::with_shader("collatz_steps");
        sandbox.write("in.json", JOB);
        sandbox.write("out.facts", "{}");
        sandbox.write("out.scene.toml", "workgroups = [7]");
        sandbox.run(command).success();
        assert_eq!(sandbox.text("out.facts_old"), "{}");
        assert_eq!(sandbox.text("out.scene.toml_old"), "workgroups = [7]");
        // A reduction replaces its own side files many times.
        assert!(!sandbox.list("").iter().any(|name| name.ends_with("_old2")), "{command}");
    }
}

#[test]
fn the_results_of_a_large_picture_are_written_in_little_memory() {
    let sandbox = Sandbox::empty();
    sandbox.compile("a.frag", "layout(location = 0) out vec4 c; void main() { c = vec4(1); }");
    // The limit is in kilobytes. A tree of these 16 million values would take over a gigabyte.
    let script = format!("ulimit -d 600000; exec '{}' \"$@\"", crate::sandbox::PROGRAM);
    sandbox.script("limited", &script);
    let icd = crate::sandbox::lavapipe();
    let args = ["limited", "run", "a.spv", "--size", "2048", "-o", "a.json", "--icd"];
    let threads = ["--driver-env", "LP_NUM_THREADS=1"];
    sandbox.tool("sh", args.into_iter().chain(icd.to_str()).chain(threads)).success();
    assert!(sandbox.text("a.json").ends_with(",255],\"width\":2048}],\"version\":1}\n"));
}
