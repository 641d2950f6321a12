//! A green run and a "fixed" must be earned, and any failure on a valid module is a finding.

use crate::fakes::{Campaigns as _, HAS_HINT, IS_ORIGINAL, add_shader, hinting, with_compiler};
use crate::sandbox::{Run, Sandbox};

const FAILS_ON_VARIANTS: &str = "kill -SEGV $$";

/// Every variant differs from its original.
fn campaign(sandbox: &Sandbox, rest: &str) -> Run {
    sandbox.run(&format!("{} --passes split-blocks --max-transformations 3 {rest}", hinting()))
}

fn on_variants(body: &str) -> String {
    format!("{IS_ORIGINAL} && exit\n{body}")
}

#[test]
fn a_run_in_which_every_test_is_refused_is_not_green() {
    let sandbox = with_compiler(&on_variants("echo error: feature not supported >&2; exit 1"));
    sandbox.write("ours.toml", "[[stage]]\ncommand = './cc {}'");
    for (folder, target) in [("bare", "-- ./cc {}"), ("file", "--target ours.toml")] {
        campaign(&sandbox, &format!("-o {folder} --count 4 {target}")).fails_with("not tested");
        sandbox.run(&format!("report {folder} -o {folder}")).fails_with("not tested");
    }
}

#[test]
fn a_target_file_lists_limits_in_any_words_but_a_crash_is_never_one() {
    let refuse = "echo error: at most 8 hints >&2";
    let sandbox = with_compiler(&format!("{HAS_HINT} && {refuse} && exit 1"));
    sandbox.write("ours.toml", "limits = ['at most 4 hints']\n[[stage]]\ncommand = './cc {}'");
    let campaign = format!("{} -o bugs --count 30 --target ours.toml", hinting());
    sandbox.run(&campaign).success();
    assert_eq!(sandbox.column("bugs", "unsupported", "message"), ["ours: at most N hints"]);
    sandbox.compiler(&format!("{HAS_HINT} && {refuse} unsupported && kill -ABRT $$"));
    sandbox.run(&campaign).status(2).says("found ours: crash: at most");
}

#[test]
fn an_original_whose_results_are_all_open_is_said_to_be_unchecked() {
    let sandbox = Sandbox::empty();
    let source = "#version 450\nlayout(location = 0) out vec4 colour;
        void main() { colour = sin(gl_FragCoord.xyxy * vec4(7, 9, 11, 13) + 20); }";
    sandbox.write("shaders/noise.frag", source);
    campaign(&sandbox, "-o bugs --count 1 -- cp {} {out}").says("'noise.frag' are not checked");
    assert_eq!(sandbox.column("bugs", "originals", "oracle"), ["none"]);
}

#[test]
fn a_count_that_has_been_reached_does_not_excuse_a_new_build() {
    // The digest of a build cannot see what a wrapper calls.
    for changed in ["cc", "inner"] {
        let sandbox = with_compiler(&on_variants("./inner"));
        sandbox.script("inner", "");
        campaign(&sandbox, "-o bugs --count 3 -- ./cc {}").success();
        match changed {
            "cc" => sandbox.compiler(&on_variants(FAILS_ON_VARIANTS)),
            _ => sandbox.script("inner", "kill -SEGV $PPID"),
        }
        campaign(&sandbox, "-o bugs --count 3 -- ./cc {}").status(2);
        assert_eq!(sandbox.report("bugs")["variants"], 3);
    }
}

#[test]
fn a_merge_is_green_only_if_every_shard_is_there_and_has_passed() {
    let sandbox = with_compiler("[ -e down ] && echo error: no licence >&2 && exit 1");
    let shard =
        |index| campaign(&sandbox, &format!("-o {index} --shard {index}/2 --count 4 -- ./cc {{}}"));
    shard(1).success();
    sandbox.run("report 1 -o alone").fails_with("the shard 2/2 is missing");
    sandbox.write("down", "");
    shard(2).status(1);
    sandbox.run("report 1 2 -o bugs").fails_with("the shard 2/2: every original was set aside");
    std::fs::remove_file(sandbox.path("down")).unwrap();
    shard(2).success();
    sandbox.run("report 1 2 -o again").success();
}

