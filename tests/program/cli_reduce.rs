//! `reduce`, with shell scripts for tests. How tests are run is covered with `--shrink`.

use std::os::unix::process::ExitStatusExt as _;

use serde_json::json;

use crate::common::checks::corpus;
use crate::sandbox::{PROGRAM, Sandbox};

const MULTIPLIES: &str = r#"spirv-dis "$1" | grep -q OpIMul"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_shader("collatz_steps");
    sandbox.script("test", MULTIPLIES);
    sandbox
}

/// Runs the command on the first line of `text`, and compares all but the generator with `binary`.
#[track_caller]
fn assert_assembles_to(sandbox: &Sandbox, text: &str, binary: &[u8]) {
    let assembly = sandbox.text(text);
    let flags = assembly.lines().next().unwrap().strip_prefix("; spirv-as ").unwrap();
    sandbox.tool("spirv-as", flags.split(' ').chain([text, "-o", "again.spv"])).success();
    let again = sandbox.read("again.spv");
    assert!(again[..8] == binary[..8] && again[20..] == binary[20..], "{assembly}");
}

#[test]
fn shows_the_test_only_modules_that_are_valid_for_vulkan() {
    let sandbox = sandbox();
    let validate = r#"spirv-val --target-env vulkan1.0 "$1" 2>>complaints"#;
    sandbox.script("strict", &format!("{validate}\n{MULTIPLIES}"));
    sandbox.run("reduce in.spv -o small.spv -- ./strict").success().says("instructions to 13 in");
    assert_eq!(sandbox.text("complaints"), "");
    sandbox.tool("sh", ["test", "small.spv"]).success();
    let files = ["complaints", "in.facts", "in.spv", "small.spv", "strict", "test"];
    assert_eq!(sandbox.list(""), files);
}

#[test]
fn writes_the_same_module_as_text_or_to_standard_output() {
    let sandbox = sandbox();
    let binary = sandbox.run("reduce in.spv -o - --jobs 3 -- ./test").success().output.stdout;
    sandbox.run("reduce in.spv -o small.spvasm -- ./test").success();
    assert_assembles_to(&sandbox, "small.spvasm", &binary);
    let text = sandbox.text("small.spvasm");
    assert!(text.contains("%main = OpFunction %void None %fn_void\n"), "{text}");
}

#[test]
fn the_text_of_every_module_of_the_corpus_assembles_to_it() {
    let sandbox = Sandbox::empty();
    for input in corpus("") {
        sandbox.write("in.spv", input.shader.to_bytes());
        sandbox.run("reduce in.spv -o in.spvasm --step-limit 0 --skip-validation true").success();
        assert_assembles_to(&sandbox, "in.spvasm", &sandbox.read("in.spv"));
    }
}

/// It is a library, so it is not valid for Vulkan.
const AWKWARD: &str = r#"
    OpCapability Shader
    OpCapability Linkage
    OpCapability Float16
    OpCapability Float64
    OpCapability Int16
    OpCapability Int64
    OpMemoryModel Logical GLSL450
    %quoted = OpString "a \"b\" \\ ; c"
    %escape = OpString !0x0a4a5b1b !0xff
    OpName %a "7"
    OpName %b "float"
    OpName %c "é %x"
    OpDecorate %shared LinkageAttributes "shared" Export
    %half = OpTypeFloat 16
    %float = OpTypeFloat 32
    %double = OpTypeFloat 64
    %short = OpTypeInt 16 1
    %long = OpTypeInt 64 1
    %a = OpConstant %half -0.333
    %b = OpConstant %float -0.0
    %c = OpConstant %float 3.4028235e38
    %nan = OpConstant %float !0x7fc00001
    %denormal = OpConstant %double !1 !0
    %tenth = OpConstant %double 0.1
    %negative = OpConstant %short -2
    %least = OpConstant %long -9223372036854775808
    %pointer = OpTypePointer Private %float
    %shared = OpVariable %pointer Private
"#;

#[test]
fn awkward_names_strings_and_numbers_survive_as_text() {
    let sandbox = Sandbox::empty();
    sandbox.write("awkward.spvasm", AWKWARD);
    sandbox
        .tool("spirv-as", ["--target-env", "spv1.3", "awkward.spvasm", "-o", "in.spv"])
        .success();
    sandbox.run("reduce in.spv -o in.spvasm --step-limit 0 true").success();
    assert_assembles_to(&sandbox, "in.spvasm", &sandbox.read("in.spv"));
    let text = sandbox.text("in.spvasm");
    assert!(
        text.contains("%int16_n2 = OpConstant %int16 -2\n") && !text.contains('\x1b'),
        "{text}"
    );
    sandbox.run("reduce in.spv -o small.spv true").success().says("instructions to 3 in");
}

