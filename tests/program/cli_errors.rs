//! Wrong arguments and bad files get status 1 and a message that names the cause.

use crate::sandbox::{Run, Sandbox, corpus};

const FLOAT_AND_CONSTANTS: &str = r#"{"transformation": [
  {"addTypeFloat": {"freshId": 100, "width": 32}},
  {"addConstantScalar": {"freshId": 101, "typeId": 100, "word": [1]}},
  {"addConstantScalar": {"freshId": 102, "typeId": 100, "word": [1111638594]}},
  {"addConstantScalar": {"freshId": 103, "typeId": 100, "word": [3]}}]}"#;

#[test]
fn help_and_version_succeed() {
    let sandbox = Sandbox::empty();
    assert!(sandbox.run("-h").success().stdout().contains("--replay-range"));
    assert!(sandbox.run("--version").success().stdout().contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn usage_errors_and_conflicts() {
    let sandbox = Sandbox::with_shader("empty_main");
    for (args, message) in [
        ("", "Usage"),
        ("-o o.spv", "no input"),
        ("in.spv", "no output"),
        ("in.spv -o", "value is required"),
        ("in.spv -o o.spv -o p.spv", "more than once"),
        ("in.spv -o o.transformations", "cannot be the output module"),
        ("in.spv -o no/o.spv", "cannot write 'no/o.spv'"),
        ("in.spv -o o.spv --nonsense", "--nonsense"),
        ("in.spv -o o.spv --seed=abc", "--seed"),
        ("in.spv -o o.spv --seed=4294967296", "--seed"),
        ("in.spv -o o.spv --enable-all-passes=false", "--enable-all-passes"),
        ("in.spv -o o.spv --repeated-pass-strategy=x", "looped, random, simple"),
        ("in.spv -o o.spv --fuzzing-target=x", "spir-v, wgsl"),
        ("in.spv -o o.spv --steps 1 --max-transformations 1", "cannot be used with"),
        ("in.spv -o o.spv extra", "unexpected argument 'extra'"),
        ("in.spv -o o.spv --replay=s extra", "unexpected argument 'extra'"),
        ("in.spv -o o.spv --shrink=s", "needs a test"),
        ("in.spv -o o.spv --replay=s --shrink=s t", "together"),
        ("in.spv -o o.spv --replay=s --donors=d", "--donors cannot"),
        ("in.spv -o o.spv --shrink=s --donors=d t", "--donors cannot"),
        ("in.spv -o o.spv --replay=s --count 2", "--count cannot"),
        ("in.spv -o o.spv --replay-validation", "needs --replay or --shrink"),
        ("in.spv -o o.spv --force-render-red --replay=s", "--force-render-red cannot"),
        ("in.spv -o o.spv --force-render-red --replay-validation", "needs --replay"),
        ("in.spv -o in.spv --count 2", "cannot create the folder 'in.spv'"),
    ] {
        assert_eq!(sandbox.run(args).fails_with(message).stdout(), "");
    }
    assert_eq!(sandbox.list(""), ["in.spv"]);
}

#[test]
fn bad_modules() {
    let sandbox = Sandbox::empty();
    let read = |name| std::fs::read(corpus(name)).unwrap();
    let good = read("crc_bits.spv");
    let high_bound = [&good[..12], &4_194_304_u32.to_le_bytes(), &good[16..]].concat();
    for (content, message) in [
        (Vec::new(), "empty"),
        (good[..401].to_vec(), "truncated"),
        (good[..good.len() - 4].to_vec(), "truncated"),
        (high_bound, "4194303"),
        (read("crc_bits.comp"), "glslangValidator -V"),
        (read("unreachable_chain.spvasm"), "spirv-as"),
        (b"0x07230203\n0xq".to_vec(), "line 2"),
        (b"hello".to_vec(), "magic number"),
    ] {
        sandbox.write("bad.spv", content);
        sandbox.run("bad.spv -o o.spv").fails_with(message).says("'bad.spv'");
    }
    sandbox.run("missing.spv -o o.spv").fails_with("cannot read 'missing.spv'");
    std::fs::File::create(sandbox.path("huge.spv")).unwrap().set_len((256 << 20) + 1).unwrap();
    sandbox.run("huge.spv -o o.spv").fails_with("256 MiB");
    assert!(!sandbox.exists("o.spv"));
}

#[test]
fn bad_sequences_name_the_step() {
    let sandbox = Sandbox::with_shader("empty_main");
    sandbox.write("good.json", FLOAT_AND_CONSTANTS);
    sandbox.run("in.spv -o good.spv --replay good.json").success();
    let good = sandbox.read("good.transformations");
    // A fifth step, whose only field is number 2000.
    let unknown_kind = [&good[..], &[0x0a, 3, 0x82, 0x7d, 0]].concat();
    for (content, message) in [
        (good[..good.len() - 2].to_vec(), "step 3"),
        (unknown_kind, "step 4 is of an unknown kind"),
        (sandbox.read("in.spv"), "step 0"),
        (FLOAT_AND_CONSTANTS.replace("addConstantScalar", "addMagic").into(), "step 1: unknown"),
        (FLOAT_AND_CONSTANTS.replace("[3]", "[-3]").into(), "step 3"),
        (FLOAT_AND_CONSTANTS.replace("[3]", "[3").into(), "line 5"),
    ] {
        sandbox.write("bad", content);
        let run = sandbox.run("in.spv -o o.spv --replay bad").fails_with(message).says("'bad'");
        assert!(run.stderr().len() < 400, "{}", run.stderr());
    }
    assert!(!sandbox.exists("o.spv"));
}

#[test]
fn malformed_facts_name_the_line_and_unfitting_ones_only_warn() {
    let sandbox = Sandbox::with_shader("empty_main");
    sandbox.write("in.facts", "# A comment.\n{\"fact\": [\n{\"wish\": {}}]}");
    sandbox.run("in.spv -o o.spv").fails_with("'in.facts'").says("line 3");
    sandbox
        .write("in.facts", "\u{feff}\r\n{\"fact\": [{\"blockIsDeadFact\": {\"blockId\": 999}}]}");
    sandbox.run("in.spv -o o.spv").success().says("warning: 'in.facts': fact 0 is ignored");
}

#[test]
fn bad_donors_are_named_at_the_start() {
    let sandbox = Sandbox::with_shader("empty_main");
    sandbox.write("bad.spv", &sandbox.read("in.spv")[..40]);
    let fuzz = |list| sandbox.run(&format!("in.spv -o o.spv --steps 0 --donors {list}"));
    for donor in ["missing.spv", "bad.spv"] {
        sandbox.write("list", format!("in.spv\n{donor}\n"));
        fuzz("list").fails_with(&format!("'{donor}'")).says("a donor in 'list'");
    }
    fuzz("no-list").fails_with("cannot read 'no-list'");
    fuzz("in.spv").fails_with("not a list of donors");
}

#[test]
fn a_validator_that_refuses_is_quoted_with_its_version() {
    let sandbox = Sandbox::with_shader("crc_bits.vk13");
    sandbox.script("val", r#"[ "$1" != --version ] || exec echo v0.1; echo "no: $*" >&2; exit 1"#);
    let fuzz = |flags| sandbox.run(&format!("in.spv -o o.spv --validator ./val {flags}"));
    fuzz("").fails_with("(v0.1) says: no: --target-env spv1.6 -").says("'in.spv'");
    fuzz("--target-env vulkan1.3 --relax-struct-store").says("vulkan1.3 --relax-struct-store");
    fuzz("--skip-validation").success();
    sandbox.run("in.spv -o o.spv --validator ./none").fails_with("the validator './none'");
    sandbox.run("in.spv -o o.spv --target-env vulkan1.0").fails_with("did not pass validation");
}

#[test]
fn without_a_validator_there_is_one_line_of_notice() {
    let sandbox = Sandbox::with_shader("empty_main");
    let args = ["in.spv", "-o", "o.spv", "--seed=1", "--validate"];
    let run = Run::of(sandbox.command().args(args).env("PATH", sandbox.path("")));
    assert_eq!(run.success().says("spirv-val is not on PATH").stderr().lines().count(), 1);
}

#[test]
fn an_output_that_the_validator_refuses_is_blamed_on_its_first_bad_step() {
    let sandbox = Sandbox::with_shader("empty_main");
    sandbox.write("steps", FLOAT_AND_CONSTANTS);
    sandbox.script("val", "! grep -q BBBB");
    let replay =
        |flag| sandbox.run(&format!("in.spv -o o.spv --replay steps --validator ./val {flag}"));
    for flag in ["--validate", "--replay-validation"] {
        replay(flag).fails_with("step 2 (AddConstantScalar) makes the module invalid");
        assert!(!sandbox.exists("o.spv"));
    }
    replay("").success();
}
