//! Wrong code: what the interpreter and a driver make of a fake compiler's output.

use crate::fakes::{Campaigns as _, HAS_HINT, add_shader, hinting};
use crate::sandbox::{Run, Sandbox, lavapipe};

/// A compiler that edits the assembly with `sed`, if `condition` holds.
fn editing(condition: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "plain", "data[0] = data[1] + 1;");
    sandbox.compiler(&format!(
        r#"cp "$1" "$2"
        {condition} && echo "$text" | sed '{script}' | spirv-as --target-env spv1.0 -o "$2" -"#
    ));
    sandbox
}

fn campaign(sandbox: &Sandbox, flags: &str) -> Run {
    let args = format!("{} -o bugs {flags}", hinting());
    Run::of(sandbox.command().env("VK_ICD_FILENAMES", lavapipe()).args(args.split(' ')))
}

#[test]
fn a_wrong_result_needs_no_driver_and_stays_defined_as_it_is_reduced() {
    let sandbox = editing(HAS_HINT, "s/OpIAdd/OpISub/");
    campaign(&sandbox, "--count 60 -j 1 --no-interpreter -- ./cc {} {out}").success();
    // The flags of each start say how it tests.
    campaign(&sandbox, "--count 60 -j 1 -- ./cc {} {out}").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["signature"], "wrong result: differs from the original");
    assert!(finding["title"].as_str().unwrap().contains("OpIAdd"), "{finding}");
    assert_eq!(sandbox.column("bugs", "originals", "oracle"), ["interpreter"]);
    assert!(sandbox.text(&format!("{folder}/README.md")).contains(": expected "));
    sandbox.run(&format!("run {folder}/reduced.spv --device interpreter")).success();
    sandbox.test_script(&folder).success();
    sandbox.run("retest bugs").status(2);
    // A start without the interpreter still holds the finding to the check that it failed.
    campaign(&sandbox, "--count 1 --no-interpreter -- ./cc {} {out}").status(2).says("still fails");
    sandbox.run("retest bugs -- cp {} {out}").success();
}

#[test]
fn two_wrong_results_stay_two_and_undefined_behaviour_is_a_third() {
    let sandbox =
        editing("true", "s/OpBitwiseXor/OpBitwiseOr/; s/OpNot/OpSNegate/; s/OpBitwiseAnd/OpUMod/");
    add_shader(&sandbox, "a", "data[0] = data[1] ^ data[1];");
    add_shader(&sandbox, "b", "data[0] = ~data[1];");
    add_shader(&sandbox, "c", "data[0] = data[1] & 0;");
    add_shader(&sandbox, "d", "data[2] = (data[3] ^ data[3]) + data[0];");
    campaign(&sandbox, "--count 0 -- ./cc {} {out}").status(2);
    let mut titles = sandbox.column("bugs", "findings", "title");
    titles.sort_by_key(ToString::to_string);
    let [undefined, xor, not] = &Vec::from_iter(titles.iter().map(|t| t.as_str().unwrap()))[..]
    else {
        panic!("{titles:?}")
    };
    assert!(undefined.starts_with("undefined behaviour: division by zero"), "{undefined}");
    assert!(xor.starts_with("wrong result: OpBitwiseXor") && not.contains("OpNot"), "{titles:?}");
    for name in sandbox.list("bugs/findings") {
        sandbox.test_script(&format!("bugs/findings/{name}")).success();
    }
}

#[test]
fn an_undefined_original_is_listed_and_still_tested_for_crashes() {
    let sandbox = editing(&format!("{HAS_HINT} && kill -ABRT $$; true"), "s/OpIAdd/OpISub/");
    add_shader(&sandbox, "plain", "data[0] = 1 + data[1] / (data[2] - data[2]);");
    campaign(&sandbox, "--count 60 -j 1 -- ./cc {} {out}")
        .status(2)
        .says("are not checked: undefined: ");
    assert_eq!(sandbox.only_finding().0["kind"], "crash");
    assert_eq!(sandbox.column("bugs", "originals", "oracle"), ["none"]);
}

#[test]
fn bounds_take_the_place_of_the_tolerance_unless_one_is_given() {
    // The error is far below the default tolerance.
    let sandbox = editing("true", "s/%float 1.5$/%float 1.501/");
    add_shader(&sandbox, "floats", "");
    sandbox.write(
        "floats.comp",
        "#version 450\nlayout(binding = 0) buffer Data { float data[2]; };
        void main() { data[gl_WorkGroupID.x] = 1.5; }",
    );
    sandbox.tool("glslangValidator", ["-V", "floats.comp", "-o", "shaders/floats.spv"]).success();
    sandbox.write("known", "wrong result");
    campaign(&sandbox, "--count 2 --vulkan --tolerance 0.005 -- ./cc {} {out}").success();
    assert_eq!(sandbox.column("bugs", "originals", "oracle"), ["tolerance"; 2]);
    std::fs::remove_dir_all(sandbox.path("bugs")).unwrap();
    campaign(&sandbox, "--count 2 --vulkan --known known -- ./cc {} {out}").success();
    assert_eq!(sandbox.column("bugs", "muted", "shader"), ["floats.spv"]);
}

#[test]
fn a_driver_that_gets_an_original_wrong_is_a_finding() {
    // Debian 12's lavapipe ends an invocation's loops after 65,535 iterations.
    let sandbox = editing("true", "");
    add_shader(&sandbox, "long", "for (uint i = 0; i < 70000; i++) data[0] += data[1] | 1;");
    // Muted, as reducing it would take a hundred runs of the driver.
    sandbox.write("known", "wrong result");
    campaign(&sandbox, "--count 1 --vulkan --known known").success();
    assert_eq!(sandbox.column("bugs", "muted", "shader"), ["long.spv"]);
    let reproduction = &sandbox.column("bugs", "muted", "reproduction")[0];
    assert_eq!(reproduction, "spirv-fuzz compare variant.spv variant.spv --reference interpreter");
    let mut compare = sandbox.command();
    compare.args(["compare", "shaders/long.spv", "shaders/long.spv", "--reference", "interpreter"]);
    let said = Run::of(compare.env("VK_ICD_FILENAMES", lavapipe())).status(2).stdout();
    assert!(said.contains("the right value is"), "{said}");
}
