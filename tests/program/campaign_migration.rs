//! Folders that earlier releases wrote, without their rendered findings. `fakes/format-1` has two
//! shards of one campaign, of which the second was interrupted before it shrank anything.
//! `fakes/format-2` has a campaign on a target file, with originals that fail.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::fakes::{Campaigns as _, HAS_HINT, HAS_INLINE};
use crate::sandbox::{PROGRAM, Run, Sandbox};

const CRASH: &str = "crash-signal-sigsegv-setfunctioncontrol-242ec741";
const REJECTION: &str = "rejection-bad-hint-24084a9f";

/// The stored folders, and the compiler that they were made with.
fn stored(format: u32) -> Sandbox {
    let sandbox = Sandbox::empty();
    let source = &format!("{}/tests/program/fakes/format-{format}/.", env!("CARGO_MANIFEST_DIR"));
    sandbox.tool("cp", ["-R", source, "."]).success();
    sandbox.compiler(&format!(
        r#"{HAS_INLINE} && kill -SEGV $$
        {HAS_HINT} && echo error: bad hint >&2 && exit 1
        cp "$1" "$2"
        [ {format} = 2 ] && has OpBitReverse &&
            echo "$text" | sed s/OpBitReverse/OpNot/ | spirv-as --target-env spv1.0 -o "$2" -"#
    ));
    sandbox.tool("mv", ["cc", "fake-cc"]).success();
    sandbox
}

/// The stored commands look for the compiler and for us on `PATH`.
fn path(sandbox: &Sandbox) -> String {
    let own = Path::new(PROGRAM).parent().unwrap().display();
    format!("{}:{own}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap())
}

fn run(sandbox: &Sandbox, args: &str) -> Run {
    Run::of(sandbox.command().env("PATH", path(sandbox)).args(args.split(' ')))
}

fn script(sandbox: &Sandbox, name: &str) -> Run {
    let (path, script) =
        (format!("PATH={}", path(sandbox)), format!("bugs/findings/{name}/test.sh"));
    sandbox.tool("env", [&path, "FAKE_TOKEN=other", &script])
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
    let sandbox = stored(1);
    sandbox.run("report shard-1 -o bugs").status(2);
    assert_extends(&sandbox.report("bugs"), &sandbox.report("shard-1"));
    assert_eq!(sandbox.list("bugs/findings"), [CRASH, REJECTION]);
    let variant = format!("bugs/findings/{REJECTION}/variant.spv");
    sandbox.assert_same(&variant, "shard-1/state/samples/1d915978-2-shrunk/variant.spv");
}

#[test]
fn they_resume_and_merge_with_their_names() {
    let sandbox = stored(1);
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
fn they_resume_as_a_new_campaign_on_all_the_shaders_that_they_are_given() {
    let sandbox = stored(1);
    sandbox.add_shader("maze_walk", "shaders/deeper/c");
    resume(&sandbox, 1, 10).status(2);
    assert_eq!(sandbox.report("shard-1")["variants"], 5);
    assert_eq!(sandbox.column("shard-1", "originals", "oracle"), ["interpreter"; 3]);
}

#[test]
fn they_are_retested_on_the_command_that_they_describe() {
    let sandbox = stored(1);
    run(&sandbox, "retest shard-1").fails_with("give --trust");
    let retest = run(&sandbox, "retest shard-1 --trust").status(2).says("target: fake-cc {} {out}");
    assert_eq!(retest.stdout().matches("still fails").count(), 2);
    run(&sandbox, "retest shard-1 -- cp {} {out}").success();
    assert_eq!(sandbox.column("shard-1", "fixed", "name"), [CRASH, REJECTION]);
}

#[test]
fn a_folder_of_format_2_opens_with_every_finding_name_and_file() {
    let sandbox = stored(2);
    let (mut old, samples) = (sandbox.report("bugs"), sandbox.list("bugs/state/samples"));
    let modules = |sample: &String| {
        let names = sandbox.list(&format!("bugs/state/samples/{sample}")).into_iter();
        let names = names.filter(|name| name.ends_with(".spv"));
        Vec::from_iter(
            names.map(|name| sandbox.read(&format!("bugs/state/samples/{sample}/{name}"))),
        )
    };
    let before = BTreeSet::from_iter(samples.iter().map(modules));
    // The names come from the state alone.
    std::fs::remove_file(sandbox.path("bugs/report.json")).unwrap();
    for _ in 0..2 {
        sandbox.run("report bugs -o bugs").status(2);
        old = serde_json::from_str(&old.to_string().replace("swordfish", "$FAKE_TOKEN")).unwrap();
        assert_extends(&sandbox.report("bugs"), &old);
        assert!(
            BTreeSet::from_iter(sandbox.list("bugs/state/samples").iter().map(modules)) == before
        );
    }
    assert_eq!(sandbox.list("bugs/findings").len(), 3);
    for name in sandbox.list("bugs/findings") {
        assert!(!sandbox.text(&format!("bugs/findings/{name}/test.sh")).contains("swordfish"));
        script(&sandbox, &name).success();
    }
}

#[test]
fn a_folder_of_format_2_resumes_and_its_names_go_on_muting() {
    let sandbox = stored(2);
    let names = sandbox.column("bugs", "findings", "name");
    let passes = "--passes adjust-function-controls,adjust-selection-controls";
    let campaign = format!("campaign shaders -o bugs --timeout 5m {passes} --target fake.toml");
    run(&sandbox, &format!("{campaign} --count 24")).status(2).says("still fails");
    assert_eq!(sandbox.column("bugs", "findings", "name"), names);
    assert_eq!(sandbox.report("bugs")["variants"], 24);
    for name in sandbox.list("bugs/findings") {
        assert!(sandbox.text(&format!("bugs/findings/{name}/test.sh")).contains("$FAKE_TOKEN"));
        script(&sandbox, &name).success();
    }
    sandbox.write("known", sandbox.list("bugs/findings").join("\n"));
    run(&sandbox, &format!("{campaign} --count 40 --known known")).success();
}
