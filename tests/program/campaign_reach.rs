//! What campaigns make beside plain variants: dressing, mutants, and modules for routes that ask for them.

use serde_json::Value;

use crate::common::seed;
use crate::fakes::{Campaigns as _, add_shader, with_compiler};
use crate::sandbox::{Run, Sandbox};

const COPY: &str = r#"cp "$1" "$2""#;

fn campaign(sandbox: &Sandbox, arguments: &str) -> Run {
    let flags = format!("-o bugs --max-transformations 400 --timeout 5m --seed {} -j 1", seed(0));
    sandbox.run(&format!("campaign {flags} {arguments}"))
}

/// Goes on with a campaign until it has a finding.
fn find(sandbox: &Sandbox, arguments: &str) -> Value {
    let has_finding = |count| {
        campaign(sandbox, &format!("--count {count} {arguments}"));
        !sandbox.column("bugs", "findings", "name").is_empty()
    };
    assert!((10..2000).step_by(10).any(has_finding));
    sandbox.report("bugs")["findings"][0].clone()
}

fn row(report: &Value, route: &str, feature: &str) -> Value {
    let mut rows = report["features"].as_array().unwrap().iter();
    rows.find(|row| row["route"] == route && row["feature"] == feature).expect(feature).clone()
}

#[test]
fn a_bug_that_needs_debug_information_is_found_shrunk_and_named_by_it() {
    let sandbox = with_compiler("has DebugDeclare && echo error: lost >&2 && exit 1");
    let finding = find(&sandbox, "shaders -- ./cc {}");
    assert_eq!(finding["trigger"], "debug information");
    assert!(finding["reduced"]["instructions"].as_u64().unwrap() < 40, "{finding}");
    assert!(finding["kinds"].to_string().contains("AddNonSemanticInstruction"), "{finding}");
    assert!(finding["steps"].as_u64().unwrap() < 30, "{finding}");
}

/// With no steps, only a mutant of its one shader can have an operation that the compiler gets wrong.
fn with_bug_for_mutants(more: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "sum", "data[0] = data[1] + data[2]; data[3] = data[4] + data[5];");
    sandbox.compiler(&format!(
        r#"{more}
        echo "$text" | sed -E 's/Op(ISub|IMul|Bitwise[A-Za-z]+)/OpIAdd/' | spirv-as --target-env spv1.0 -o "$2" -"#
    ));
    sandbox
}

#[test]
fn dressing_and_mutants_can_be_turned_off() {
    let sandbox = with_bug_for_mutants("has DebugSource && exit 1");
    let flags = "--no-dressing --no-mutants --max-transformations 0 --count 100";
    sandbox.run(&format!("campaign shaders -o bugs {flags} -- ./cc {{}} {{out}}")).success();
}

#[test]
fn a_mutant_is_held_to_its_own_results() {
    let sandbox = with_bug_for_mutants("");
    let has_finding = |count| {
        let flags =
            format!("--max-transformations 0 --timeout 5m --seed {} --count {count}", seed(0));
        sandbox.run(&format!("campaign shaders -o bugs {flags} -- ./cc {{}} {{out}}"));
        !sandbox.column("bugs", "findings", "name").is_empty()
    };
    assert!((20..2000).step_by(20).any(has_finding));
    let report = sandbox.report("bugs");
    let finding = &report["findings"][0];
    assert!(finding["shader"].as_str().unwrap().starts_with("a mutant of "), "{finding}");
    assert_eq!(report["own_faults"].as_array().unwrap().len(), 0, "{report}");
    sandbox.test_script(&format!("bugs/findings/{}", finding["name"].as_str().unwrap())).success();
}

#[test]
fn all_that_a_campaign_makes_is_valid_and_the_report_says_what_it_had() {
    let sandbox = Sandbox::empty();
    let file = r#"
        [[stage]]
        command = "cp {} {out}"
        [[route]]
        name = "lax"
        accepts = ["relaxed-layout", "scalar-layout", "linkage", "opencl-debug-info"]
        unsupported = ["huge"]
        share = 0
        [[route.stage]]
        command = "cp {} {out}""#;
    sandbox.write("copy.toml", file);
    let flags = format!("--count 300 --max-transformations 400 --timeout 5m --seed {}", seed(0));
    let summary =
        sandbox.run(&format!("campaign -o bugs {flags} --target copy.toml")).success().stdout();
    assert!(summary.contains("features: never tried, or always refused"), "{summary}");
    let report = sandbox.report("bugs");
    assert_eq!(report["own_faults"].as_array().unwrap().len(), 0, "{report}");
    for (route, feature, status) in [
        ("copy", "shader-debug-info", "tested"),
        ("copy", "fragment", "tested"),
        ("copy", "opencl-debug-info", "never-tried"),
        ("copy", "linkage", "never-tried"),
        ("copy/lax", "before-legalization", "never-tried"),
        ("copy/lax", "huge", "never-tried"),
        ("copy/lax", "opencl-debug-info", "tested"),
    ] {
        assert_eq!(row(&report, route, feature)["status"], status, "{feature} on {route}");
    }
    assert!(sandbox.text("bugs/index.html").contains("never tried"));
}

