//! `generate`.

use std::collections::BTreeSet;
use std::io::Write as _;

use crate::common::{VULKAN_ENVIRONMENTS, assert_usually, seed, seeds};
use crate::sandbox::{Run, Sandbox, lavapipe};

const OP_EXT_INST: u32 = 12;
const OP_ENTRY_POINT: u32 = 15;
const OP_CAPABILITY: u32 = 17;

fn words(module: &[u8]) -> Vec<u32> {
    module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Each instruction's opcode and operands.
fn instructions(module: &[u8]) -> Vec<(u32, Vec<u32>)> {
    let (words, mut found, mut at) = (words(module), Vec::new(), 5);
    while at < words.len() {
        let end = at + (words[at] >> 16) as usize;
        found.push((words[at] & 0xffff, words[at + 1..end].to_vec()));
        at = end;
    }
    found
}

#[test]
fn programs_are_valid_for_vulkan_and_use_many_operations() {
    let sandbox = Sandbox::empty();
    sandbox
        .run(&format!("generate -o all --count 150 --seed {}", seed(0)))
        .success()
        .says("150 programs");
    let mut operations = BTreeSet::new();
    for seed in seeds(0..150) {
        let name = format!("all/program.{seed}.spv");
        let module = sandbox.read(&name);
        let environments = ["1.0", "1.1", "1.1", "1.1", "1.1spv1.4", "1.2", "1.3"];
        sandbox.assert_valid(&name, &format!("vulkan{}", environments[usize::from(module[5])]));
        operations.extend(
            instructions(&module)
                .iter()
                .map(|(op, args)| (*op, (*op == OP_EXT_INST).then(|| args[3]))),
        );
    }
    assert!(operations.len() >= 150, "{}", operations.len());
    sandbox.run(&format!("generate -o one.spv --seed {}", seed(7))).success();
    sandbox.assert_same("one.spv", &format!("all/program.{}.spv", seed(7)));
}

/// Not always, as that is how they find the driver's bugs.
#[test]
fn lavapipe_usually_gives_the_digest_of_the_interpreter() {
    let sandbox = Sandbox::empty();
    let agrees = |seed| {
        sandbox.run(&format!("generate -o a.spv --seed {seed}")).success();
        let ours = sandbox.run("run a.spv --device interpreter").success().says("0 of ");
        let theirs =
            Run::of(sandbox.command().env("VK_ICD_FILENAMES", lavapipe()).args(["run", "a.spv"]));
        ours.stdout() == theirs.stdout()
    };
    assert_usually("the digests are equal", seeds(0..100).map(agrees));
}

#[test]
fn flags_choose_the_size_version_stage_and_capabilities() {
    let sandbox = Sandbox::empty();
    let generate = |flags: &str| {
        sandbox.run(&format!("generate -o a.spv {flags}")).success();
        sandbox.read("a.spv")
    };
    let operands = |module: &[u8], wanted| {
        Vec::from_iter(
            instructions(module)
                .into_iter()
                .filter(|(op, _)| *op == wanted)
                .map(|(_, args)| args[0]),
        )
    };
    let (mut small, mut large) = (0, 0);
    for seed in seeds(0..12) {
        let (shader, float64) = (1, 10);
        let plain = generate(&format!(
            "--seed {seed} --size 10 --spirv-version 1.2 --stage compute --capabilities"
        ));
        assert_eq!((words(&plain)[1], operands(&plain, OP_CAPABILITY)), (0x10200, vec![shader]));
        assert_eq!(operands(&plain, OP_ENTRY_POINT)[0], 5);
        let doubles =
            generate(&format!("--seed {seed} --size 600 --stage compute --capabilities float64"));
        assert!(operands(&doubles, OP_CAPABILITY).iter().all(|it| [shader, float64].contains(it)));
        (small, large) = (small + plain.len(), large + doubles.len());
    }
    assert!(large > 3 * small, "{small} and {large} bytes");
    assert_eq!(operands(&generate("--stage fragment"), OP_ENTRY_POINT)[0], 4);

    sandbox.run("generate -o a.spv --spirv-version 1.7").fails_with("from 1.0 to 1.6");
    sandbox.run("generate -o a.spv --size 1000000").fails_with("--size");
    sandbox.run("generate -o all --count 2 --seed 4294967295").fails_with("beyond 32 bits");
    sandbox.run("generate -o a.spv/inside --count 2").fails_with("cannot create 'a.spv/inside'");
}

/// The names in the first column of the manual's table of features.
fn documented_features() -> Vec<String> {
    let page = include_str!("../../docs/generating.md");
    let table = page.split("## Features").nth(1).unwrap().split("\n## ").next().unwrap();
    let cells = table.lines().filter_map(|row| row.strip_prefix("| `")?.split(" |").next());
    cells.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`').to_owned()).collect()
}

#[test]
fn each_feature_gives_valid_programs_that_are_exact_unless_the_manual_says_otherwise() {
    let (sandbox, features) = (Sandbox::empty(), documented_features());
    let known = sandbox.run("generate -o a.spv --with nothing").status(1).stderr();
    let known = known.trim().rsplit("but only ").next().unwrap().split(", ");
    assert_eq!(BTreeSet::from_iter(known), features.iter().map(String::as_str).collect());

    let version = sandbox.tool("spirv-val", ["--version"]).stdout();
    for (seed, feature) in (seed(0)..).step_by(2).zip(&features) {
        sandbox
            .run(&format!(
                "generate -o {feature} --count 2 --seed {seed} --size 40 --with {feature}"
            ))
            .success();
        let is_recent =
            ["64-bit-index", "untyped-pointers", "replicated-composites"].contains(&&**feature);
        if is_recent && version.contains("v2023.") {
            // Unlike `eprintln!`, this is not captured.
            writeln!(std::io::stderr(), "SKIPPED {feature}: it needs a newer spirv-val").unwrap();
            continue;
        }
        let flags: &[&str] = match feature.as_str() {
            "scalar-layout" => &["--scalar-block-layout"],
            "before-legalization" => &["--before-hlsl-legalization"],
            _ => &[],
        };
        for name in sandbox.list(feature).iter().map(|name| format!("{feature}/{name}")) {
            let minor = usize::from(sandbox.read(&name)[5]);
            let environment =
                if feature == "linkage" { "spv1.6" } else { VULKAN_ENVIRONMENTS[minor] };
            sandbox
                .tool("spirv-val", ["--target-env", environment, &name].iter().chain(flags))
                .success();
            if !["untyped-pointers", "interlock", "linkage"].contains(&&**feature) {
                sandbox
                    .run(&format!("run {name} --device interpreter --skip-validation"))
                    .success()
                    .says("0 of ");
            }
        }
    }
}

#[test]
fn each_stage_gives_valid_programs() {
    let sandbox = Sandbox::empty();
    let stages = "vertex:0 tessellation-control:1 tessellation-evaluation:2 geometry:3 fragment:4 compute:5 \
        ray-generation:5313 intersection:5314 any-hit:5315 closest-hit:5316 miss:5317 callable:5318 task:5364 mesh:5365";
    for (stage, model) in stages.split(' ').filter_map(|it| it.split_once(':')) {
        for seed in seeds(0..4) {
            sandbox
                .run(&format!("generate -o a.spv --seed {seed} --size 60 --stage {stage}"))
                .success();
            let module = sandbox.read("a.spv");
            sandbox.assert_valid("a.spv", VULKAN_ENVIRONMENTS[usize::from(module[5])]);
            let (_, entry) =
                instructions(&module).into_iter().find(|it| it.0 == OP_ENTRY_POINT).unwrap();
            assert_eq!(entry[0].to_string(), model);
        }
    }
}

#[test]
fn no_program_has_what_it_is_to_do_without() {
    let (sandbox, without) =
        (Sandbox::empty(), "compute,spirv-1.6,Int64,OpFMul,OpIAdd:mixed-signs");
    sandbox
        .run(&format!("generate -o all --count 20 --seed {} --without {without}", seed(0)))
        .success();
    for name in sandbox.list("all") {
        let text = sandbox.tool("spirv-dis", [format!("all/{name}")]).stdout();
        assert!(
            ["GLCompute", "Version: 1.6", "Int64", "OpFMul"].iter().all(|it| !text.contains(it))
        );
    }
    sandbox.run("generate -o a.spv --without OpNothing").fails_with("is no feature");
    sandbox
        .run("generate -o a.spv --stage mesh --spirv-version 1.0")
        .fails_with("fits all the options");
}
