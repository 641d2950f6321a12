//! A campaign's folder over time: muting, resuming and merging. One test needs GNU `parallel`.

use std::os::unix::process::ExitStatusExt as _;

use serde_json::Value;

use crate::common::seed;
use crate::fakes::{
    Campaigns as _, HAS_HINT, HAS_INLINE, IS_ORIGINAL, hinting, on_stopped_clock, passing,
    with_compiler,
};
use crate::sandbox::{PROGRAM, Run, Sandbox};

const TITLES: [&str; 2] = ["rejection: bad hint", "rejection: bad inlining"];

fn two_bugs() -> String {
    format!(
        "{HAS_INLINE} && echo error: bad inlining >&2 && exit 1
        {HAS_HINT} && echo error: bad hint >&2 && exit 1"
    )
}

fn campaign(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.run(&format!("{} {flags} -- ./cc {{}}", hinting()))
}

/// What must not depend on how the work was split.
fn outcome(sandbox: &Sandbox, folder: &str) -> (Value, [Vec<Value>; 4]) {
    let fields = ["name", "hits", "steps", "shrinking"];
    let columns = fields.map(|field| sandbox.column(folder, "findings", field));
    assert_eq!(columns[0], sandbox.list(&format!("{folder}/findings")));
    (sandbox.report(folder)["variants"].clone(), columns)
}

#[test]
fn known_findings_are_muted_for_as_long_as_the_file_is_given() {
    let sandbox = with_compiler(&two_bugs());
    sandbox.write("known", "# reported\n\nbad hint\n");
    campaign(&sandbox, "-o bugs --count 60 --known known").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["title"], TITLES[1]);
    assert_eq!(sandbox.column("bugs", "muted", "title"), [TITLES[0]]);
    assert_eq!(sandbox.column("bugs", "muted", "shrinking"), ["unshrunk"]);

    sandbox.write(&format!("{folder}/notes.txt"), "mine");
    sandbox.write("known", format!("bad hint\n{}\n", finding["name"].as_str().unwrap()));
    campaign(&sandbox, "-o bugs --count 60 --known known").success();
    assert_eq!(sandbox.list(&folder), ["notes.txt"]);

    campaign(&sandbox, "-o bugs --count 60").status(2);
    assert_eq!(sandbox.column("bugs", "findings", "title"), TITLES);
    assert!(sandbox.exists(&format!("{folder}/variant.spv")));
    assert_eq!(sandbox.text(&format!("{folder}/notes.txt")), "mine");
}

#[test]
fn the_same_command_carries_on_after_a_kill_or_an_interrupt() {
    // Once armed, the compiler waits for a finding to be published and then signals the campaign.
    let sandbox = with_compiler(&format!(
        r#"if [ -e armed ] && [ -n "$(ls bugs/state/samples)" ]; then
            until [ -n "$(ls bugs/findings)" ]; do sleep 0.1; done
            kill -$(cat armed) $PPID; exit
        fi
        {}"#,
        two_bugs()
    ));
    campaign(&sandbox, "-o whole --count 60").status(2);
    for signal in [libc::SIGKILL, libc::SIGTERM] {
        sandbox.write("armed", signal.to_string());
        let flags = "-o bugs --count 60 -j 1";
        assert_eq!(campaign(&sandbox, flags).output.status.signal(), Some(signal));
        assert!(sandbox.report("bugs")["variants"].as_u64().unwrap() < 60);
        sandbox.run("report bugs -o copy").status(2);

        std::fs::remove_file(sandbox.path("armed")).unwrap();
        campaign(&sandbox, flags).status(2);
        assert_eq!(outcome(&sandbox, "bugs"), outcome(&sandbox, "whole"));
        std::fs::remove_dir_all(sandbox.path("bugs")).unwrap();
    }
}

#[test]
fn the_same_command_carries_on_after_a_write_has_failed() {
    // Before the first variant fails, the compiler puts a file where the paths of findings go. Only
    // a finding is written there, so no other write can race with that.
    let sandbox = with_compiler(&format!(
        "[ -e armed ] && [ -e bugs/index.html ] && rm armed && echo >bugs/state/paths
        {}",
        two_bugs()
    ));
    campaign(&sandbox, "-o whole --count 60").status(2);
    sandbox.write("armed", "");
    campaign(&sandbox, "-o bugs --count 60 -j 1").status(2).says("cannot create the folder");
    std::fs::remove_file(sandbox.path("bugs/state/paths")).unwrap();
    campaign(&sandbox, "-o bugs --count 60").status(2);
    assert_eq!(outcome(&sandbox, "bugs"), outcome(&sandbox, "whole"));
}