#[test]
fn carries_on_from_what_a_stopped_run_left() {
    let sandbox = sandbox();
    let stop = r#"echo >>calls; [ $(wc -l <calls) -ne 4 ] || { kill -TERM $PPID; sleep 1000; }"#;
    sandbox.script("stopper", &format!("{stop}\n{MULTIPLIES}"));
    let run = sandbox.run("reduce in.spv -o small.spv -- ./stopper");
    assert_eq!(run.output.status.signal(), Some(15));
    assert!(!sandbox.list("").iter().any(|name| name.starts_with("temp_")));
    let interrupted = sandbox.read("small.spv");
    assert!(interrupted.len() < sandbox.read("in.spv").len());

    sandbox.run("reduce small.spv -o small.spv -- ./test").success().says("instructions to 13 in");
    assert_eq!(sandbox.read("small.spv_old"), interrupted);
}

#[test]
fn warns_of_a_step_limit_and_of_a_test_that_takes_anything() {
    let sandbox = sandbox();
    let run = sandbox.run("reduce in.spv -o small.spv --step-limit 2 -- ./test").success();
    run.says("the step limit 2 was reached").says("in 3 test calls");
    sandbox.run("reduce in.spv -o small.spv -- true").success().says("does nothing");
}

#[test]
fn says_why_it_cannot_begin() {
    let sandbox = sandbox();
    sandbox.script("never", "echo all is well; exit 3");
    let run = sandbox.run("reduce in.spv -o small.spv -- ./never");
    run.fails_with("the input is not interesting (exit status 3)").says("all is well");
    sandbox.run("reduce in.spv -o small.spv").fails_with("reduce needs a test");
    sandbox.run("reduce test -o small.spv -- ./test").fails_with("'test' is not a SPIR-V module");
    let run = sandbox.run("reduce in.spv -o small.spv --validator false -- ./test");
    run.fails_with("'in.spv' did not pass validation");
    assert!(!sandbox.exists("small.spv"));
}

/// `wrong` holds where a compiler that turns `from` into `to` changes the result. It notes in
/// `complaints` what the interpreter has against a candidate.
fn miscompiling(shader: &str, from: &str, to: &str) -> Sandbox {
    let sandbox = Sandbox::with_shader(shader);
    let flags = "--device interpreter --skip-validation";
    let script = format!(
        r#"'{PROGRAM}' run "$1" {flags} || echo "$1" >>complaints
        spirv-dis "$1" | sed 's/{from}/{to}/' | spirv-as --target-env spv1.0 - -o compiled.spv
        '{PROGRAM}' compare "$1" compiled.spv {flags}
        [ $? -eq 2 ]"#
    );
    sandbox.script("wrong", &script);
    sandbox
}

#[test]
fn keeps_a_wrong_result_defined() {
    let sandbox = miscompiling("collatz_steps", "OpIMul", "OpISub");
    sandbox.run("reduce in.spv -o small.spv --keep-defined -- ./wrong").success();
    assert!(!sandbox.exists("complaints"));
    sandbox.tool("sh", ["wrong", "small.spv"]).success();
    let text = sandbox.tool("spirv-dis", ["--no-header", "small.spv"]).success().stdout();
    assert!(text.lines().count() <= 40 && !text.contains("OpBranch"), "{text}");
}

#[test]
fn gives_each_candidate_the_uniforms_on_which_it_was_found_defined() {
    let sandbox = sandbox();
    let element = json!({"descriptorSet": 0, "binding": 0, "index": [1, 3]});
    let uniform = json!({"uniformBufferElementDescriptor": element, "constantWord": [1077777777]});
    sandbox.write("in.facts", json!({"fact": [{"constantUniformFact": uniform}]}).to_string());
    sandbox.script("has-fact", r#"grep -q 1077777777 "${1%.spv}.facts""#);
    sandbox.run("reduce in.spv -o small.spv --keep-defined -- ./has-fact").success();
    assert!(sandbox.text("small.facts").contains("1077777777"));
    assert!(!sandbox.list("").iter().any(|name| name.starts_with("temp_")));
}

#[test]
fn will_not_keep_defined_what_is_not() {
    let sandbox = sandbox();
    let text = sandbox.tool("spirv-dis", ["in.spv"]).success().stdout();
    let without_stores: Vec<&str> = text.lines().filter(|line| !line.contains("OpStore")).collect();
    sandbox.write("unset.spvasm", without_stores.join("\n"));
    sandbox.tool("spirv-as", ["--target-env", "spv1.0", "unset.spvasm", "-o", "in.spv"]).success();
    let run = sandbox.run("reduce in.spv -o small.spv --keep-defined -- true");
    run.fails_with("the input is not defined");
    sandbox.add_shader("orbit_rays", "in");
    let run = sandbox.run("reduce in.spv -o small.spv --keep-defined -- true");
    run.fails_with("the input cannot be run");
}
