//! What `run`, `compare` and `devices` say of the interpreter, and its limits.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::shader;
use crate::sandbox::{Run, Sandbox};

pub(super) fn cases(folder: &str) -> Vec<PathBuf> {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/program/interpreter").join(folder);
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn it_is_listed_last_and_chosen_only_by_name() {
    let sandbox = Sandbox::with_shader("crc_bits");
    let listed = sandbox.on_lavapipe("devices").success().stdout();
    assert!(listed.lines().last().unwrap().starts_with("interpreter: "), "{listed}");
    let without_driver = |args: &str| {
        Run::of(
            sandbox
                .command()
                .env("VK_ICD_FILENAMES", sandbox.path("none.json"))
                .args(args.split(' ')),
        )
    };
    without_driver("run in.spv").fails_with("no Vulkan driver");
    without_driver("run in.spv --device inter").fails_with("no Vulkan driver");
    let run = without_driver("run in.spv --device interpreter")
        .success()
        .says("0 of 256 results are open");
    assert_eq!(run.stdout(), sandbox.on_lavapipe("run in.spv").success().stdout());
}

#[test]
fn compare_says_which_value_is_right_and_who_is_undefined() {
    let sandbox = shader("comp", "words[id] = id; words[id + 8u] = uint(f.z / f.z);");
    sandbox.add_code("open", "comp", "uint x; words[id] = id; words[id + 8u] = x;");
    sandbox.add_code("wrong", "comp", "words[id] = id * id; words[id + 8u] = 9u;");
    sandbox.add_code("unset", "comp", "uint x; words[id] = x;");
    sandbox.add_code("endless", "comp", "while (u.y == 1u) words[id]++;");
    let says = |args: &str, status, text: &str| {
        let run = sandbox.interpret(&format!("compare {args}")).status(status);
        assert!(run.stdout().contains(text), "{args}: {}", run.stdout());
        run
    };
    says("a.spv open.spv", 0, "same").says("8 of 256 results are open");
    says(
        "a.spv wrong.spv",
        2,
        "6 of 256 values differ, first at set 0 binding 1, value 2 (byte 8): 2 against 4; the right value is 2",
    );
    says("a.spv unset.spv", 2, "different: undefined: a value from unset memory");
    says("a.spv endless.spv", 2, "different: it has not ended");
    says("unset.spv a.spv", 3, "undefined: a value from unset memory");
    sandbox.interpret("compare a.spv wrong.spv --tolerance 0").status(2);
}

/// The second line of each case lists the versions of `spirv-opt` that get it wrong.
#[test]
fn what_spirv_opt_miscompiles_is_different() {
    let sandbox = Sandbox::empty();
    let mut sources = cases("miscompiled");
    sources.retain(|path| path.extension().unwrap() == "spvasm");
    assert_eq!(sources.len(), 6);
    for source in sources {
        let text = fs::read_to_string(&source).unwrap();
        let (wrong_in, environment) =
            text.lines().nth(1).unwrap().split_once("--target-env ").unwrap();
        sandbox
            .tool(
                "spirv-as",
                ["--target-env", environment, source.to_str().unwrap(), "-o", "a.spv"],
            )
            .success();
        for version in ["2023.1", "2026.4"] {
            sandbox
                .write("b.spv", fs::read(source.with_extension(format!("{version}.spv"))).unwrap());
            sandbox.interpret("compare a.spv b.spv").status(if wrong_in.contains(version) {
                2
            } else {
                0
            });
        }
    }
}

#[test]
fn a_vertex_shader_gives_each_output_that_it_writes() {
    let code = "layout(location = 0) in vec4 place; layout(location = 2) out ivec2 numbers; layout(location = 3) out float unused;
        @ gl_Position = place * f.z; numbers = ivec2(gl_VertexIndex, i.w);";
    let sandbox = shader("vert", code);
    sandbox.first_result();
    let results = sandbox.saved("a.json");
    assert_eq!(
        Vec::from_iter(results.iter().map(|it| it["name"].as_str().unwrap())),
        ["Position", "location 2"]
    );
    assert_eq!(results[0]["values"].as_array().unwrap()[..4], [0.125, 0.75, 1.375, 2.0]);
    assert_eq!(results[1]["values"], json!([0, 7, 1, 7, 2, 7, 3, 7, 4, 7, 5, 7]));
}

#[test]
fn what_is_past_it_is_an_error_that_says_why() {
    Sandbox::with_shader("sky_visibility")
        .interpret("run in.spv")
        .fails_with("OpTypeAccelerationStructureKHR");
    shader("comp", "uint all[100000000]; all[id] = 1u;")
        .interpret("run a.spv")
        .fails_with("too large");
    shader("comp", "uint all[30000]; all[lane] = 1u; barrier();")
        .interpret("run a.spv --workgroups 4000000000")
        .fails_with("the interpreter's limit");
}
