//! `--shrink`, with shell scripts for tests.

use std::os::unix::process::ExitStatusExt as _;

use serde_json::json;

use crate::common::seeds;
use crate::sandbox::Sandbox;

const SHRINK: &str = "in.spv -o small.spv --shrink big.json";
/// Holds for a module with the constants of two steps of `big.json`.
const HAS_BOTH: &str = r#"grep -q B040 "$1" && grep -q B170 "$1""#;

/// `big.json` adds a float type and 200 constants, whose bytes read B000 to B199.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_shader("empty_main");
    let constants = (0..200).map(|n| {
        let word = u32::from_le_bytes(format!("B{n:03}").into_bytes().try_into().unwrap());
        json!({"addConstantScalar": {"freshId": 101 + n, "typeId": 100, "word": [word]}})
    });
    let float = json!({"addTypeFloat": {"freshId": 100, "width": 32}});
    let steps: Vec<_> = [float].into_iter().chain(constants).collect();
    sandbox.write("big.json", json!({"transformation": steps}).to_string());
    sandbox.script("test", HAS_BOTH);
    sandbox
}

fn step_count(sandbox: &Sandbox, stem: &str) -> usize {
    sandbox.sequence(&format!("{stem}.transformations")).transformation.len()
}

#[track_caller]
fn assert_replays(sandbox: &Sandbox, stem: &str) {
    sandbox.run(&format!("in.spv -o again.spv --replay {stem}.transformations")).success();
    sandbox.assert_same(&format!("{stem}.spv"), "again.spv");
}

fn candidates(sandbox: &Sandbox) -> Vec<String> {
    sandbox.list("").into_iter().filter(|name| name.starts_with("temp_")).collect()
}

/// Opening the pipe `alive` for reading waits for a writer, and reading waits until all are gone.
fn make_pipe(sandbox: &Sandbox) {
    sandbox.tool("mkfifo", ["alive"]).success();
}

#[test]
fn shrinks_a_fuzzed_sequence_of_hundreds_of_steps_to_a_few() {
    let sandbox = Sandbox::with_shader("insertion_sort");
    let selections = r#"$(spirv-dis "$1" | grep -c OpSelectionMerge)"#;
    sandbox.script("test", &format!("now={selections}; set -- in.spv; [ $now -gt {selections} ]"));
    let is_interesting = |seed: &u32| {
        sandbox.run(&format!("in.spv -o big.spv --steps 400 --seed {seed}")).success();
        sandbox.tool("sh", ["test", "big.spv"]).output.status.success()
    };
    let shrunk_length = |_| {
        let run = sandbox.run("in.spv -o small.spv --shrink big.transformations -- ./test");
        run.success().says("shrank 400 steps to");
        sandbox.tool("sh", ["test", "small.spv"]).success();
        sandbox.tool("sh", ["test", "small.twin.spv"]).status(1);
        sandbox.assert_valid("small.spv", "vulkan1.0");
        assert_replays(&sandbox, "small");
        step_count(&sandbox, "small")
    };
    // Some selections truly need more steps, such as one in a donated function.
    let lengths = seeds(0..200).filter(is_interesting).map(shrunk_length);
    assert!(lengths.take(20).any(|length| length <= 12), "none shrinks to a few steps");
}

#[test]
fn writes_the_twin_and_deletes_the_candidates() {
    let sandbox = sandbox();
    sandbox.run(&format!("{SHRINK} -- ./test")).success().says("shrank 201 steps to 3 in");
    sandbox.run("in.spv -o twin.spv --replay small.transformations --replay-range -1").success();
    sandbox.assert_same("small.twin.spv", "twin.spv");
    assert_eq!(candidates(&sandbox), [""; 0]);
}

#[test]
fn keeps_numbered_candidates_on_request_and_overwrites_none() {
    let sandbox = sandbox();
    sandbox.write("temp_0001.spv", "mine");
    sandbox.run(&format!("{SHRINK} --keep-temps ./test")).success();
    assert_eq!(candidates(&sandbox)[..3], ["temp_0000.spv", "temp_0001.spv", "temp_0002.spv"]);
    assert_eq!(sandbox.text("temp_0001.spv"), "mine");
}

#[test]
fn gives_the_same_result_with_several_jobs() {
    let sandbox = sandbox();
    sandbox.run(&format!("{SHRINK} -- ./test")).success();
    sandbox.run("in.spv -o other.spv --shrink big.json --jobs 4 -- ./test").success();
    sandbox.assert_same("small.transformations", "other.transformations");
}

