//! `generate`.

use std::collections::BTreeSet;

use crate::common::{assert_usually, seed, seeds};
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
        assert_eq!(operands(&plain, OP_ENTRY_POINT), [5]);
        let doubles =
            generate(&format!("--seed {seed} --size 600 --stage compute --capabilities float64"));
        assert!(operands(&doubles, OP_CAPABILITY).iter().all(|it| [shader, float64].contains(it)));
        (small, large) = (small + plain.len(), large + doubles.len());
    }
    assert!(large > 3 * small, "{small} and {large} bytes");
    assert_eq!(operands(&generate("--stage fragment"), OP_ENTRY_POINT), [4]);

    sandbox.run("generate -o a.spv --spirv-version 1.7").fails_with("from 1.0 to 1.6");
    sandbox.run("generate -o a.spv --size 1000000").fails_with("--size");
    sandbox.run("generate -o all --count 2 --seed 4294967295").fails_with("beyond 32 bits");
    sandbox.run("generate -o a.spv/inside --count 2").fails_with("cannot create 'a.spv/inside'");
}
