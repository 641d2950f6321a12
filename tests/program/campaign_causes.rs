//! Telling bugs apart by their passes, their backtraces and the operations that they need.

use serde_json::Value;

use crate::fakes::{Campaigns as _, HAS_HINT, HAS_INLINE, add_shader, hinting, with_compiler};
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
        let expected = format!(" '--target-env=vulkan1.1' --{pass} pass.spv -o out.spv");
        assert!(alone.ends_with(&expected), "{alone}");
        assert!(reduced["command"].as_str().unwrap().contains(" -O reduced.spv"));
    }
}

#[test]
fn two_messages_about_one_bad_value_are_one_finding_that_either_mutes() {
    // The pass gives a conversion the wrong type, and the validator complains of its user.
    let sandbox = with_optimiser(
        r#"runs --ccp || exit 0
        echo "$text" | sed 's/OpConvertUToF %float/OpCopyObject %uint/' | spirv-as --target-env spv1.0 -o "$3" -"#,
    );
    std::fs::remove_dir_all(sandbox.path("shaders")).unwrap();
    add_shader(&sandbox, "a", "data[0] = floatBitsToUint(-float(data[1]));");
    add_shader(&sandbox, "b", "data[0] = uint(float(data[1]));");
    optimise(&sandbox, "--merge-return --ccp --vector-dce");
    let (finding, _) = sandbox.only_finding();
    assert_eq!((&finding["reduced"]["pass"], &finding["hits"]), (&"ccp".into(), &2.into()));
    let [other] = &finding["other_signatures"].as_array().unwrap()[..] else { panic!("{finding}") };
    for signature in [&finding["signature"], other] {
        sandbox.write("known", signature.as_str().unwrap());
        let summary = sandbox.run("report bugs -o bugs --known known").stdout();
        assert!(summary.contains("0 findings") && summary.contains("1 muted"), "{summary}");
    }
}

#[test]
fn any_optimiser_has_a_guilty_pass_if_its_file_says_how_passes_are_spelt() {
    let sandbox = with_compiler(
        r#"case "$*" in *-pass=fuse*) has OpMatrixTimesVector && kill -ILL $$;; esac"#,
    );
    sandbox.add_shader("matrix_chain", "shaders/c");
    let file = "flags = ['-pass=prune -pass=fuse -pass=tidy']\npasses = { prefix = '-pass=' }
        [[stage]]\ncommand = './cc {} {out} {flags}'";
    sandbox.write("ours.toml", file);
    sandbox.script("cc", &sandbox.text("cc").replace("text=", "cp \"$1\" \"$2\"; text="));
    sandbox.run(&format!("{} -o bugs --count 0 --target ours.toml", hinting())).status(2);
    let reduced = &sandbox.only_finding().0["reduced"];
    assert_eq!(reduced["pass"], "fuse");
    assert!(
        reduced["pass_command"].as_str().unwrap().ends_with("out.spv '-pass=fuse'"),
        "{reduced}"
    );
}

#[test]
fn a_module_on_which_the_validator_has_crashed_is_not_taken_for_a_valid_input() {
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "spoilt", "data[0] = bitfieldReverse(data[1]);");
    add_shader(&sandbox, "good", "data[0] = data[1] / 3u;");
    sandbox.compiler(
        r#"cp "$1" "$2"
        case "$*" in *spoil*) has OpUDiv && cp shaders/spoilt.spv "$2" ;; esac
        case "$*" in *trip*) spirv-dis "$2" | grep -q OpBitReverse && kill -ABRT $$ ;; esac"#,
    );
    sandbox.script(
        "val",
        r#"[ "$1" = --version ] || ! spirv-dis - | grep -q OpBitReverse || kill -ABRT $$"#,
    );
    let file = "flags = ['-pass=spoil -pass=trip']\npasses = { prefix = '-pass=' }
        [[stage]]\ncommand = './cc {} {out} {flags}'";
    sandbox.write("ours.toml", file);
    let flags = "--count 0 --timeout 5m --validator ./val --target ours.toml";
    sandbox.run(&format!("campaign shaders/good.spv -o bugs {flags}")).status(2);
    let (_, folder) = sandbox.only_finding();
    assert!(!sandbox.text(&format!("{folder}/reduced.spvasm")).contains("OpBitReverse"));
}

/// One assertion, which two operations trip.
const TWO_BUGS: &str = "if has OpSDiv || has OpBitReverse; then
    echo \"cc: a.c:1: get: Assertion \\`x' failed.\" >&2; kill -ABRT $$
fi";

#[test]
fn two_bugs_behind_one_assertion_are_two_findings_with_their_own_hits() {
    let sandbox = with_compiler(TWO_BUGS);
    add_shader(&sandbox, "c", "data[0] = uint(int(data[1]) / 3);");
    add_shader(&sandbox, "d", "data[0] = bitfieldReverse(data[1]);");
    add_shader(&sandbox, "e", "data[2] = 7 + bitfieldReverse(data[1] * data[3]);");
    let run = sandbox.run(&format!("{} -o bugs --count 0 -v -- ./cc {{}}", hinting()));
    run.status(2).says("kept, as no known cause explains it").says("has a new cause");
    // One of the two shaders of every sandbox reverses bits too.
    let (triggers, hits) =
        (sandbox.column("bugs", "findings", "trigger"), sandbox.column("bugs", "findings", "hits"));
    assert_eq!(
        (triggers, hits),
        (vec!["OpBitReverse".into(), "OpSDiv".into()], vec![3.into(), 1.into()])
    );
    assert!(sorted_titles(&sandbox)[1].ends_with("(a.c) [OpSDiv]"));
}

#[test]
fn a_name_comes_again_from_another_shader_and_mutes_nothing_else() {
    let sandbox = with_compiler(TWO_BUGS);
    add_shader(&sandbox, "c", "data[0] = bitfieldReverse(data[1]);");
    sandbox.run(&format!("{} -o first --count 0 -- ./cc {{}}", hinting())).status(2);
    sandbox.write("known", sandbox.list("first/findings").join("\n"));

    add_shader(
        &sandbox,
        "c",
        "for (int i = 0; i < 3; i++) data[i] ^= bitfieldReverse(data[4]) >> 2;",
    );
    let campaign =
        |folder| format!("{} -o {folder} --count 0 -j 1 --known known -- ./cc {{}}", hinting());
    sandbox.run(&campaign("second")).success();
    // The known bug is in this shader too, and must not hide the new one.
    add_shader(&sandbox, "d", "data[0] = bitfieldReverse(int(data[1]) / 3);");
    sandbox.run(&campaign("bugs")).status(2);
    assert_eq!(sandbox.only_finding().0["trigger"], "OpSDiv");
}

#[test]
fn one_job_and_a_count_give_the_same_findings_each_time() {
    let sandbox = with_compiler(&format!("if {HAS_HINT} || {HAS_INLINE}; then exit 139; fi"));
    let findings = |folder: &str| {
        sandbox.run(&format!("{} -o {folder} --count 12 -j 1 -- ./cc {{}}", hinting())).status(2);
        ["name", "hits", "seed", "reduced"].map(|field| sandbox.column(folder, "findings", field))
    };
    assert_eq!(findings("first"), findings("second"));
}