#[test]
fn shards_under_gnu_parallel_merge_to_what_one_run_finds() {
    let sandbox = with_compiler(&two_bugs());
    campaign(&sandbox, "-o whole --count 60").status(2);
    let shard =
        format!("{} -o shard-@ --count 60 -j 1 --shard @/3 -- ./cc {{}} ::: 1 2 3", hinting());
    sandbox.tool("parallel", ["-q", "-I@", PROGRAM].into_iter().chain(shard.split(' ')));
    assert_eq!(sandbox.report("shard-2")["variants"], 20);

    // A folder that is named twice, or is in the output already, counts once.
    sandbox.run("report shard-1 shard-2 shard-1 -o merged").status(2);
    sandbox.run("report shard-3 shard-2 -o merged").status(2);
    assert_eq!(sandbox.column("merged", "findings", "title"), TITLES);
    assert_eq!(outcome(&sandbox, "merged"), outcome(&sandbox, "whole"));
    campaign(&sandbox, "-o merged --count 60").fails_with("merged from several");
}

#[test]
fn a_merge_of_many_shards_copies_few_samples_and_loses_no_finding() {
    let sandbox = with_compiler(&two_bugs());
    campaign(&sandbox, "-o whole --count 120").status(2);
    let shards = Vec::from_iter((1..=6).map(|index| format!("shard-{index}")));
    for (index, shard) in (1..).zip(&shards) {
        campaign(&sandbox, &format!("-o {shard} --count 120 --shard {index}/6"));
    }
    let samples = |folder: &str| sandbox.list(&format!("{folder}/state/samples")).len();
    assert!(shards.iter().map(|shard| samples(shard)).sum::<usize>() > 3 * TITLES.len());

    sandbox.run(&format!("report {} -o merged", shards.join(" "))).status(2);
    sandbox.run("report merged -o again").status(2);
    for folder in ["merged", "again"] {
        assert!(samples(folder) <= 3 * TITLES.len());
        assert_eq!(outcome(&sandbox, folder), outcome(&sandbox, "whole"));
    }
    sandbox.run("retest merged").status(2);
    sandbox.run("retest merged -- true {}").success();
}

#[test]
fn a_count_is_a_total_and_few_repeats_are_kept() {
    let sandbox = with_compiler(&format!("echo >>calls\n{}", two_bugs()));
    campaign(&sandbox, "-o bugs --count 50").status(2);
    campaign(&sandbox, "-o bugs --count 100").status(2);
    assert_eq!(sandbox.report("bugs")["variants"], 100);
    assert_eq!(sandbox.list("bugs/state/samples").len(), 2);

    sandbox.write("calls", "");
    campaign(&sandbox, "-o bugs --count 100").status(2);
    assert_eq!(sandbox.text("calls"), "\n\n", "only the two originals are tried again");
}

#[test]
fn findings_are_reduced_even_when_the_time_is_up() {
    // Every variant fails, and the first outlasts the campaign's time.
    let sandbox = with_compiler(&format!(
        "{IS_ORIGINAL} && exit
        mkdir slow 2>&- && {}
        echo error: no variants >&2; exit 1",
        passing(6)
    ));
    on_stopped_clock(&sandbox, "--time 5s -j 1 --passes split-blocks").status(2);
    assert!(sandbox.only_finding().0["reduced"].is_object());
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    let sandbox = with_compiler("");
    campaign(&sandbox, "-o bugs --count 2").success();
    let other_seed = format!("-o bugs --count 2 --seed {}", seed(5));
    campaign(&sandbox, &other_seed).fails_with(&format!("its seed is {}", seed(0)));
    sandbox
        .run(&format!("{} -o bugs -- true {{}}", hinting()))
        .fails_with("its target is `./cc {}`");
    sandbox.add_shader("maze_walk", "shaders/b");
    campaign(&sandbox, "-o bugs --count 2").fails_with("other shaders");

    sandbox.write("site/index.html", "mine");
    campaign(&sandbox, "-o site --count 2").fails_with("'index.html' would be replaced");
    sandbox.run("report site -o merged").fails_with("'site' holds no campaign");
    for (state, message) in [("{\"format\":1,", "is damaged"), ("{\"format\":4}", "newer release")]
    {
        sandbox.write("bugs/state/campaign.json", state);
        campaign(&sandbox, "-o bugs --count 2").fails_with(message);
        sandbox.run("report bugs -o merged").fails_with(message);
        assert_eq!(sandbox.text("bugs/state/campaign.json"), state);
    }
}

#[test]
fn a_folder_takes_one_campaign_at_a_time() {
    let sandbox = with_compiler(&format!("'{PROGRAM}' report bugs -o bugs 2>said"));
    campaign(&sandbox, "-o bugs --count 1 -j 1").success();
    assert!(sandbox.text("said").contains("another campaign is running in 'bugs'"));
}
