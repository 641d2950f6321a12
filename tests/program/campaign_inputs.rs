//! Which files a campaign takes as originals and donors, and what it keeps of them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::fakes::{Campaigns as _, hinting, with_compiler};
use crate::sandbox::{Run, Sandbox};
use crate::scenes::{results, with_jobs};

const COPY: &str = "-- cp {} {out}";

fn originals(sandbox: &Sandbox, folder: &str) -> Vec<Value> {
    sandbox.column(folder, "originals", "shader")
}

#[test]
fn a_tree_of_every_form_is_used_whole_and_the_rest_is_counted() {
    let sandbox = with_jobs("shaders");
    sandbox.add_shader("crc_bits", "shaders/deep/er/a");
    sandbox.add_shader("crc_bits", "shaders/deep/b.comp");
    sandbox.add_shader("crc_bits", "shaders/.git/hidden");
    sandbox.tool("spirv-dis", ["shaders/deep/er/a.spv", "-o", "shaders/text.spvasm"]).success();
    for name in
        ["deep/er/a.comp", "deep/b.comp", "light.hlsl", "common.glsl", "notes.txt", "broken.frag"]
    {
        sandbox.write(&format!("shaders/{name}"), "#version 450\nnonsense");
    }
    sandbox.write("shaders/flat.frag", sandbox.read("shaders/rings.frag"));
    symlink("../..", sandbox.path("shaders/deep/er/loop")).unwrap();
    symlink("deep", sandbox.path("shaders/alias")).unwrap();
    sandbox.tool("mkfifo", ["shaders/pipe.spv"]).success();
    sandbox.add_shader("crc_bits", "shaders/earlier/findings/x/variant");
    sandbox.write("shaders/earlier/state/campaign.json", "");

    let run = sandbox.run(&format!("{} -o shaders/bugs --count 6 {COPY}", hinting())).success();
    let run = run.says("set aside 'broken.frag': cannot compile").says("light.hlsl");
    let run = run.says("'flat.frag': its results are all one value");
    assert_eq!(run.stderr().matches("all one value").count(), 1);
    let expected = [
        "deep/b.comp.spv",
        "deep/er/a.spv",
        "flat.frag",
        "rings.frag",
        "running_total.comp",
        "text.spvasm",
    ];
    assert_eq!(originals(&sandbox, "shaders/bugs"), expected);
    let unused =
        json!([["pipe.spv"], ["deep/b.comp", "deep/er/a.comp"], ["light.hlsl"], ["common.glsl"]]);
    assert_eq!(Value::from(sandbox.column("shaders/bugs", "unused", "examples")), unused);
}

#[test]
fn a_campaign_keeps_the_originals_that_it_began_with() {
    let sandbox = with_jobs("shaders");
    let campaign = |count| format!("{} -o bugs --count {count} {COPY}", hinting());
    sandbox.run(&campaign(2)).success();
    sandbox.add_shader("crc_bits", "shaders/more/new");
    sandbox.add_shader("crc_bits", "shaders/rings");
    // Nor does it need the compiler of its sources again.
    sandbox.script("bin/glslang", "exit 1");
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    std::fs::remove_file(sandbox.path("shaders/rings.facts")).unwrap();
    let resumed = Run::of(sandbox.command().env("PATH", path).args(campaign(4).split(' ')));
    resumed.success().says("2 files not used").says("more/new.spv");
    assert_eq!(originals(&sandbox, "bugs"), ["rings.frag", "running_total.comp"]);
    assert_eq!(sandbox.report("bugs")["variants"], 4);

    let job = sandbox.text("shaders/running_total.json");
    sandbox.write("shaders/running_total.json", job.replace("100", "101"));
    sandbox.run(&campaign(6)).fails_with("'running_total.comp' has changed");
}

