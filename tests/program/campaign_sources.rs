//! Campaigns on compilers of source text: whose fault a failure is, and reports in the compiler's language.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::seed;
use crate::fakes::{Campaigns as _, add_shader};
use crate::sandbox::{Run, Sandbox};

/// These are scripts for `sed`, which each tool applies to the text.
const NO_BUG: &str = "";
const WRONG_CODE: &str = "s/ ^ / | /";
const SYNTAX_ERROR: &str = "s/ ^ / @ /";
const SECOND: &str = r#"second-opinion = "./second {} {out}""#;

/// The stage `./write` translates to GLSL, and `./cc` and `./second` compile that.
fn with_bugs([helper, compiler, second]: [&str; 3], keys: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::empty();
    add_shader(
        &sandbox,
        "xor",
        "data[0] = data[1] + 5u; data[2] = (data[3] | 6u) ^ 3u; data[4] *= data[5];",
    );
    add_shader(&sandbox, "sum", "data[0] = data[1] + data[2];");
    let version = r#"[ "$1" = --version ] && echo 'fake 1.2' && exit"#;
    sandbox.script("write", &format!("{version}\nspirv-cross -V \"$1\" | sed '{helper}' >\"$2\""));
    for (name, bug) in [("cc", compiler), ("second", second)] {
        let compile = r#"glslangValidator --stdin --quiet -V -S comp -o "$2""#;
        sandbox.script(name, &format!("{version}\nsed '{bug}' \"$1\" | {compile}"));
    }
    let [writer, reader] = keys;
    let target = format!(
        "[[stage]]\ncommand = './write {{}} {{out}}'\noutput = 'glsl'\n{writer}\n\
         [[stage]]\ncommand = './cc {{}} {{out}}'\n{reader}"
    );
    sandbox.write("ours.toml", target);
    sandbox
}

fn with_helper(bugs: [&str; 3]) -> Sandbox {
    with_bugs(bugs, ["helper = true", SECOND])
}

/// It tests the two originals alone, so no seed matters.
fn campaign(sandbox: &Sandbox) -> Run {
    sandbox.run("campaign shaders -o bugs --count 0 --timeout 5m --target ours.toml")
}

#[track_caller]
fn assert_is_helpers(sandbox: &Sandbox) {
    campaign(sandbox).success();
    let reasons = sandbox.column("bugs", "set_aside", "reason");
    let [reason] = &reasons[..] else { panic!("{reasons:?}") };
    assert!(reason.as_str().unwrap().starts_with("a helper's fault"), "{reason}");
}

#[test]
fn a_bug_in_the_compiler_is_reported_as_source_whose_test_needs_no_translator() {
    let sandbox = with_helper([NO_BUG, WRONG_CODE, NO_BUG]);
    campaign(&sandbox).status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["second_opinion"], json!({"gets-it-right": "second"}));
    let (source, readme) = (
        sandbox.text(&format!("{folder}/reduced.source.glsl")),
        sandbox.text(&format!("{folder}/README.md")),
    );
    assert!(
        source.contains(" ^ ") && !source.contains("\n\n") && !source.contains(" * "),
        "{source}"
    );
    assert_eq!(finding["reduced"]["source"]["lines"], source.lines().count());
    assert!(finding["title"].as_str().unwrap().contains(" ^ "), "{finding}");
    for part in [
        &format!("```glsl\n{source}```"),
        "## The inputs",
        "cc reduced.source.glsl out.spv",
        ", got ",
    ] {
        assert!(readme.contains(part), "{part} is not in {readme}");
    }

    sandbox.run("retest bugs").status(2);
    std::fs::remove_file(sandbox.path("write")).unwrap();
    sandbox.test_script(&folder).success();
    let mut fixed = Command::new(sandbox.path(&folder).join("test.sh"));
    Run::of(fixed.env("COMPILER", sandbox.path("second"))).status(1);
}

