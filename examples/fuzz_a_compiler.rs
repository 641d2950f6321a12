//! Fuzzes a compiler in process, as its own test suite would, and prints a shrunk report of the
//! first failure: `cargo run --example fuzz_a_compiler --no-default-features`

use std::collections::HashSet;
use std::panic::catch_unwind;

use anyhow::{Context as _, Result};
use spirv::Op;
use spirv_fuzz::{
    CorpusShader, Explanation, FuzzOptions, Fuzzer, ShrinkOptions, corpus, explain, shrink,
};

const VARIANTS_PER_SHADER: u32 = 100;

/// Stands for your compiler. Its bug is to take every branch to an earlier block for a loop's back
/// edge. That holds for what front ends emit, but SPIR-V allows other orders of blocks.
fn compile(module: &[u8]) -> Result<(), String> {
    let module = rspirv::dr::load_bytes(module).map_err(|error| error.to_string())?;
    let mut earlier_plain_blocks = HashSet::new();
    for block in module.functions.iter().flat_map(|function| &function.blocks) {
        let find = |op| block.instructions.iter().find(|inst| inst.class.opcode == op);
        if let Some(branch) = find(Op::Branch)
            && earlier_plain_blocks.contains(&branch.operands[0].unwrap_id_ref())
        {
            return Err("a back edge does not lead to a loop header".into());
        }
        if find(Op::LoopMerge).is_none() {
            earlier_plain_blocks.extend(block.label_id());
        }
    }
    Ok(())
}

/// Why the compiler fails on a module, if it does.
fn failure(module: &[u8]) -> Option<String> {
    catch_unwind(|| compile(module)).unwrap_or_else(|_| Err("it panics".into())).err()
}

struct Bug {
    shader: &'static str,
    failure: String,
    explanation: Explanation,
}

fn find_a_bug() -> Result<Option<Bug>> {
    // An original that fails as it is needs no fuzzing.
    let is_taken = |original: &CorpusShader| failure(&original.shader.to_bytes()).is_none();
    for original in corpus().into_iter().filter(is_taken) {
        let shader = &original.shader;
        let fuzzer = Fuzzer::new(shader, FuzzOptions::default())?;
        for seed in 0..VARIANTS_PER_SHADER {
            // Every variant is valid, so any failure is the compiler's.
            let variant = fuzzer.fuzz(seed)?;
            let Some(first) = failure(&variant.module) else { continue };

            // Asking for the same failure keeps the shrinker from drifting to another bug.
            let fails_alike = |module: &[u8]| Ok(failure(module).as_ref() == Some(&first));
            let steps = &variant.sequence.transformation;
            let shrunk = shrink(shader, steps, &ShrinkOptions::default(), fails_alike)?;
            let explanation = explain(shader, &shrunk.variant.sequence.transformation)?;
            return Ok(Some(Bug { shader: original.name, failure: first, explanation }));
        }
    }
    Ok(None)
}

fn main() -> Result<()> {
    let bug = find_a_bug()?.context("no variant shows the bug")?;
    println!("On a variant of {}: {}\n", bug.shader, bug.failure);
    print!("{}\n{}", bug.explanation, bug.explanation.diff()?);
    Ok(())
}

/// Your own test would assert that there is no bug.
#[test]
fn the_planted_bug_is_found_in_a_variant() {
    let bug = find_a_bug().unwrap().expect("no variant shows the bug");
    assert_eq!(bug.failure, "a back edge does not lead to a loop header");
    assert!(bug.explanation.diff().unwrap().contains("OpLabel"));
}
