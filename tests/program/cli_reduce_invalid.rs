//! `reduce --skip-validation` on modules that are invalid, as a compiler's bad output is.

use crate::common::seeds;
use crate::sandbox::{Sandbox, corpus};

const HEADER_WORDS: usize = 5;
const I_MUL: u32 = 132;
const LOOP_MERGE: u32 = 246;

fn words(module: &[u8]) -> Vec<u32> {
    module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Where each instruction starts.
fn starts(words: &[u32]) -> Vec<usize> {
    let next = |&start: &usize| Some(start + (*words.get(start)? >> 16) as usize);
    std::iter::successors(Some(HEADER_WORDS), next).take_while(|&at| at < words.len()).collect()
}

#[test]
fn each_sort_of_invalid_module_is_reduced_and_keeps_its_fault() {
    type Damage = fn(&mut Vec<u32>, usize);
    let cases: [(u32, Damage, &str); 5] = [
        // An operand is the result's type.
        (I_MUL, |words, at| words[at + 3] = words[at + 1], "cannot be a type"),
        // An operand is an id that nothing defines.
        (
            I_MUL,
            |words, at| (words[at + 3], words[3]) = (words[3], words[3] + 1),
            "not been defined",
        ),
        (I_MUL, |words, at| words[at + 3] = 0, "Id is 0"),
        // The result has the id of its operand.
        (I_MUL, |words, at| words[at + 2] = words[at + 4], "defined more than once"),
        // The continue target is the merge block.
        (LOOP_MERGE, |words, at| words[at + 2] = words[at + 1], "must be different ids"),
    ];
    for (opcode, damage, complaint) in cases {
        let sandbox = Sandbox::with_shader("collatz_steps");
        let mut module = words(&sandbox.read("in.spv"));
        let at = starts(&module).into_iter().find(|&at| module[at] & 0xffff == opcode).unwrap();
        damage(&mut module, at);
        sandbox.write("in.spv", bytes(&module));
        sandbox.script("test", &format!("spirv-val \"$1\" 2>&1 | grep -q '{complaint}'"));
        sandbox.run("reduce in.spv -o out.spv ./test").fails_with("with --skip-validation");
        sandbox.run("reduce in.spv -o out.spv --skip-validation ./test").success();
        sandbox.tool("sh", ["test", "out.spv"]).success();
        let left = starts(&words(&sandbox.read("out.spv"))).len();
        assert!(left <= 25, "{left} instructions are left for {complaint:?}");
    }
}

#[test]
fn a_module_with_any_word_changed_is_reduced_without_a_panic() {
    let sandbox = Sandbox::empty();
    let original = words(&std::fs::read(corpus("maze_walk.opt.spv")).unwrap());
    // It takes about every other candidate, so that the passes meet many states.
    sandbox.script("test", "cmp -s \"$1\" in.spv || cksum < \"$1\" | grep -q '[02468] '");
    for seed in seeds(0..12) {
        let (mut module, mixed) = (original.clone(), seed.wrapping_mul(2_654_435_761) as usize);
        let at = HEADER_WORDS + mixed % (module.len() - HEADER_WORDS);
        module[at] = (mixed >> 16) as u32 % original[3];
        sandbox.write("in.spv", bytes(&module));
        sandbox.run("reduce in.spv -o out.spv --skip-validation --step-limit 40 ./test").success();
    }
}

#[test]
fn an_invalid_module_cannot_be_kept_defined() {
    let sandbox = Sandbox::with_shader("collatz_steps");
    sandbox.write("in.spv", &sandbox.read("in.spv")[..200]);
    let run = sandbox.run("reduce in.spv -o out.spv --skip-validation --keep-defined true");
    run.fails_with("an invalid module cannot be kept defined");
}

#[test]
fn a_module_that_lacks_a_type_or_a_block_is_reduced_without_a_panic() {
    const TYPE_VOID: u32 = 19;
    const BRANCH: u32 = 249;
    for opcode in [TYPE_VOID, BRANCH] {
        let sandbox = Sandbox::with_shader("collatz_steps");
        let mut module = words(&sandbox.read("in.spv"));
        let at = starts(&module).into_iter().find(|&at| module[at] & 0xffff == opcode).unwrap();
        (module[at + 1], module[3]) = (module[3], module[3] + 1);
        sandbox.write("in.spv", bytes(&module));
        sandbox.run("reduce in.spv -o out.spv --skip-validation true").success().says(" to 0 in ");
    }
}
