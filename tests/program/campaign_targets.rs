//! Targets that have names: presets, and files with stages, routes and sets of flags.

use crate::fakes::{Campaigns as _, HAS_HINT, hinting, with_compiler};
use crate::sandbox::{Run, Sandbox};

fn campaign(sandbox: &Sandbox, rest: &str) -> Run {
    sandbox.run(&format!("{} -o bugs {rest}", hinting()))
}

fn run_script(sandbox: &Sandbox, folder: &str) -> Run {
    sandbox.tool("env", ["WORD=Flatten", &format!("{folder}/test.sh")])
}

/// Through assembly and back, with a new name for the entry point.
fn with_round_trip(reader: &str) -> Sandbox {
    let sandbox = with_compiler(r#"echo "$text" | sed 's/"main"/"renamed"/' >"$2""#);
    sandbox.script("read", &format!("{reader}\nspirv-as --target-env spv$3 \"$1\" -o \"$2\""));
    let file = r#"
        version = "echo trip 7"
        [[stage]]
        command = "./cc {} {out}"
        output = "txt"
        [[stage]]
        name = "back"
        command = ["./read", "{}", "{out}", "{spirv}"]
        env = { WORD = "Flatten" }"#;
    sandbox.write("trip.toml", file);
    sandbox
}

#[test]
fn a_failure_names_its_stage_and_can_be_run_again() {
    let sandbox =
        with_round_trip(r#"grep -q "Merge.*$WORD" "$1" && echo error: hint >&2 && exit 1"#);
    campaign(&sandbox, "--count 12 --target trip.toml").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["title"], "trip/back: rejection: hint");
    assert_eq!(finding["versions"][0], "echo trip 7: trip 7");
    assert!(sandbox.text(&format!("{folder}/reduced.out.txt")).contains("Flatten"));
    // The value of `WORD` is not in the script.
    sandbox.test_script(&folder).status(125).says("set WORD");
    run_script(&sandbox, &folder).success();
    sandbox.run("retest bugs").status(2).says("/read {} {out}");

    sandbox.script("read", "spirv-as --target-env spv$3 \"$1\" -o \"$2\"");
    run_script(&sandbox, &folder).status(1);
    campaign(&sandbox, "--count 16 --target trip.toml").success().says("fixed: trip/back");
    assert_eq!(sandbox.column("bugs", "routes", "counted"), [16]);
}

#[test]
fn wrong_code_is_found_behind_a_renamed_entry_point() {
    let sandbox = with_round_trip(
        r#"grep -q "Merge.*$WORD" "$1" && sed -i s/OpBitwiseXor/OpBitwiseOr/ "$1""#,
    );
    campaign(&sandbox, "--count 12 --target trip.toml").status(2);
    let (finding, folder) = sandbox.only_finding();
    assert!(finding["title"].as_str().unwrap().starts_with("trip: wrong result"), "{finding}");
    run_script(&sandbox, &folder).success();
}

#[test]
fn every_target_gets_the_same_variants_in_shards_that_merge() {
    let sandbox = with_compiler(r#"cksum <"$1" >>"$2""#);
    for name in ["one", "two"] {
        sandbox.write(&format!("{name}.toml"), format!("[[stage]]\ncommand = './cc {{}} {name}'"));
    }
    for (shard, targets) in [(1, "one.toml --target two.toml"), (2, "two.toml --target one.toml")] {
        let flags = format!("-o {shard} --shard {shard}/2 --count 10 -j 1 --target {targets}");
        sandbox.run(&format!("{} {flags}", hinting())).success();
    }
    assert_eq!(sandbox.text("one").lines().count(), 2 * 2 + 10);
    sandbox.assert_same("one", "two");
    let summary = sandbox.run("report 1 2 -o bugs").success().stdout();
    assert!(summary.contains("two: 0 found") && summary.contains("100% of 10 tests"), "{summary}");
    assert_eq!(sandbox.report("bugs")["variants"], 10);
}

#[test]
fn random_flags_shrink_with_the_finding() {
    let sandbox = with_compiler(&format!(
        r#"case "$*" in *--bad*) {HAS_HINT} && echo error: bad >&2 && exit 1;; esac"#
    ));
    let file = "random-flags = ['--good', '--bad']\n[[stage]]\ncommand = './cc {} {flags}'";
    sandbox.write("ours.toml", file);
    campaign(&sandbox, "--count 20 --target ours.toml").status(2);
    let (finding, folder) = sandbox.only_finding();
    let command = finding["reduced"]["command"].as_str().unwrap();
    assert!(command.ends_with("cc reduced.spv --bad"), "{command}");
    sandbox.test_script(&folder).success();
}

#[test]
fn a_target_that_was_never_tested_is_no_success() {
    let sandbox = with_compiler("");
    sandbox.write("good.toml", "[[stage]]\ncommand = './cc {}'");
    for (folder, file) in [
        ("refuses", "[[stage]]\ncommand = 'false {}'"),
        ("lacks", "unsupported = ['Shader']\n[[stage]]\ncommand = './cc {}'"),
    ] {
        sandbox.write("bad.toml", file);
        let flags = format!("-o {folder} --count 4 --target good.toml --target bad.toml");
        sandbox.run(&format!("{} {flags}", hinting())).fails_with("no test on 'bad' counted");
        assert_eq!(sandbox.column(folder, "routes", "tests"), [0, 4]);
    }
}

#[test]
fn a_file_reads_as_people_save_it_or_the_message_names_the_cause() {
    let sandbox = with_compiler("");
    let clean = "# Ours.\n[[stage]]\ncommand = './cc {}'\n";
    let wide = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    let saved = [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace(' ', "\u{a0}")];
    for bytes in saved.map(String::into_bytes).into_iter().chain([wide.collect()]) {
        sandbox.write("ours.toml", bytes);
        campaign(&sandbox, "--count 1 --target ours.toml").success();
    }
    for (file, message) in [
        ("", "it has no stage"),
        ("[[stage]]\ncommand = “cc {}”", "straight quotes"),
        ("[[stage]]\ncomand = 'cc {}'", "unknown field `comand`"),
        ("[[stage]]\ncommand = 'cc'", "stage 1: the command needs an argument {}"),
        ("[[stage]]\ncommand = './gone {}'", "cannot run"),
        ("flags = ['-O']\n[[stage]]\ncommand = './cc {}'", "no command has the word {flags}"),
        ("unsupported = ['Int9']\n[[stage]]\ncommand = './cc {}'", "\"Int9\" is no feature"),
    ] {
        sandbox.write("ours.toml", file);
        campaign(&sandbox, "--count 1 --target ours.toml").fails_with(message);
    }
    campaign(&sandbox, "--target spirv-op").fails_with("the presets are spirv-opt");
    campaign(&sandbox, "--target naga -- ./cc {}").fails_with("cannot be used with");
}

#[test]
fn the_preset_for_the_optimiser_runs() {
    let sandbox = with_compiler("");
    sandbox.run(&format!("{} -o bugs --count 3 --target spirv-opt", hinting()));
    let counted = sandbox.column("bugs", "routes", "counted");
    assert!(counted.len() == 3 && counted.iter().all(|count| count != 0), "{counted:?}");
}
