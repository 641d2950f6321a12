//! Generated programs as a campaign's originals.

use crate::common::seed;
use crate::fakes::{Campaigns as _, hinting, with_compiler};
use crate::sandbox::{Sandbox, wait_until};

/// Neither original has these, and the programs that do get wrong results.
fn miscompiling(script: &str) -> Sandbox {
    with_compiler(&format!(
        r#"cp "$1" "$2"
        version=$(echo "$text" | sed -n 's/^; Version: //p')
        wrong=$(echo "$text" | sed '{script}')
        [ "$wrong" = "$text" ] || echo "$wrong" | spirv-as --target-env spv$version -o "$2" -"#
    ))
}

fn titles(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let titles = sandbox.column(folder, "findings", "title");
    titles.iter().map(|title| title.as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_bug_that_generated_programs_meet_is_a_small_finding() {
    let sandbox = miscompiling("s/= OpFNegate/= OpCopyObject/; s/= OpLogicalOr/= OpLogicalAnd/");
    let has_both = |count: u32| {
        sandbox.run(&format!(
            "{} -o bugs --generate --count {count} -j 1 -- ./cc {{}} {{out}}",
            hinting()
        ));
        let titles = titles(&sandbox, "bugs");
        ["OpFNegate", "OpLogicalOr"].iter().all(|op| titles.iter().any(|title| title.contains(op)))
    };
    assert!((10..1000).step_by(10).any(has_both));
    for finding in sandbox.report("bugs")["findings"].as_array().unwrap() {
        let folder = format!("bugs/findings/{}", finding["name"].as_str().unwrap());
        assert_eq!(finding["shader"], "generated");
        assert!(finding["reduced"]["instructions"].as_u64().unwrap() < 100, "{finding}");
        sandbox.test_script(&folder).success();
    }
}

#[test]
fn programs_come_with_no_folder_or_by_a_flag_and_their_rejection_is_a_finding() {
    // Only a generated program can be of a later version.
    let sandbox = with_compiler("has 'Version: 1.[456]' && echo error: too new >&2 && exit 1");
    let campaign = |arguments: &str, folder: &str| {
        let flags = format!("--max-transformations 0 --timeout 5m --seed {} --count 30", seed(0));
        sandbox.run(&format!("campaign {arguments} -o {folder} {flags} -- ./cc {{}}"))
    };
    campaign("shaders", "plain").success();
    for (arguments, folder) in [("", "built-in"), ("shaders --generate", "both")] {
        campaign(arguments, folder).status(2).says("found rejection: too new");
        let findings = sandbox.column(folder, "findings", "reduced");
        assert!(findings.iter().all(|reduced| reduced["instructions"].as_u64().unwrap() < 20));
    }
}

#[test]
fn programs_come_to_do_without_what_a_bare_command_says_that_it_lacks() {
    let sandbox = with_compiler(
        "has 'Capability Int64' || { printf . >>calls; exit; }
        printf x >>calls; echo error: unsupported >&2; exit 1",
    );
    let flags = format!("{} -o bugs --generate -j 1 -- ./cc {{}}", hinting());
    let mut child = sandbox.command().args(flags.split(' ')).spawn().unwrap();
    // Left alone, more than half of the tests have the capability. Afterwards only probes do.
    let is_rare = || {
        let calls = sandbox.text("calls");
        let refusals = |calls: &[u8]| calls.iter().filter(|&&call| call == b'x').count();
        calls.contains('x') && calls.as_bytes().windows(100).any(|calls| refusals(calls) <= 20)
    };
    wait_until(|| sandbox.exists("calls") && is_rare());
    child.kill().unwrap();
    child.wait().unwrap();
}