#[test]
fn a_bug_in_the_helper_is_no_finding() {
    for bug in [WRONG_CODE, SYNTAX_ERROR] {
        assert_is_helpers(&with_helper([bug, NO_BUG, NO_BUG]));
    }
}

#[test]
fn undefined_behaviour_that_the_second_compiler_drops_is_not_put_down_to_the_first() {
    let divide =
        "s/^void main()/void f(); void main() { uint z = 0u; z = 1u \\/ z; f(); } void f()/";
    let sandbox = with_helper([divide, NO_BUG, "s/z = 1u . z;//"]);
    campaign(&sandbox).status(1);
    assert_eq!(sandbox.report("bugs")["findings"], json!([]));
}

#[test]
fn the_helpers_faults_in_a_search_are_listed_apart() {
    let sandbox = with_helper([r"s/\] = /] = 1u + /", NO_BUG, NO_BUG]);
    let is_listed = |count| {
        let flags = format!(
            "--seed {} --count {count} --program-size 10 --capabilities --stage compute",
            seed(0)
        );
        sandbox.run(&format!("campaign -o bugs --timeout 5m --target ours.toml {flags}"));
        let listed = sandbox.column("bugs", "helpers_faults", "message");
        listed.iter().any(|it| it.as_str().unwrap().contains("with second too: wrong result"))
    };
    assert!((2..200).step_by(2).any(is_listed));
    assert!(sandbox.text("bugs/index.html").contains("Faults of a helper"));
}

#[test]
fn a_rejection_is_the_compilers_unless_that_defines_the_language() {
    let sandbox = with_helper([NO_BUG, SYNTAX_ERROR, NO_BUG]);
    campaign(&sandbox).status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["kind"], "rejection");
    // However small it is, the source is still a program.
    sandbox.tool("./second", [&format!("{folder}/reduced.source.glsl"), "out.spv"]).success();

    let keys = ["helper = true", &format!("{SECOND}\nreference = true")];
    assert_is_helpers(&with_bugs([NO_BUG, SYNTAX_ERROR, NO_BUG], keys));
}

#[test]
fn a_crash_is_the_compilers_whatever_the_text() {
    let sandbox = with_helper([SYNTAX_ERROR, NO_BUG, NO_BUG]);
    let compile = r#"glslangValidator --quiet -V -S comp "$1" -o "$2""#;
    sandbox.script("cc", &format!("grep -qs @ -- \"$1\" && kill -ABRT $$\n{compile}"));
    campaign(&sandbox).status(2);
    let (finding, _) = sandbox.only_finding();
    assert_eq!((&finding["kind"], &finding["second_opinion"]), (&json!("crash"), &Value::Null));
}

#[test]
fn with_no_second_opinion_it_is_a_finding_that_says_so() {
    let missing = r#"second-opinion = "./not-installed {} {out}""#;
    for (second, key) in [(NO_BUG, ""), (NO_BUG, missing), ("s/ | / @ /", SECOND)] {
        let sandbox = with_bugs([WRONG_CODE, NO_BUG, second], ["helper = true", key]);
        let run = campaign(&sandbox).status(2);
        assert_eq!(
            run.stderr().contains("not-installed', so there is no second opinion"),
            key == missing
        );
        let (_, folder) = sandbox.only_finding();
        assert!(
            sandbox.text(&format!("{folder}/README.md")).contains("There is no second opinion")
        );
    }
}

#[test]
fn a_second_compiler_that_stumbles_over_other_code_is_asked_again_once_that_is_gone() {
    let sandbox = with_helper([WRONG_CODE, NO_BUG, "s/ + 5u/ @/"]);
    campaign(&sandbox).success();
    assert_eq!(sandbox.column("bugs", "helpers_faults", "count"), [1]);
}

