//! Folders that the release with state format 1 wrote. `fakes/format-1` has two shards of one
//! campaign, without their rendered findings. The second was interrupted before it shrank anything.

use serde_json::Value;

use crate::fakes::{Campaigns as _, HAS_HINT, HAS_INLINE, hinting};
use crate::sandbox::{Run, Sandbox};

const CRASH: &str = "crash-signal-sigsegv-setfunctioncontrol-242ec741";
const REJECTION: &str = "rejection-bad-hint-24084a9f";

/// The stored folders, and the compiler that they were made with.
fn stored() -> Sandbox {
    let sandbox = Sandbox::empty();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program/fakes/format-1/.");
    sandbox.tool("cp", ["-R", source, "."]).success();
    sandbox.compiler(&format!(
        r#"{HAS_INLINE} && kill -SEGV $$
        {HAS_HINT} && echo error: bad hint >&2 && exit 1
        cp "$1" "$2""#
    ));
    sandbox.tool("mv", ["cc", "fake-cc"]).success();
    sandbox
}

/// Runs the program with the compiler on `PATH`, where the stored command looks for it.
fn run(sandbox: &Sandbox, args: &str) -> Run {
    let path = format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap());
    Run::of(sandbox.command().env("PATH", path).args(args.split(' ')))
}

fn resume(sandbox: &Sandbox, shard: u32, count: u32) -> Run {
    let passes = "--passes adjust-function-controls,adjust-selection-controls";
    let flags = format!("-o shard-{shard} --shard {shard}/2 --count {count} --timeout 5m {passes}");
    run(sandbox, &format!("campaign shaders {flags} -- fake-cc {{}} {{out}}"))
}

/// Fields may be added, but all that was there must stay.
#[track_caller]
fn assert_extends(new: &Value, old: &Value) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().for_each(|(field, old)| assert_extends(&new[field], old));
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_extends(new, old));
        }
        _ => assert_eq!(new, old),
    }
}

#[test]
fn their_reports_come_out_as_they_did() {
    let sandbox = stored();
    sandbox.run("report shard-1 -o bugs").status(2);
    assert_extends(&sandbox.report("bugs"), &sandbox.report("shard-1"));
    assert_eq!(sandbox.list("bugs/findings"), [CRASH, REJECTION]);
    let variant = format!("bugs/findings/{REJECTION}/variant.spv");
    sandbox.assert_same(&variant, "shard-1/state/samples/1d915978-2-shrunk/variant.spv");
}

#[test]
fn they_resume_and_merge_with_their_names() {
    let sandbox = stored();
    sandbox.run("report shard-1 shard-2 -o bugs").status(2);
    assert_eq!(sandbox.report("bugs")["variants"], 6);

    for shard in [1, 2] {
        resume(&sandbox, shard, 20).status(2);
    }
    assert_eq!(sandbox.list("shard-1/findings"), [CRASH, REJECTION]);
    // A resumed run is still the run that the output holds, and so replaces it.
    sandbox.run("report shard-1 shard-2 -o bugs").status(2);
    assert_eq!(sandbox.report("bugs")["variants"], 20);
    assert_eq!(sandbox.list("bugs/findings"), [CRASH, REJECTION]);
    assert_eq!(sandbox.column("bugs", "findings", "shrinking"), ["minimal"; 2]);
    for name in [CRASH, REJECTION] {
        assert!(sandbox.exists(&format!("bugs/findings/{name}/reduced.spv")), "{name}");
    }
}

#[test]
fn they_resume_on_the_shaders_that_their_release_took() {
    let sandbox = stored();
    sandbox.add_shader("maze_walk", "shaders/deeper/c");
    sandbox.write("shaders/d.comp", "#version 450\nvoid main() {}");
    sandbox.write("shaders/a.json", r#"{"$compute": {"num_groups": [3]}}"#);
    for count in [8, 10] {
        resume(&sandbox, 1, count).status(2).says("2 files not used (d.comp, deeper/c.spv)");
    }
    assert_eq!(sandbox.report("shard-1")["variants"], 5);
}

#[test]
fn they_are_retested_on_the_command_that_they_describe() {
    let sandbox = stored();
    let retest = run(&sandbox, "retest shard-1").status(2).says("target: fake-cc {} {out}");
    assert_eq!(retest.stdout().matches("still fails").count(), 2);
    run(&sandbox, "retest shard-1 -- cp {} {out}").success();
    assert_eq!(sandbox.column("shard-1", "fixed", "name"), [CRASH, REJECTION]);
}

#[test]
fn their_names_mute_the_same_failures_in_a_new_folder() {
    let sandbox = stored();
    sandbox.write("known", format!("{CRASH}\n{REJECTION}\n"));
    let flags = "-o new --count 60 --known known -- fake-cc {} {out}";
    run(&sandbox, &format!("{} {flags}", hinting())).success();
    assert_eq!(sandbox.column("new", "muted", "kind"), ["crash", "rejection"]);
}

#[test]
fn they_keep_to_the_88_kinds_and_a_new_folder_need_not() {
    let sandbox = stored();
    let adds_live_code = |folder: &str| {
        let state = sandbox.text(&format!("{folder}/state/campaign.json"));
        serde_json::from_str::<Value>(&state).unwrap()["runs"][0]["plan"]["adds_live_code"] == true
    };
    resume(&sandbox, 1, 10).status(2);
    assert!(!adds_live_code("shard-1"));

    let begin =
        |flags: &str| run(&sandbox, &format!("campaign shaders {flags} --count 1 -- true {{}}"));
    begin("-o new").success();
    assert!(adds_live_code("new"));
    begin("-o new --khronos-kinds").fails_with("without --khronos-kinds");
    for flags in ["-o kept --khronos-kinds", "-o kept"] {
        begin(flags).success();
        assert!(!adds_live_code("kept"));
    }
}
