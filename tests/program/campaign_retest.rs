//! Running findings again, by `retest` and when a campaign resumes on a new build.

use crate::fakes::{Campaigns as _, hinting, with_compiler};
use crate::sandbox::{Run, Sandbox};

const MATRIX: &str = "has OpMatrixTimesVector && echo fatal: no matrix >&2 && kill -ABRT $$";
const HINT: &str = "has 'OpSelectionMerge.*Flatten' && echo error: bad hint >&2 && exit 1";

fn campaign(sandbox: &Sandbox, count: u32) -> Run {
    sandbox.run(&format!("{} -o bugs --count {count} -- ./cc {{}}", hinting()))
}

#[test]
fn a_finding_still_fails_is_fixed_or_fails_in_another_way() {
    let sandbox = with_compiler(&format!("{MATRIX}\n{HINT}"));
    sandbox.add_shader("matrix_chain", "shaders/c");
    campaign(&sandbox, 30).status(2);
    let retest = |status, expected: [&str; 2]| {
        let said =
            sandbox.run("retest bugs").status(status).says("stored target: ./cc {}").stdout();
        for (outcome, title) in
            expected.into_iter().zip(["crash: no matrix", "rejection: bad hint"])
        {
            assert!(said.contains(&format!("{outcome}: {title}\n")), "{said}");
        }
        said
    };
    retest(2, ["still fails", "still fails"]);

    sandbox.compiler("has OpMatrixTimesVector && echo error: worse >&2 && exit 1");
    assert!(retest(2, ["fails in another way", "fixed"]).contains("reduced.spv: rejection: worse"));
    assert_eq!(sandbox.column("bugs", "fixed", "title"), ["rejection: bad hint"]);
    assert!(sandbox.text("bugs/index.html").contains("fails in another way"));
    sandbox.write("known", "no matrix");
    sandbox.run("retest bugs --known known").success();

    // A fix for the reduced module alone is none.
    sandbox.compiler(&format!("has OpLoopMerge || exit 0\n{MATRIX}"));
    assert!(retest(2, ["still fails", "fixed"]).contains("only variant.spv does"));

    sandbox.run("retest bugs -- true {}").success();
    sandbox.run("report bugs -o copy").success();
    // Those results were not for the campaign's own command.
    campaign(&sandbox, 30).status(2).says("still fails: crash: no matrix");
}

#[test]
fn a_campaign_retests_a_new_build_first_even_if_its_version_is_the_same() {
    let sandbox = with_compiler(HINT);
    campaign(&sandbox, 30).status(2);
    let (_, folder) = sandbox.only_finding();
    sandbox.compiler("");
    campaign(&sandbox, 30).success().says("fixed: rejection: bad hint");
    assert!(sandbox.text(&format!("{folder}/README.md")).contains("Tested again: fixed"));

    // The fix has missed other cases.
    sandbox.compiler(&format!(
        r#"for old in {folder}/*.spv; do cmp -s "$1" $old && [ ! -e found ] && exit 0; done
        {}"#,
        HINT.replace("&& echo", "&& touch found && echo")
    ));
    campaign(&sandbox, 70).status(2).says("fixed: rejection").says("found rejection: bad hint");
    assert_eq!(sandbox.only_finding().1, folder);
}

#[test]
fn a_retest_that_cannot_run_changes_nothing() {
    let sandbox = with_compiler(&format!("cp \"$1\" \"$2\"\n{HINT}"));
    sandbox.run(&format!("{} -o bugs --count 30 -- ./cc {{}} {{out}}", hinting())).status(2);
    let state = sandbox.read("bugs/state/campaign.json");
    std::fs::remove_file(sandbox.path("cc")).unwrap();
    sandbox.run("retest bugs").fails_with("cannot run './cc'");
    sandbox.run("retest bugs -- true {}").fails_with("needs {out}");
    sandbox.run("retest bugs --validator false -- cp {} {out}").fails_with("it is invalid");
    sandbox.run("retest nowhere").fails_with("'nowhere' holds no campaign");
    assert!(sandbox.read("bugs/state/campaign.json") == state && !sandbox.exists("nowhere"));
}
