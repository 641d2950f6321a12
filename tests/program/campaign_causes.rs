//! Telling bugs apart by their passes, their backtraces and the operations that they need.

use serde_json::Value;

use crate::fakes::{Campaigns as _, HAS_HINT, HAS_INLINE, hinting, with_compiler};
use crate::sandbox::Sandbox;

fn sorted_titles(sandbox: &Sandbox) -> Vec<String> {
    let titles = sandbox.column("bugs", "findings", "title");
    let mut titles = Vec::from_iter(titles.iter().map(|title| title.as_str().unwrap().to_owned()));
    titles.sort();
    titles
}

#[test]
fn bare_signals_are_grouped_by_what_is_left_in_the_module() {
    let sandbox = with_compiler(&format!("if {HAS_HINT} || {HAS_INLINE}; then exit 139; fi"));
    let campaign = |count| format!("{} -o bugs --count {count} -j 1 -- ./cc {{}}", hinting());
    sandbox.run(&campaign(100)).status(2);
    let titles = sorted_titles(&sandbox);
    for hint in ["Flatten", "Inline"] {
        let count = titles.iter().filter(|title| title.contains(hint)).count();
        assert_eq!(count, 1, "{titles:?}");
    }
    assert!(titles.iter().all(|title| title.starts_with("crash: signal SIGSEGV [")), "{titles:?}");

    let names = sandbox.list("bugs/findings");
    sandbox.run(&campaign(130)).status(2);
    assert!(names.iter().all(|name| sandbox.exists(&format!("bugs/findings/{name}"))));
}

#[test]
fn a_backtrace_tells_bare_signals_apart() {
    let sandbox = with_compiler(
        "has OpMatrixTimesVector && exec ./crash matrix
        has OpImageSample && exec ./crash image",
    );
    sandbox.write(
        "crash.c",
        "void lower_matrix(void) { *(volatile int *)0 = 1; }
        void lower_image(void) { *(volatile int *)0 = 2; }
        int main(int count, char **words) { words[1][0] == 'm' ? lower_matrix() : lower_image(); }",
    );
    sandbox.tool("cc", ["crash.c", "-o", "crash"]).success();
    sandbox.add_shader("matrix_chain", "shaders/c");
    sandbox.add_shader("texture_blur", "shaders/d");
    sandbox.run(&format!("{} -o bugs --count 0 -- ./cc {{}}", hinting())).status(2);
    let expected = ["image", "matrix"].map(|what| format!("crash: signal SIGSEGV at lower_{what}"));
    assert_eq!(sorted_titles(&sandbox), expected);
    let name = &sandbox.list("bugs/findings")[0];
    assert!(sandbox.text(&format!("bugs/findings/{name}/backtrace.txt")).contains("in main"));
}

/// The real `spirv-opt` lists the passes. `body` sees the flags through `runs`.
fn with_optimiser(body: &str) -> Sandbox {
    let sandbox = with_compiler("");
    let start = r#"case "$*" in *--print-all* | --version) exec spirv-opt "$@" ;; esac
        flags=" $* "
        runs() { case "$flags" in *" $1 "* | *" -O "*) ;; *) false ;; esac; }
        while [ $# -gt 3 ]; do shift; done
        text=$(spirv-dis "$1")
        has() { printf '%s\n' "$text" | grep -q "$1"; }
        cp "$1" "$3""#;
    sandbox.script("spirv-opt-next", &format!("{start}\n{body}\nexit 0"));
    sandbox.add_shader("matrix_chain", "shaders/c");
    sandbox.add_shader("texture_blur", "shaders/d");
    sandbox
}

fn optimise(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let command = format!("./spirv-opt-next {flags} {{}} -o {{out}}");
    sandbox.run(&format!("{} -o bugs --count 0 -- {command}", hinting())).status(2);
    sandbox.column("bugs", "findings", "reduced")
}

#[test]
fn one_message_from_two_passes_is_two_findings_each_with_a_case_for_its_pass() {
    let sandbox = with_optimiser(
        "if { runs --ccp && has OpMatrixTimes; } || { runs --vector-dce && has OpImageSample; }; then
            echo fatal: lost a value >&2; kill -ABRT $$
        fi",
    );
    let reduced = optimise(&sandbox, "--target-env=vulkan1.1 -O");
    assert_eq!(
        sorted_titles(&sandbox),
        ["crash in ccp: lost a value", "crash in vector-dce: lost a value"]
    );
    for reduced in reduced {
        let (pass, alone) =
            (reduced["pass"].as_str().unwrap(), reduced["pass_command"].as_str().unwrap());
        let expected = format!(" --{pass} '--target-env=vulkan1.1' pass.spv -o out.spv");
        assert!(alone.ends_with(&expected), "{alone}");
        assert!(reduced["command"].as_str().unwrap().contains(" -O reduced.spv"));
    }
}

#[test]
fn two_messages_about_one_mistake_of_a_pass_are_one_finding_that_either_mutes() {
    // What the pass loses decides what the validator says.
    let sandbox = with_optimiser(
        r#"runs --ccp && has OpVectorTimesScalar || exit 0
        has Fragment && lost=OpExecutionMode || lost=OpMemoryModel
        echo "$text" | grep -v $lost | spirv-as --target-env spv1.0 -o "$3" -"#,
    );
    optimise(&sandbox, "--merge-return --ccp --vector-dce");
    let (finding, _) = sandbox.only_finding();
    assert_eq!(finding["reduced"]["pass"], "ccp");
    let [other] = &finding["other_signatures"].as_array().unwrap()[..] else { panic!("{finding}") };
    for signature in [&finding["signature"], other] {
        sandbox.write("known", signature.as_str().unwrap());
        sandbox.run("report bugs -o bugs --known known").success();
    }
}