#[test]
fn passes_arguments_and_paths_with_spaces_untouched() {
    let sandbox = sandbox();
    let body =
        format!(r#"[ "$1" = 'a  $b; `c` *' ] && [ "$2" = --flag ] && shift 2 && {HAS_BOTH}"#);
    sandbox.script("my dir/my test", &body);
    let prefix = "--shrinker-temp-file-prefix=my dir/a b;";
    let flags = ["in.spv", "-o", "my dir/the result.spv", "--shrink=big.json", prefix, "--"];
    sandbox
        .run_args([&flags[..], &["my dir/my test", "a  $b; `c` *", "--flag"]].concat())
        .success();
    assert_eq!(step_count(&sandbox, "my dir/the result"), 3);
}

#[test]
fn takes_a_whole_command_line_as_one_argument() {
    let sandbox = sandbox();
    let flags = ["in.spv", "-o", "small.spv", "--shrink=big.json"];
    let test = ["--shrinker-temp-file-prefix=a b;", "LC_ALL=C grep -q 'B040'"];
    sandbox.run_args([&flags[..], &test].concat()).success();
    assert_eq!(step_count(&sandbox, "small"), 2);
}

#[test]
fn says_why_it_cannot_begin() {
    let sandbox = sandbox();
    sandbox.script("never", "echo all is well; echo really >&2; exit 3");
    sandbox.script("broken", "no-such-compiler");
    let shrink = |test| sandbox.run(&format!("{SHRINK} -- {test}"));
    shrink("./never").fails_with("not interesting (exit status 3)").says("all is well\nreally");
    shrink("./missing").fails_with("the test cannot be started").says("./missing");
    shrink("./broken").fails_with("the test cannot be started").says("no-such-compiler");
    let run = sandbox.run(&format!("{SHRINK} --shrinker-temp-file-prefix no/t -- ./test"));
    run.fails_with("cannot write the candidate 'no/t0000.spv'");
    assert!(!sandbox.exists("small.spv"));
}

#[test]
fn gives_the_empty_sequence_if_the_input_is_interesting() {
    let sandbox = sandbox();
    sandbox.run(&format!("{SHRINK} -- true")).success().says("already interesting");
    assert_eq!(step_count(&sandbox, "small"), 0);
    sandbox.assert_same("in.spv", "small.spv");
}

#[test]
fn stops_at_the_step_limit_and_says_that_the_twin_fires() {
    let sandbox = sandbox();
    let run = sandbox.run(&format!("{SHRINK} --shrinker-step-limit=2 -- ./test")).success();
    run.says("step limit 2 was reached").says("fires on the twin 'small.twin.spv' too");
    assert_replays(&sandbox, "small");
}

#[test]
fn sends_only_the_result_to_standard_output() {
    let sandbox = sandbox();
    sandbox.run(&format!("{SHRINK} -- ./test")).success();
    let run = sandbox.run("in.spv -o - --shrink big.json -- ./test").success();
    assert_eq!(run.output.stdout, sandbox.read("small.spv"));
}

#[test]
fn carries_on_from_what_a_killed_run_left() {
    let sandbox = sandbox();
    let kill = r#"echo >>calls; [ $(wc -l <calls) -ne 12 ] || kill -KILL $PPID"#;
    sandbox.script("killer", &format!("{kill}\n{HAS_BOTH}"));
    assert_eq!(sandbox.run(&format!("{SHRINK} -- ./killer")).output.status.signal(), Some(9));
    assert!((4..200).contains(&step_count(&sandbox, "small")));
    assert_replays(&sandbox, "small");

    let interrupted = sandbox.read("small.transformations");
    sandbox.run("in.spv -o small.spv --shrink small.transformations -- ./test").success();
    assert_eq!(step_count(&sandbox, "small"), 3);
    assert_eq!(sandbox.read("small.transformations_old"), interrupted);
    assert!(!sandbox.exists("small.transformations_old2"));
}

#[test]
fn takes_the_test_and_its_candidate_along_when_told_to_stop() {
    let sandbox = sandbox();
    make_pipe(&sandbox);
    let stop = "exec 3>alive; sleep 1000 & kill -TERM $PPID; wait";
    sandbox.script("stopper", &format!("{HAS_BOTH} || {{ {stop}; }}"));
    let command = format!("{SHRINK} -- ./stopper");
    let mut shrinker = sandbox.command().args(command.split(' ')).spawn().unwrap();
    sandbox.read("alive");
    assert_eq!(shrinker.wait().unwrap().signal(), Some(15));
    assert_eq!(candidates(&sandbox), [""; 0]);
    assert_replays(&sandbox, "small");
}

#[test]
fn ends_a_hanging_test_with_its_children() {
    // On a busy machine a healthy test may miss a short limit too, and the result is then larger.
    let shrinks_within = |seconds: &u32| {
        let sandbox = sandbox();
        make_pipe(&sandbox);
        let hang_once = "mkdir hung && exec 3>alive && { sleep 1000 & sleep 1000; }; false";
        sandbox.script("hanger", &format!("{HAS_BOTH} || {{ {hang_once}; }}"));
        let pipe = sandbox.path("alive");
        let reader = std::thread::spawn(|| std::fs::read(pipe));
        let run = sandbox.run(&format!("{SHRINK} --test-timeout {seconds} -- ./hanger"));
        if !run.output.status.success() || step_count(&sandbox, "small") != 3 {
            return false;
        }
        run.says("timed out");
        // The pipe ends only once no child holds it open.
        reader.join().unwrap().is_ok()
    };
    assert!([3, 15, 75].iter().any(shrinks_within));
}

#[test]
fn retries_a_flaky_test() {
    let sandbox = sandbox();
    let every_third = r#"echo >>calls; [ $(($(wc -l <calls) % 3)) -eq 0 ]"#;
    sandbox.script("flaky", &format!("{every_third} && {HAS_BOTH}"));
    sandbox.run(&format!("{SHRINK} -- ./flaky")).fails_with("not interesting");
    sandbox.run(&format!("{SHRINK} --test-retries 2 -- ./flaky")).success();
    assert_eq!(step_count(&sandbox, "small"), 3);
}

#[test]
fn two_shrinks_share_a_folder() {
    let sandbox = sandbox();
    // Each one's first test waits for the other's, so that both candidates exist at once.
    let meet = r#"touch "$1.here"; until [ -e "$2.here" ]; do sleep 0.05; done"#;
    sandbox.script("meet", &format!("{meet}\ngrep -q \"$1\" \"$3\""));
    let shrink = |own: &str, other: &str| {
        let args = format!("in.spv -o {own}.spv --shrink big.json -- ./meet {own} {other}");
        sandbox.run(&args).success();
        assert_eq!(step_count(&sandbox, own), 2);
        sandbox.tool("grep", ["-q", own, &format!("{own}.spv")]).success();
    };
    std::thread::scope(|scope| {
        scope.spawn(|| shrink("B011", "B150"));
        shrink("B150", "B011");
    });
}