#[test]
fn where_the_reader_is_the_helper_the_second_opinion_tells_the_other_way() {
    let keys = ["", &format!("helper = true\n{SECOND}")];
    assert_is_helpers(&with_bugs([NO_BUG, WRONG_CODE, NO_BUG], keys));
    let sandbox = with_bugs([WRONG_CODE, NO_BUG, NO_BUG], keys);
    campaign(&sandbox).status(2);
    assert_eq!(sandbox.only_finding().0["second_opinion"], json!({"fails-too": "second"}));
}

#[test]
fn a_language_brings_its_translator_and_each_tool_gets_its_own_name_for_the_stage() {
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "sum", "data[0] = data[1] + data[2];");
    sandbox.script("cc", r#"[ "$2 $3 $4" = 'comp compute cs_6_0' ] && grep -q '^void main' "$1""#);
    let stage = "[[stage]]\ncommand = './cc {} {stage} {long-stage} {profile}_6_0'";
    sandbox.write("ours.toml", format!("language = 'glsl'\n{stage}"));
    campaign(&sandbox).success();
    for (text, error) in [
        (format!("language = 'metal'\n{stage}"), "\"metal\" is none of glsl, hlsl, wgsl"),
        (format!("{stage}\n{SECOND}"), "both commands must read text"),
        (format!("generate.size = 0\n{stage}"), "the size must be from 1 to"),
        (format!("generate.stage = 'pixel'\n{stage}"), "unknown variant `pixel`"),
    ] {
        sandbox.write("ours.toml", text);
        campaign(&sandbox).fails_with(error);
    }
}

/// The sizes in bytes of the modules that a campaign makes. Each must be a vertex shader of 32 bits.
fn sizes_of_programs(keys: &str, flags: &str) -> Vec<usize> {
    let sandbox = Sandbox::empty();
    sandbox.compiler(r#"has OpVariable || exit 0; has 'OpEntryPoint Vertex' && ! has 'Capability Int64$' || exit 1; wc -c <"$1" >>sizes"#);
    sandbox.write(
        "ours.toml",
        format!("{keys}\nunsupported = ['huge']\n[[stage]]\ncommand = './cc {{}}'"),
    );
    let common =
        format!("--count 30 --no-dressing --max-transformations 0 --timeout 5m --seed {}", seed(0));
    sandbox.run(&format!("campaign -o bugs --target ours.toml {common} {flags}")).success();
    let mut sizes = Vec::from_iter(sandbox.text("sizes").lines().map(|it| it.parse().unwrap()));
    sizes.sort();
    sizes
}

#[test]
fn a_campaign_and_a_target_file_shape_the_programs_and_a_slow_target_starts_with_small_ones() {
    let median = |sizes: Vec<usize>| sizes[sizes.len() / 2];
    let table = "generate = { stage = 'vertex', capabilities = ['others'], size = 600 }";
    let large = median(sizes_of_programs(table, ""));
    assert!(2 * median(sizes_of_programs(table, "--program-size 20")) < large);
    let flags = "--stage vertex --capabilities others --program-size 600";
    assert!(2 * median(sizes_of_programs("slow = true", flags)) < large);
}

/// `.ci/presets` runs those of Slang too.
#[test]
fn the_presets_pass_a_plain_shader() {
    let sandbox = Sandbox::empty();
    sandbox.write("plain.comp", "#version 450\nlayout(binding = 0) buffer B { uint x; };\nvoid main() { if (gl_GlobalInvocationID.x == 0) x = x * 3u + 1u; }");
    for preset in ["spirv-cross", "glslang", "glslang-hlsl", "naga", "naga-wgsl"] {
        sandbox
            .run(&format!(
                "campaign plain.comp -o {preset} --count 0 --timeout 5m --target {preset}"
            ))
            .success();
        assert_eq!(sandbox.column(preset, "originals", "oracle"), ["interpreter"]);
        // Debian's SPIRV-Cross lacks one of that route's flags.
        let routes = sandbox.column(preset, "set_aside", "route");
        assert!(routes.iter().all(|route| route == "spirv-cross/hlsl"), "{routes:?}");
    }
}
