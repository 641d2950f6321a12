//! What a finding's folder gives the person who must file the bug or fix it.

use crate::fakes::{Campaigns as _, HAS_HINT, hinting, with_compiler};
use crate::sandbox::{Run, Sandbox};

fn campaign(sandbox: &Sandbox, rest: &str) -> Run {
    sandbox.run(&format!("{} -o bugs {rest}", hinting()))
}

#[test]
fn a_finding_is_reduced_and_its_script_tells_when_the_bug_is_gone() {
    // The compiler sees only valid modules.
    let sandbox = with_compiler(&format!(
        r#"spirv-val --target-env vulkan1.0 "$1" || touch invalid
        {HAS_HINT} && echo "error: it's a bad \$(hint) %$$" >&2 && exit 3"#
    ));
    campaign(&sandbox, "--count 40 -- ./cc {}").status(2).says("reduced to ");
    let (finding, folder) = sandbox.only_finding();
    assert!(!sandbox.exists("invalid"));
    assert!(finding["reduced"]["instructions"].as_u64().unwrap() < 25, "{finding}");
    assert_eq!(finding["reduced"]["is_complete"], true);

    let file = |name: &str| format!("{folder}/{name}");
    let assembly = sandbox.text(&file("reduced.spvasm"));
    assert!(assembly.contains("Flatten") && sandbox.text(&file("README.md")).contains(&assembly));
    let assemble = ["--target-env", "spv1.0", &file("reduced.spvasm"), "-o", "again.spv"];
    sandbox.tool("spirv-as", assemble).success();
    sandbox.tool("./cc", ["again.spv"]).status(3);

    sandbox.test_script(&folder).success();
    sandbox.tool(&format!("./{}", file("test.sh")), [file("original.spv")]).status(1);
    for (other_build, status) in [("", 1), ("echo error: no licence >&2; exit 3", 125)] {
        sandbox.compiler(other_build);
        sandbox.test_script(&folder).status(status);
    }
    sandbox.tool(&format!("./{}", file("test.sh")), ["missing.spv"]).status(125);
    std::fs::remove_file(sandbox.path("cc")).unwrap();
    sandbox.test_script(&folder).status(125);
}

#[test]
fn a_report_has_a_short_title_and_no_path_of_this_machine() {
    let sandbox = with_compiler(&format!(
        r#"{HAS_HINT} && echo "error: $(seq -s ' no hint ' 50) in $PWD/src/hint.c" >&2 && exit 1"#
    ));
    campaign(&sandbox, &format!("--count 40 -- {} {{}}", sandbox.path("cc").display())).status(2);
    let readme = sandbox.text(&format!("{}/README.md", sandbox.only_finding().1));
    assert!(readme.lines().next().unwrap().chars().count() < 110, "{readme}");
    let local = sandbox.path("").display().to_string();
    for text in [readme, sandbox.text("bugs/index.html")] {
        assert!(text.contains("cc reduced.spv") && text.contains("cc --version: fake 1.2"));
        assert!(!text.contains(&local), "{text}");
    }
}

#[test]
fn an_original_that_crashes_the_target_is_a_finding_in_every_shard_and_counts_once() {
    let sandbox =
        with_compiler("has OpMatrixTimesVector && echo fatal: no matrix >&2 && kill -ABRT $$");
    sandbox.add_shader("matrix_chain", "shaders/c");
    for shard in ["1/2", "1/2", "2/2"] {
        let flags = format!("-o {} --shard {shard} --count 2 -- ./cc {{}}", &shard[..1]);
        sandbox.run(&format!("{} {flags}", hinting())).status(2);
    }
    sandbox.run("report 1 2 -o bugs").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(
        (&finding["title"], &finding["shader"]),
        (&"crash: no matrix".into(), &"c.spv".into())
    );
    assert_eq!((&finding["steps"], &finding["hits"]), (&0.into(), &1.into()));
    assert!(sandbox.text(&format!("{folder}/reduced.spvasm")).contains("OpMatrixTimesVector"));
    sandbox.test_script(&folder).success();
    sandbox
        .run("campaign shaders/c.spv -o all -- ./cc {}")
        .status(2)
        .says("every original was set aside");
}

#[test]
fn a_failure_that_comes_only_sometimes_says_how_often() {
    // Of the runs that could fail, the first two do and then every other one.
    let sandbox = with_compiler(&format!(
        r#"{HAS_HINT} || exit 0
        calls=$(dirname "$0")/calls; echo >>"$calls"; n=$(wc -l <"$calls")
        [ $n = 1 ] || [ $((n % 2)) = 0 ] && echo error: bad luck >&2 && exit 1"#
    ));
    campaign(&sandbox, "--count 20 -j 1 -- ./cc {}").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["frequency"], serde_json::json!({ "failures": 10, "runs": 20 }));
    assert_eq!(finding["shrinking"], "partly-shrunk");
    assert_eq!(finding["reduced"]["is_complete"], false);
    assert!(sandbox.text(&format!("{folder}/README.md")).contains("in 10 of 20 runs"));
    for _ in 0..2 {
        sandbox.test_script(&folder).success();
        sandbox.run("retest bugs").status(2);
    }
}
