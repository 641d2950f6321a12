//! The library for C and C++, in the example harness under libFuzzer.

use std::path::Path;
use std::process::Command;

use spirv::Op;

use crate::common::{checks::count, seed};
use crate::sandbox::{Run, Sandbox};

#[test]
fn the_example_harness_finds_its_planted_bug_and_no_other() {
    // With both packages named, the library is the one that these tests were built with.
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let build = "build --locked --lib -p spirv-fuzz -p spirv-fuzz-c".split(' ');
    Run::of(Command::new(env!("CARGO")).args(build).current_dir(root)).success();
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../debug/libspirv_fuzz_c.a");

    let sandbox = Sandbox::empty();
    let mut clang = Command::new("clang++");
    clang
        .args("-Wall -Werror -fsanitize=fuzzer -Wl,--strip-debug -o".split(' '))
        .arg(sandbox.path("harness"));
    Run::of(clang.arg("-I").args([
        root.join("capi/include"),
        root.join("capi/harness.cc"),
        library,
    ]))
    .success();
    let fuzz = |options: &str, runs: u32| {
        let mut harness = Command::new(sandbox.path("harness"));
        harness.current_dir(sandbox.path("")).env("MUTATOR_OPTIONS", options);
        // A seed of 0 asks libFuzzer for a random one.
        Run::of(harness.args([
            format!("-runs={runs}"),
            format!("-seed={}", seed(1)),
            "-max_len=20000".into(),
        ]))
    };

    fuzz(r#"{"sise": 30}"#, 10).status(2).says("unknown field `sise`");
    fuzz(r#"{"size": 30, "without": ["OpShiftRightArithmetic"]}"#, 200)
        .success()
        .says("Done 200 runs");
    fuzz(r#"{"size": 30}"#, 10_000).says("wrong result: ");
    let crash = sandbox.list("").into_iter().find(|name| name.starts_with("crash-")).unwrap();
    assert!(count(&sandbox.read(&crash), Op::ShiftRightArithmetic) > 0);
    sandbox.assert_valid(&crash, "vulkan1.3");
}