#[test]
fn an_open_finding_decides_the_status_whatever_else_went_wrong() {
    let sandbox = with_compiler(&on_variants(FAILS_ON_VARIANTS));
    campaign(&sandbox, "-o bugs --count 1 -- ./cc {}").status(2);
    sandbox.run("report nowhere bugs -o merged").status(2).says("'nowhere' holds no campaign");
    std::fs::remove_file(sandbox.path("cc")).unwrap();
    campaign(&sandbox, "-o bugs --count 2 -- ./cc {}").status(2).says("cannot run './cc'");
}

#[test]
fn an_internal_error_on_an_original_is_a_finding_and_is_reduced() {
    let sandbox = with_compiler("has OpBitReverse && echo internal error: lowering >&2 && exit 1");
    add_shader(&sandbox, "c", "data[0] = bitfieldReverse(data[1]) + data[2];");
    campaign(&sandbox, "-o bugs --count 2 -- ./cc {}").status(2);
    let (finding, _) = sandbox.only_finding();
    assert_eq!(
        (&finding["shader"], &finding["trigger"]),
        (&"c.spv".into(), &"OpBitReverse".into())
    );
}

#[test]
fn an_exact_result_that_becomes_nan_is_wrong_and_fixes_nothing() {
    let giving = |number: &str| {
        format!(
            r#"echo "$text" | sed 's/%float 2.5$/%float {number}/' | spirv-as --target-env spv1.0 -o "$2" -"#
        )
    };
    let sandbox = Sandbox::empty();
    let source = "#version 450\nlayout(binding = 0) buffer Data { float data[2]; };
        void main() { data[gl_WorkGroupID.x] = 2.5; }";
    sandbox.write("shaders/a.comp", source);
    sandbox.compiler(&giving("3.5"));
    campaign(&sandbox, "-o bugs --count 0 -- ./cc {} {out}").status(2);
    sandbox.compiler(&giving("0x1.8p+128"));
    sandbox.run("retest bugs").status(2);
    campaign(&sandbox, "-o other --count 0 -- ./cc {} {out}").status(2);
}