#[test]
fn resuming_tries_only_some_originals_unless_the_target_has_changed() {
    const ORIGINALS: usize = 70;
    let sandbox = Sandbox::empty();
    (0..ORIGINALS).for_each(|index| sandbox.add_shader("empty_main", &format!("shaders/{index}")));
    let compiler = "[ \"$1\" = --version ] && exit; echo >> calls; [ ! -e broken ]";
    sandbox.script("cc", compiler);
    let calls = |status| {
        sandbox.write("calls", "");
        let flags = "-o bugs --count 1 --donors shaders --skip-validation -- ./cc {}";
        sandbox.run(&format!("{} {flags}", hinting())).status(status);
        sandbox.read("calls").len()
    };
    assert_eq!(calls(0), ORIGINALS + 1);
    assert!(calls(0) <= 32 + 1);
    sandbox.write("bugs/state/originals.json", "{");
    assert_eq!(calls(0), ORIGINALS + 1);
    sandbox.script("cc", &format!("{compiler} # a new build"));
    assert_eq!(calls(0), ORIGINALS + 1);
    sandbox.write("broken", "");
    assert!(calls(1) >= ORIGINALS);
}

#[test]
fn a_finding_carries_the_values_of_its_job() {
    let sandbox = with_jobs("shaders");
    std::fs::remove_file(sandbox.path("shaders/rings.frag")).unwrap();
    sandbox.compiler(
        r#"printf '%s\n' "$text" | sed s/OpIMul/OpISub/ | spirv-as --target-env spv1.0 - -o "$2""#,
    );
    sandbox
        .run(&format!("{} -o bugs --count 1 -- ./cc {{}} {{out}}", hinting()))
        .status(2)
        .says("set aside");
    let (_, folder) = sandbox.only_finding();
    std::fs::remove_dir_all(sandbox.path("shaders")).unwrap();
    assert_eq!(results(&sandbox, &format!("{folder}/original.spv")), json!([120, 4, 3, 2, 1]));
    assert!(
        sandbox.text(&format!("{folder}/reduced.scene.toml")).contains("workgroups = [1, 1, 1]")
    );
    sandbox.test_script(&folder).success();
    assert!(sandbox.run("retest bugs").status(2).stdout().contains("still fails"));
}

#[test]
fn donors_may_be_spelt_otherwise_and_a_bad_one_costs_only_itself() {
    let sandbox = with_compiler("");
    sandbox.add_shader("stack_machine", "five/a");
    sandbox.write("five/empty.spv", "");
    let campaign = |donors| {
        sandbox.run(&format!("{} -o bugs --count 2 --donors {donors} -- ./cc {{}}", hinting()))
    };
    for spelling in ["five", "five/", "./five"] {
        campaign(spelling).success().says("five/empty.spv");
    }
    campaign("shaders").fails_with("its fuzzing flags");
    sandbox.run("shaders/a.spv -o v.spv --steps 0 --donors five").success().says("five/empty.spv");
    std::fs::remove_file(sandbox.path("five/a.spv")).unwrap();
    campaign("five").fails_with("a donor in 'five'");
}

#[test]
fn names_need_not_be_utf8() {
    let sandbox = with_compiler("");
    let odd = |name: &[u8]| sandbox.path("").join(OsStr::from_bytes(name));
    std::fs::rename(sandbox.path("shaders/a.spv"), odd(b"shaders/caf\xe9.spv")).unwrap();
    std::fs::rename(sandbox.path("shaders/b.spv"), odd(b"shaders/caf\xe8.spv")).unwrap();
    std::fs::write(odd(b"shaders/\xff.comp"), "#version 450\nvoid main() {}").unwrap();
    std::fs::create_dir(odd(b"t\xfcmp")).unwrap();
    let campaign = format!("{} -o bugs --count 3 {COPY}", hinting());
    Run::of(sandbox.command().env("TMPDIR", odd(b"t\xfcmp")).args(campaign.split(' '))).success();
    assert_eq!(originals(&sandbox, "bugs"), [r"\xff.comp", r"caf\xe8.spv", r"caf\xe9.spv"]);
}
