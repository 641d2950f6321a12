//! `export`, and `retest` on a regression suite.

use crate::fakes::{Campaigns as _, add_shader};
use crate::sandbox::{Sandbox, lavapipe};

const WRONG: &str = "s/OpBitwiseXor/OpBitwiseOr/";

fn compiler(sandbox: &Sandbox, line: u32, script: &str) {
    sandbox.compiler(&format!(
        r#"has OpNot && [ {line} != 0 ] && echo "panicked at src/fold.rs:{line}:5:" >&2 && exit 101
        echo "$text" | sed '{script}' | spirv-as --target-env spv1.0 -o "$2" -"#
    ));
}

/// A suite of a crash and a wrong result, whose campaign has gone. Gives the path of the second.
fn with_suite() -> (Sandbox, String) {
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "a", "data[0] = data[1] ^ data[1];");
    add_shader(&sandbox, "b", "data[0] = ~data[1];");
    compiler(&sandbox, 10, WRONG);
    let program = sandbox.path("cc").display().to_string();
    sandbox.run(&format!("campaign shaders -o bugs --count 0 -- {program} {{}} {{out}}")).status(2);
    assert_eq!(
        sandbox.run("export bugs -o suite").success().stdout(),
        "2 tests written to suite\n"
    );
    assert!(sandbox.run("export bugs -o suite").success().stdout().contains("2 more were there"));
    std::fs::remove_dir_all(sandbox.path("bugs")).unwrap();
    let [_, wrong] = &sandbox.list("suite")[..] else { panic!() };
    let path = format!("suite/{wrong}");
    let text = sandbox.text(&path);
    assert!(
        ["OpBitwiseXor", "[[buffer]]", "[expected]"].iter().all(|it| text.contains(it)),
        "{text}"
    );
    assert!(!text.contains(&program), "{text}");
    (sandbox, path)
}

#[test]
fn a_suite_tells_an_expected_failure_from_a_fix_and_from_a_new_one() {
    let (sandbox, wrong) = with_suite();
    let retest = |flags: &str, status, counts: &str| {
        let said = sandbox
            .run(&format!("retest suite {flags} -- ./cc {{}} {{out}}"))
            .status(status)
            .stdout();
        assert!(said.contains(counts), "{said}");
    };
    retest("", 0, "0 passed, 2 failed as expected, 0 fixed, 0 failed anew");
    compiler(&sandbox, 14, "");
    sandbox.write(&wrong, format!("# Reported.\n{}", sandbox.text(&wrong)));
    retest("--update", 0, "0 passed, 1 failed as expected, 1 fixed");
    assert!(sandbox.text(&wrong).starts_with("# Reported."));
    retest("", 0, "1 passed, 1 failed as expected, 0 fixed");
    compiler(&sandbox, 14, WRONG);
    retest("", 2, ": expected 0, got ");
    compiler(&sandbox, 0, "s/OpNot/OpFNegate/");
    retest("", 2, "invalid output");

    let on_driver = format!("retest suite --vulkan --icd {}", lavapipe().display());
    assert!(
        sandbox
            .run(&on_driver)
            .success()
            .stdout()
            .contains("1 passed, 0 failed as expected, 1 fixed")
    );
}

#[test]
fn a_test_that_has_not_been_checked_is_no_pass() {
    let (sandbox, wrong) = with_suite();
    sandbox.run("retest suite").fails_with("give a command, --target or --vulkan");
    sandbox.run("retest shaders -- cp {} {out}").fails_with("no file NAME.test.toml");
    sandbox.run("retest suite -- cat {}").fails_with("the target cannot show wrong result");
    sandbox
        .run("retest suite -- spirv-opt --mistyped {} -o {out}")
        .fails_with("even an empty shader");
    let text = sandbox.text(&wrong);
    let retest = |text: String| {
        sandbox.write(&wrong, text);
        sandbox.run(&format!("retest {wrong} -- cp {{}} {{out}}"))
    };
    retest(format!("\u{feff}{}", text.replace('\n', "\r\n"))).success();
    retest(text.replacen("\" = \"0\"", "\" = \"7\"", 1))
        .fails_with("it expects 7 at set 0 binding 0");
    retest(text.replace("format = 1", "format = 2")).fails_with("of a newer release");
    retest(text.replace("OpBitwiseXor", "OpUnheardOf")).fails_with("its module");
    retest(text[..text.len() / 2].to_owned()).fails_with(&wrong);
}

#[test]
fn a_drivers_report_can_be_filed_as_it_is() {
    // Debian 12's lavapipe ends an invocation's loops after 65,535 iterations.
    let sandbox = Sandbox::empty();
    add_shader(&sandbox, "long", "for (uint i = 0; i < 70000; i++) data[0] += 1;");
    let icd = lavapipe().display().to_string();
    sandbox
        .run(&format!("campaign shaders -o bugs --count 0 --timeout 5m --vulkan --icd {icd}"))
        .status(2);
    let (finding, folder) = sandbox.only_finding();
    assert!(finding["title"].as_str().unwrap().starts_with("llvmpipe: wrong result"), "{finding}");
    let text = sandbox.text(&format!("{folder}/README.md"));
    for part in [": expected ", ", got ", "```glsl\n#version 460", "```text\n#!amber", "EXPECT "] {
        assert!(text.contains(part), "no {part} in {text}");
    }
    let command = text.split("```sh\n").nth(1).unwrap().lines().next().unwrap();
    let ours = std::path::Path::new(crate::sandbox::PROGRAM).parent().unwrap().display();
    std::fs::rename(sandbox.path(&folder), sandbox.path("copy")).unwrap();
    let run = |command| {
        sandbox
            .tool("sh", ["-c", &format!("cd copy; export PATH={ours}:$PATH ICD={icd}; {command}")])
    };
    run(command).status(2);
    run("sh test.sh").success();
    run("ICD=absent.json sh test.sh").status(125);

    sandbox.run(&format!("retest bugs --icd {icd}")).status(2);
    sandbox.run("retest bugs --icd absent.json").status(1);
    sandbox.run("export bugs -o suite").success();
    let said = sandbox.run(&format!("retest suite --vulkan --icd {icd}")).success().stdout();
    assert!(said.contains("1 failed as expected"), "{said}");
}
