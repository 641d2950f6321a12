//! Compilers that misbehave and folders that are damaged: no green run, and nothing lost.

use std::process::Stdio;

use crate::fakes::{
    Campaigns as _, HAS_HINT, IS_ORIGINAL, hinting, on_stopped_clock, passing, with_compiler,
};
use crate::sandbox::{Run, Sandbox, wait_until};

const RANDOM_WORD: &str = "$(tr -dc a-z </dev/urandom | head -c 12)";

fn campaign(sandbox: &Sandbox, rest: &str) -> Run {
    sandbox.run(&format!("{} -o bugs {rest} -- ./cc {{}}", hinting()))
}

fn with_one_finding() -> Sandbox {
    let sandbox =
        with_compiler(&format!(r#"{HAS_HINT} && echo "error: $1: bad hint 12" >&2 && exit 1"#));
    campaign(&sandbox, "--count 12").status(2);
    sandbox
}

#[test]
fn a_message_with_random_words_and_escapes_is_one_clean_finding() {
    let link = r"\033]8;;https://example.org\033\\bad\033]8;;\007";
    let sandbox = with_compiler(&format!(
        r#"{HAS_HINT} && printf 'error: job %s: {link} hint\n' {RANDOM_WORD} >&2 && exit 1"#
    ));
    campaign(&sandbox, "--count 12").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["title"], "rejection: job ‹…› bad hint");
    assert_eq!(finding["steps"], 1);
    assert!(!sandbox.text(&format!("{folder}/README.md")).contains('\x1b'));
    sandbox.test_script(&folder).success();
    assert!(sandbox.run("retest bugs").status(2).stdout().contains("still fails"));
}

#[test]
fn messages_that_come_once_leave_room_for_a_real_one() {
    let sandbox = with_compiler("");
    // Every second call fails, so that no failure comes again.
    let body = format!(
        "[ $1 = --version ] || {IS_ORIGINAL} && exit
        [ -e broken ] && echo error: real >&2 && exit 1
        [ -s odd ] && : >odd && exit
        echo x >odd; echo error: {RANDOM_WORD} >&2; exit 1"
    );
    sandbox.script("cc", &body);
    let flags = "-j 1 --passes split-blocks --validator true --count";
    campaign(&sandbox, &format!("{flags} 305")).fails_with("no test on the target counted");
    sandbox.write("broken", "");
    campaign(&sandbox, &format!("{flags} 306")).status(2).says("found rejection: real");
}

#[test]
fn a_compiler_that_stops_working_is_an_error() {
    for failure in ["exec ./gone", "{ echo error: no licence >&2; exit 1; }"] {
        let sandbox =
            with_compiler(&format!("echo >>calls; [ $(wc -l <calls) -gt 5 ] && {failure}"));
        campaign(&sandbox, "--count 9 -j 1").fails_with("the target has stopped working");
        assert_eq!(sandbox.report("bugs")["variants"], 3);
        assert!(sandbox.list("bugs/findings").is_empty());
    }
}

#[test]
fn a_damaged_sample_is_restored_or_found_again() {
    let sandbox = with_one_finding();
    let (finding, folder) = sandbox.only_finding();
    let sample = format!("bugs/state/samples/{}", sandbox.list("bugs/state/samples")[0]);
    let (kept, shown) = (format!("{sample}/variant.spv"), format!("{folder}/variant.spv"));
    let variant = sandbox.read(&shown);
    sandbox.write(&kept, "");
    sandbox.run("report bugs -o bugs").status(2).says("restored from its finding");
    assert!(sandbox.read(&kept) == variant && sandbox.read(&shown) == variant);

    sandbox.write(&kept, &variant[..40]);
    sandbox.write(&shown, "");
    sandbox.run("report bugs -o copy").status(2).says("cannot be tested again");
    // It is never forgotten, and never fixed.
    for _ in 0..2 {
        sandbox.run("retest bugs -- true {}").fails_with("its files are damaged");
    }
    campaign(&sandbox, "--count 12").status(2);
    let again = sandbox.only_finding().0;
    assert_eq!((&again["name"], &again["hits"]), (&finding["name"], &finding["hits"]));
    sandbox.run("retest bugs -- true {}").success();
}

#[test]
fn known_lines_mute_as_people_write_them() {
    let sandbox = with_one_finding();
    let (_, folder) = sandbox.only_finding();
    for line in [
        "bad hint  # issue 7",
        &format!("{folder}/"),
        "error: /tmp/x/variant.spv: bad hint 12",
        "bad\u{a0}hint",
        "# ours\rother\rbad hint\r",
    ] {
        sandbox.write("known", line);
        sandbox.run("report bugs -o bugs --known known").success();
    }
    sandbox.write("known", "12");
    sandbox.run("report bugs -o bugs --known known").status(2).says("mutes nothing: 12");
}

#[test]
fn shards_that_overlap_are_not_merged() {
    let sandbox = with_compiler("");
    for (folder, shard) in [("a", "1/2"), ("b", "3/4"), ("c", "2/4")] {
        let flags = format!("-o {folder} --shard {shard} --count 4 -- ./cc {{}}");
        sandbox.run(&format!("{} {flags}", hinting())).success();
    }
    sandbox.run("report a b -o bugs").fails_with("3/4 in 'b' overlaps the shard 1/2");
    sandbox.run("report a c -o bugs").fails_with("the shard 4/4 is missing");
}

#[test]
fn a_compiler_that_takes_too_much_memory_is_a_finding() {
    // `tail` holds the line until its input ends.
    let sandbox = with_compiler("{ head -c 40000000 /dev/zero; sleep 1000; } | tail -n 1");
    let flags = "-o bugs --count 1 --memory-limit 30 --timeout 5m -- ./cc {}";
    let mut campaign = sandbox.command();
    campaign.args(["campaign", "shaders/a.spv"]).args(flags.split(' ')).stderr(Stdio::null());
    let mut child = campaign.stdout(Stdio::null()).spawn().unwrap();
    let is_found =
        || sandbox.text("bugs/report.json").contains("\"title\": \"crash: over the memory");
    wait_until(|| sandbox.exists("bugs/report.json") && is_found());
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn after_sigkill_no_target_or_temporary_folder_stays() {
    let sandbox = with_compiler("sleep 1000 & echo $! >id; mv id sleeper; wait");
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    let flags = format!("{} -o bugs -j 1 -- ./cc {{}}", hinting());
    let mut command = sandbox.command();
    let mut child =
        command.args(flags.split(' ')).env("TMPDIR", sandbox.path("tmp")).spawn().unwrap();
    wait_until(|| sandbox.exists("sleeper"));
    child.kill().unwrap();
    child.wait().unwrap();
    let status = format!("/proc/{}/status", sandbox.text("sleeper").trim());
    let is_dead = || std::fs::read_to_string(&status).map_or(true, |it| it.contains("zombie"));
    wait_until(|| is_dead() && sandbox.list("tmp").is_empty());
}

#[test]
fn a_test_that_outlasts_the_campaign_is_no_success_and_is_run_again() {
    let sandbox = with_compiler(&format!(
        "{IS_ORIGINAL} || [ -e awake ] || {{ {}; sleep 1000; }}",
        passing(100)
    ));
    // Were the campaign to wait for the test, it would end with a hang as its finding.
    on_stopped_clock(&sandbox, "--time 1s -j 1 --passes split-blocks").fails_with("may be a hang");
    assert_eq!(sandbox.report("bugs")["variants"], 0);
    sandbox.write("awake", "");
    campaign(&sandbox, "--count 2 --passes split-blocks").success();
}

#[test]
fn a_reduction_that_was_cut_short_goes_on_at_the_next_start() {
    let sandbox = with_compiler(&format!(
        "{IS_ORIGINAL} && exit
        {HAS_HINT} || exit 0
        # Only the reducer makes a module that is smaller than the originals.
        [ -e quick ] || [ $(wc -c <\"$1\") -gt 1000 ] || {{ {}; sleep 1000; }}
        echo error: hint >&2; exit 1",
        passing(100)
    ));
    let sample = |field: &str| sandbox.only_finding().0["reduced"][field].clone();
    on_stopped_clock(&sandbox, "--time 2s --count 8 -j 1").status(2);
    assert_ne!(sample("is_complete"), true);
    sandbox.write("quick", "");
    campaign(&sandbox, "--count 8").status(2);
    assert_eq!(sample("is_complete"), true);
}
