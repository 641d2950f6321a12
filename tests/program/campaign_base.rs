//! `--base`: only what a change has brought in is a finding. And the files that CI shows.

use std::process::Command;

use crate::common::seed;
use crate::fakes::{Campaigns as _, HAS_HINT, HAS_INLINE, add_shader, hinting, with_compiler};
use crate::sandbox::{PROGRAM, Run, STATE_HOME, Sandbox, lavapipe};

const COPY: &str = r#"cp "$1" "$2""#;

/// `./cc` is the tested build, and `main/cc` its base.
fn builds(base: &str, tested: &str) -> Sandbox {
    let sandbox = with_compiler(base);
    sandbox.write("main/readme", "");
    std::fs::rename(sandbox.path("cc"), sandbox.path("main/cc")).unwrap();
    sandbox.compiler(tested);
    sandbox
}

fn campaign(sandbox: &Sandbox, count: u32) -> Run {
    sandbox.run(&format!(
        "{} -o bugs -j 1 --count {count} --base main/cc -- ./cc {{}} {{out}}",
        hinting()
    ))
}

fn failing(condition: &str, message: &str) -> String {
    format!("{condition} && echo \"{message}\" >&2 && exit 1\n{COPY}")
}

fn editing(script: &str) -> String {
    format!(r#"echo "$text" | sed '{script}' | spirv-as --target-env spv1.0 -o "$2" -"#)
}

#[test]
fn a_failure_that_the_base_shows_too_is_old_and_is_not_reduced() {
    let buggy = failing(HAS_HINT, "error: no hints");
    let sandbox = builds(&buggy, &buggy);
    let said = campaign(&sandbox, 40).success().stdout();
    assert!(said.contains("failed on the base too") && said.contains("0 of "), "{said}");
    assert_eq!(sandbox.column("bugs", "old", "message"), ["rejection: no hints"]);
    assert!(
        sandbox.list("bugs/findings").is_empty() && sandbox.list("bugs/state/samples").is_empty()
    );
    assert!(sandbox.text("bugs/summary.md").starts_with("## spirv-fuzz: no new finding"));
    assert!(sandbox.text("bugs/junit.xml").contains(r#"failures="0" errors="0" skipped="1""#));
}

#[test]
fn a_fix_a_moved_line_and_a_reworded_message_are_green() {
    let panic =
        |line| failing(HAS_HINT, &format!("thread 'main' panicked at src/fold.rs:{line}:5:"));
    let worded = |message| failing(HAS_HINT, message);
    for (base, tested, has_old) in [
        (worded("error: no hints"), COPY.to_owned(), false),
        (panic(10), panic(14), true),
        (worded("error: no hints"), worded("error: hints are bad"), true),
    ] {
        let sandbox = builds(&base, &tested);
        campaign(&sandbox, 40).success();
        assert_eq!(sandbox.column("bugs", "old", "count").len(), usize::from(has_old), "{tested}");
        assert!(sandbox.list("bugs/findings").is_empty());
        sandbox.run("report bugs -o merged").success();
    }
}

#[test]
fn a_new_failure_is_found_beside_an_old_one_with_the_same_message() {
    let tested = failing(&format!("{{ {HAS_HINT} || {HAS_INLINE}; }}"), "error: no hints");
    let sandbox = builds(&failing(HAS_HINT, "error: no hints"), &tested);
    assert!(
        (20..400)
            .step_by(20)
            .any(|count| campaign(&sandbox, count).output.status.code() == Some(2))
    );
    let (finding, folder) = sandbox.only_finding();
    assert!(finding["trigger"].as_str().unwrap().contains("Inline"), "{finding}");
    assert!(sandbox.text(&format!("{folder}/README.md")).contains("the base: "));
    assert!(sandbox.text("bugs/summary.md").starts_with("## spirv-fuzz: 1 new finding"));

    // Once the base has the bug too, it is no longer the change's.
    std::fs::copy(sandbox.path("cc"), sandbox.path("main/cc")).unwrap();
    campaign(&sandbox, 20).success();
}

#[test]
fn a_new_wrong_value_does_not_hide_behind_an_old_one_in_the_same_module() {
    let old = "s/OpBitwiseXor/OpBitwiseOr/";
    let sandbox = builds(&editing(old), &editing(&format!("{old}; s/OpNot/OpSNegate/")));
    std::fs::remove_dir_all(sandbox.path("shaders")).unwrap();
    add_shader(&sandbox, "both", "data[0] = data[1] ^ data[1]; data[2] = ~data[3];");
    add_shader(&sandbox, "fine", "data[0] = 1;");
    campaign(&sandbox, 0).status(2);
    let (finding, _) = sandbox.only_finding();
    assert_eq!(finding["title"], "wrong result: OpNot");
}

#[test]
fn an_old_failure_that_comes_only_sometimes_is_not_new() {
    // Each build fails at every third call, whichever modules those get.
    let flaky = format!(
        r#"{HAS_HINT} && echo >> "$0.calls" && [ $(($(wc -l < "$0.calls") % 3)) = $PHASE ] && kill -SEGV $$
        {COPY}"#
    );
    let sandbox = builds(&format!("PHASE=0; {flaky}"), &format!("PHASE=1; {flaky}"));
    campaign(&sandbox, 12).success();
    assert!(sandbox.exists("cc.calls"));
}

#[test]
fn the_search_follows_the_modules_on_which_the_builds_differ() {
    let rare = "has 'OpBitReverse'";
    let sandbox =
        builds(COPY, &format!("{COPY}; {rare} && echo >> reached && {}", editing("/OpName/d")));
    std::fs::remove_dir_all(sandbox.path("shaders")).unwrap();
    (0..11).for_each(|it| add_shader(&sandbox, &format!("s{it}"), &format!("data[0] = {it};")));
    add_shader(&sandbox, "rare", "data[0] = bitfieldReverse(data[1]);");
    let said = campaign(&sandbox, 120).success().stdout();
    let base = &sandbox.report("bugs")["base"];
    // Left to itself, one test in twelve would.
    assert!(base["compared"] == 120 && base["differing"].as_u64().unwrap() > 25, "{base}");
    assert!(said.contains(" of 120 outputs differ from the base's"), "{said}");
}

#[test]
fn a_base_must_replace_something_and_work() {
    let sandbox =
        builds("echo error: no licence >&2; exit 1", &failing(HAS_HINT, "error: no hints"));
    campaign(&sandbox, 20).fails_with("the base passes no shader: rejection: no licence");
    sandbox.write("ours.toml", "[[stage]]\ncommand = './cc {} {out}'");
    sandbox.script("other", COPY);
    let run = |base: &str| {
        sandbox.run(&format!("{} -o t --count 20 --target ours.toml --base {base}", hinting()))
    };
    run("shaders").fails_with("the base 'shaders': it replaces nothing");
    run("other").fails_with("it replaces nothing");
    run("absent").fails_with("no such file");
    std::fs::rename(sandbox.path("other"), sandbox.path("main/cc")).unwrap();
    run("main").status(2);
}

#[test]
fn a_drivers_base_is_a_manifest() {
    // Debian 12's lavapipe ends an invocation's loops after 65,535 iterations.
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "long", "for (uint i = 0; i < 70000; i++) data[0] += data[1] | 1;");
    add_shader(&sandbox, "fine", "data[0] = 1;");
    let icd = lavapipe().display().to_string();
    sandbox
        .run(&format!("campaign shaders -o bugs --count 0 --vulkan --icd {icd} --base {icd}"))
        .success();
    assert_eq!(sandbox.column("bugs", "old", "shader"), ["long.spv"]);
}

#[test]
fn a_run_stops_at_its_first_finding_and_its_text_stays_text() {
    let sandbox = with_compiler(&failing(HAS_HINT, r"error: <b>&amp; ]]> \`\`\` @all \033[31m"));
    sandbox.run(&format!("{} -o bugs --stop-on-finding -- ./cc {{}} {{out}}", hinting())).status(2);
    assert!(
        sandbox.report("bugs")["findings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| !it["reduced"].is_null())
    );
    sandbox.write("merged/summary.md", "mine");
    sandbox.run("report bugs -o merged").status(2);
    assert_eq!(sandbox.text("merged/summary.md.yours"), "mine");
    for folder in ["bugs", "merged"] {
        let summary = sandbox.text(&format!("{folder}/summary.md"));
        assert!(summary.contains("\n````text\n") && !summary.contains("\n<b>"), "{summary}");
        let read = "import sys, xml.etree.ElementTree as x; print(x.parse(sys.argv[1]).find('.//failure').text)";
        let junit = sandbox
            .tool("python3", ["-c", read, &format!("{folder}/junit.xml")])
            .success()
            .stdout();
        assert!(junit.contains("<b>&amp; ]]> ```"), "{junit}");
    }
}

#[test]
fn a_run_without_a_verdict_says_so_to_ci() {
    let sandbox = with_compiler(COPY);
    sandbox
        .run(&format!("{} -o half --shard 1/2 --count 4 -- ./cc {{}} {{out}}", hinting()))
        .success();
    assert!(sandbox.text("half/junit.xml").contains(r#"errors="0""#));
    sandbox.run("report half -o bugs").status(1);
    assert!(
        sandbox.text("bugs/junit.xml").contains(r#"<error message="the shard 2/2 is missing">"#)
    );
    assert!(sandbox.text("bugs/summary.md").starts_with("## spirv-fuzz: no verdict"));
}

const PAGE: &str = include_str!("../../docs/pull-requests.md");

fn shell(sandbox: &Sandbox, folder: &str, script: &str, env: &[(&str, &str)]) -> Run {
    let ours = std::path::Path::new(PROGRAM).parent().unwrap().display();
    let path =
        format!("{}:{ours}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell
        .current_dir(sandbox.path(folder))
        .env("PATH", path)
        .env(STATE_HOME, sandbox.path(".state"));
    Run::of(shell.envs(env.iter().copied()).args(["-ec", script]))
}

/// A checkout whose build gives a compiler with a flag `-O`, which crashes on these operations.
fn checkout(sandbox: &Sandbox, folder: &str, fatal: &str) {
    sandbox.write(&format!("{folder}/source"), format!(
        "#!/bin/sh\n[ $# = 4 ] || exit 1\nspirv-dis \"$2\" | grep -qE '{fatal}' && kill -SEGV $$\ncp \"$2\" \"$4\"\n"
    ));
    sandbox
        .script(&format!("{folder}/build.sh"), "mkdir -p build && install source build/spirv-opt");
}

#[test]
fn the_manuals_workflow_is_green_beside_old_bugs_and_red_for_a_new_one() {
    let steps = PAGE.split("        run: |\n").skip(1).map(|rest| {
        Vec::from_iter(rest.lines().map_while(|line| line.strip_prefix("          "))).join("\n")
    });
    let steps = Vec::from_iter(steps);
    assert_eq!(steps.len(), 5);
    for (fatal, limit, status, headline) in [
        ("OpBitwiseXor", "--count=12", 0, "no new finding"),
        ("OpBitwiseXor|OpUMod", "--count=2000", 2, " new finding"),
    ] {
        let sandbox = with_compiler("");
        sandbox.write("bin/readme", "");
        ["bin/sudo", "bin/cargo"].into_iter().for_each(|name| sandbox.script(name, ""));
        checkout(&sandbox, "base", "OpBitwiseXor");
        checkout(&sandbox, "pr", fatal);
        let export = "(cd base && ./build.sh)
            spirv-fuzz campaign shaders -o old --count 0 -- base/build/spirv-opt -O {} -o {out} || [ $? = 2 ]
            spirv-fuzz export old -o pr/tests/fuzzed";
        shell(&sandbox, "", export, &[]).success();
        let number = seed(0).to_string();
        let env = [
            ("COMPILER", "build/spirv-opt"),
            ("FUZZ_LIMIT", limit),
            ("GITHUB_RUN_NUMBER", &number),
            ("GITHUB_STEP_SUMMARY", "shown.md"),
        ];
        for step in &steps {
            shell(&sandbox, "", step, &env).status(if step.contains(" campaign ") {
                status
            } else {
                0
            });
        }
        assert!(sandbox.text("shown.md").lines().next().unwrap().contains(headline));
    }
}

#[test]
fn the_manuals_commands_bisect_with_a_finding_that_was_copied_away() {
    let sandbox = with_compiler("");
    let git = "git -c user.name=t -c user.email=t@example.org";
    for commit in 1..=7 {
        checkout(&sandbox, "repo", if commit < 5 { "nothing" } else { "OpBitwiseXor" });
        if commit == 2 {
            sandbox.script("repo/build.sh", "exit 1");
        }
        let script = format!(
            "git init -q; git add source build.sh; {git} commit -q --allow-empty -m 'number {commit}'"
        );
        shell(&sandbox, "repo", &script, &[]).success();
    }
    shell(&sandbox, "repo", "./build.sh", &[]).success();
    sandbox
        .run("campaign shaders -o bugs --count 0 -- repo/build/spirv-opt -O {} -o {out}")
        .status(2);
    let (_, folder) = sandbox.only_finding();
    std::fs::rename(sandbox.path(&folder), sandbox.path("copy")).unwrap();
    let page = include_str!("../../docs/bisecting.md");
    let recipe = page.split("```sh\n").find(|it| it.starts_with("git bisect")).unwrap();
    let env = [("BAD", "HEAD"), ("GOOD", "HEAD~6"), ("FINDING", "../copy")];
    shell(&sandbox, "repo", recipe.split("```").next().unwrap(), &env).success();
    let first_bad = shell(&sandbox, "repo", "git log -1 --format=%s refs/bisect/bad", &[]).stdout();
    assert_eq!(first_bad, "number 5\n");
    shell(&sandbox, "", "sh copy/test.sh --bisect", &[("COMPILER", "./absent")]).status(125);
}