#[test]
fn a_feature_that_is_always_refused_is_listed_so() {
    let sandbox = with_compiler("has 'Shader.DebugInfo' && echo error: unsupported >&2 && exit 1");
    let is_listed = |count| {
        campaign(&sandbox, &format!("shaders --count {count} -- ./cc {{}}")).success();
        row(&sandbox.report("bugs"), "", "shader-debug-info")["status"] == "always-refused"
    };
    assert!((10..400).step_by(10).any(is_listed));
}

fn legalizer(body: &str) -> Sandbox {
    let sandbox = with_compiler(body);
    let file = "accepts = ['before-legalization']\nlegalizing = ['--legal']\n[[stage]]\ncommand = './cc {} {out} --legal'";
    sandbox.write("ours.toml", file);
    sandbox
}

#[test]
fn what_legalisation_leaves_illegal_is_a_finding() {
    let sandbox = legalizer(COPY);
    let finding = find(&sandbox, "--target ours.toml");
    assert!(
        finding["signature"].as_str().unwrap().contains("invalid output: still illegal"),
        "{finding}"
    );
    let folder = format!("bugs/findings/{}", finding["name"].as_str().unwrap());
    sandbox.test_script(&folder).success();

    // A user's shader that needs legalising is an original for such a command alone.
    sandbox.write("illegal/a.spv", sandbox.read(&format!("{folder}/reduced.spv")));
    sandbox
        .run("campaign illegal -o own --count 0 --target ours.toml")
        .status(2)
        .says("still illegal");
    sandbox
        .run("campaign illegal -o bare --count 0 -- ./cc {} {out}")
        .status(1)
        .says("it is invalid");
    let relaxed = "--count 0 --before-hlsl-legalization";
    sandbox.run(&format!("campaign illegal -o relaxed {relaxed} -- ./cc {{}} {{out}}")).success();
    sandbox.run(&format!("campaign illegal -o strict {relaxed} --target ours.toml")).status(2);
}

#[test]
fn a_helpers_failure_is_no_finding_and_a_changing_stage_is_only_validated() {
    let sandbox = with_compiler(
        r#"echo "$text" | sed s/OpBitwiseXor/OpBitwiseOr/ | spirv-as --target-env spv1.0 -o "$2" -"#,
    );
    sandbox.script("picky", r#"spirv-dis "$1" | grep -q OpBitwiseXor && kill -SEGV $$; exit 0"#);
    let stage = |more: &str| format!("[[stage]]\ncommand = './cc {{}} {{out}}'\n{more}");
    for (name, file, status) in [
        ("judged", stage(""), 2),
        ("changing", stage("interpret = false"), 0),
        ("tested", "[[stage]]\ncommand = './picky {}'".to_owned(), 2),
        ("helper", "[[stage]]\ncommand = './picky {}'\nhelper = true".to_owned(), 0),
    ] {
        sandbox.write("ours.toml", file);
        sandbox.add_shader("empty_main", "shaders/c");
        sandbox
            .run(&format!("campaign shaders -o {name} --count 0 --target ours.toml"))
            .status(status);
    }
}

#[test]
fn a_random_flag_that_the_build_does_not_know_is_left_out() {
    let sandbox =
        with_compiler(r#"case "$*" in *--new*) echo error: no such flag >&2; exit 1;; esac"#);
    sandbox.write(
        "ours.toml",
        "random-flags = ['--old', '--new']\n[[stage]]\ncommand = './cc {} {flags}'",
    );
    campaign(&sandbox, "shaders --count 10 --target ours.toml")
        .success()
        .says("no test has: --new");
    assert_eq!(sandbox.column("bugs", "routes", "counted"), [10]);
}