#[test]
fn a_named_pipe_for_an_output_is_a_missing_output() {
    let sandbox = with_compiler(r#"mkfifo "$2""#);
    campaign(&sandbox, "-o bugs --count 0 -- ./cc {} {out}")
        .status(2)
        .says("no module was written");
    sandbox.test_script(&sandbox.only_finding().1).success();
}

#[test]
fn a_temporary_folder_that_takes_no_more_is_our_trouble_and_no_invalid_output() {
    // Nothing can be written in a folder that has gone, as in one that is full.
    let sandbox = with_compiler(r#"rm -r "$(dirname "$2")""#);
    campaign(&sandbox, "-o bugs --count 1 -- ./cc {} {out}").fails_with("cannot write in");
}

#[test]
fn fixed_needs_the_stored_check_to_run_and_pass() {
    let sandbox = with_compiler(
        r#"case $3 in --odd) echo error: unsupported option >&2; exit 1;; ?*) echo usage >&2; exit 2;; esac
        echo "$text" | sed 's/OriginUpperLeft/OriginLowerLeft/' | spirv-as --target-env spv1.0 -o "$2" -"#,
    );
    sandbox.add_shader("checker_rings", "shaders/c");
    campaign(&sandbox, "-o bugs --count 0 -- ./cc {} {out}").status(2);
    for flags in ["-- ./cc {} {out} --odd", "-- ./cc {} {out} --typo", "--skip-validation"] {
        sandbox.run(&format!("retest bugs {flags}")).fails_with("no verdict on");
    }
    // Only Vulkan forbids that origin.
    sandbox.run("retest bugs --target-env spv1.0").status(2);
    sandbox.run("report bugs -o bugs").status(2);
    sandbox.run("retest bugs -- cp {} {out}").success();
}

#[test]
fn a_memory_finding_is_retested_under_its_own_limit() {
    // `tail` holds the line until its input ends.
    let sandbox =
        with_compiler("{ head -c 40000000 /dev/zero; [ -e fixed ] || sleep 1000; } | tail -n 1");
    sandbox.write("known", "over the memory limit");
    campaign(&sandbox, "-o bugs --count 0 --memory-limit 30 --known known -- ./cc {}");
    for flags in ["", "--memory-limit 4000"] {
        let said = sandbox.run(&format!("retest bugs {flags}")).status(2).stdout();
        assert!(said.contains("still fails: crash: over the memory limit"), "{said}");
    }
}

#[test]
fn a_retest_that_ran_nothing_is_no_success() {
    let sandbox = with_compiler("");
    campaign(&sandbox, "-o bugs --count 1 -- ./cc {}").success();
    sandbox.run("retest bugs").fails_with("nothing was tested");
}

#[test]
fn no_merge_with_a_run_on_another_build_loses_a_finding() {
    let sandbox = with_compiler("");
    campaign(&sandbox, "-o monday --count 6 -- ./cc {}").success();
    sandbox.tool("cp", ["-R", "monday", "copy"]).success();
    sandbox.compiler(&on_variants(FAILS_ON_VARIANTS));
    for folder in ["tuesday", "copy"] {
        campaign(&sandbox, &format!("-o {folder} --count 1 -- ./cc {{}}")).status(2);
    }
    // The first folder goes on with the old build, and so gets further than its copy.
    sandbox.compiler("");
    campaign(&sandbox, "-o monday --count 9 -- ./cc {}").success();
    for folders in
        ["monday tuesday -o all", "monday -o tuesday", "monday -o copy", "copy -o monday"]
    {
        sandbox.run(&format!("report {folders}")).status(2);
    }
}

#[test]
fn muted_signatures_leave_room_for_a_new_one() {
    let sandbox = with_compiler("");
    let body = format!(
        r#"[ $1 = --version ] || {IS_ORIGINAL} && exit
        [ -e late ] && kill -SEGV $$
        echo "error: no symbol $(cksum <"$1" | tr -d ' ' | tr 0-9 a-j)" >&2; exit 1"#
    );
    sandbox.script("cc", &body);
    sandbox.write("known", "no symbol");
    let flags = "-o bugs --known known --skip-validation --count";
    campaign(&sandbox, &format!("{flags} 400 -- ./cc {{}}")).success();
    let hits = sandbox.column("bugs", "muted", "hits");
    assert!((300..320).contains(&hits.len()), "{}", hits.len());
    assert_eq!(hits.iter().map(|it| it.as_u64().unwrap()).sum::<u64>(), 400);
    sandbox.write("late", "");
    campaign(&sandbox, &format!("{flags} 401 -- ./cc {{}}")).status(2);
}

#[test]
fn a_sanitizers_report_is_a_finding_even_if_the_compiler_would_go_on() {
    let sandbox = with_compiler(&format!(r#"{HAS_HINT} && exec "$(dirname "$0")/overflow""#));
    sandbox.write(
        "overflow.c",
        "int main(int count, char **words) { return 2147483647 + count == 0; }",
    );
    sandbox.tool("clang", ["-fsanitize=undefined", "overflow.c", "-o", "overflow"]).success();
    sandbox.tool("sh", ["-c", "./overflow"]).success().says("runtime error");

    sandbox.run(&format!("{} -o bugs --count 30 -- ./cc {{}}", hinting())).status(2);
    let (finding, folder) = sandbox.only_finding();
    assert!(finding["signature"].as_str().unwrap().contains("undefined behaviour at overflow.c:1"));
    sandbox.test_script(&folder).success();
}
