//! Fuzzes a compiler in process, as its own test suite would, and prints a small report of each of
//! its two bugs: `cargo run --example fuzz_a_compiler --no-default-features`

use std::collections::HashSet;

use anyhow::{Context as _, Result, bail};
use rspirv::binary::{Assemble as _, Disassemble as _};
use spirv::Op;
use spirv_fuzz::{
    Explanation, FuzzOptions, Fuzzer, GenerateOptions, Program, ReduceOptions, Shader,
    ShrinkOptions, Verdict, check, corpus, explain, reduce, shrink,
};

const VARIANTS_PER_SHADER: u32 = 100;
const PROGRAMS: u64 = 2000;

/// Stands for your compiler.
fn compile(module: &[u8]) -> Result<Vec<u8>> {
    let mut module = rspirv::dr::load_bytes(module)?;
    let mut earlier_plain_blocks = HashSet::new();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        // The first bug is to take every branch to an earlier block for a loop's back edge. That holds
        // for what front ends emit, but SPIR-V allows other orders of blocks.
        let find = |op| block.instructions.iter().find(|inst| inst.class.opcode == op);
        if let Some(branch) = find(Op::Branch)
            && earlier_plain_blocks.contains(&branch.operands[0].unwrap_id_ref())
        {
            bail!("a back edge does not lead to a loop header");
        }
        if find(Op::LoopMerge).is_none() {
            earlier_plain_blocks.extend(block.label_id());
        }
        // The second is to take subtraction for commutative.
        for inst in block.instructions.iter_mut().filter(|inst| inst.class.opcode == Op::ISub) {
            inst.operands.sort_by_key(|operand| operand.unwrap_id_ref());
        }
    }
    Ok(module.assemble().into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Every variant of a valid shader is valid, so to refuse one is a bug.
fn find_a_rejection() -> Result<(String, Explanation)> {
    let rejection = |module: &[u8]| compile(module).err().map(|error| error.to_string());
    for original in corpus().iter().filter(|it| rejection(&it.shader.to_bytes()).is_none()) {
        let shader = &original.shader;
        let fuzzer = Fuzzer::new(shader, FuzzOptions::default())?;
        for seed in 0..VARIANTS_PER_SHADER {
            let variant = fuzzer.fuzz(seed)?;
            let Some(first) = rejection(&variant.module) else { continue };

            // Asking for the same message keeps the shrinker from drifting to another bug.
            let fails_alike = |module: &[u8]| Ok(rejection(module).as_ref() == Some(&first));
            let steps = &variant.sequence.transformation;
            let shrunk = shrink(shader, steps, &ShrinkOptions::default(), fails_alike)?;
            return Ok((first, explain(shader, &shrunk.variant.sequence.transformation)?));
        }
    }
    bail!("no variant is rejected")
}

/// The interpreter knows what a generated program must compute, and what the compiler's output does.
fn find_wrong_code() -> Result<(Verdict, Vec<u8>)> {
    let verdict = |module: &[u8]| compile(module).map(|output| check(module, &output));
    let is_wrong = |module: &[u8]| matches!(verdict(module), Ok(Verdict::Wrong(_)));
    let mut options = GenerateOptions::default();
    options.size = 30;
    for seed in 0..PROGRAMS {
        let program = Program::from_bytes(&seed.to_le_bytes(), &options)?;
        if is_wrong(&program.module) {
            // Without this, the wrong result would soon slide into one that is nobody's bug.
            let mut options = ReduceOptions::default();
            options.keep_defined = true;
            let reduced =
                reduce(&Shader::load(&program.module)?, &options, None, |it| Ok(is_wrong(it)))?;
            return Ok((verdict(&reduced.module)?, reduced.module));
        }
    }
    bail!("no program is miscompiled")
}

fn main() -> Result<()> {
    let (message, explanation) = find_a_rejection()?;
    println!("After these steps, {message}:\n{explanation}\n{}", explanation.diff()?);
    let (verdict, module) = find_wrong_code()?;
    let module = rspirv::dr::load_bytes(module).context("the module cannot be shown")?;
    println!("{verdict}\n{}", module.disassemble());
    Ok(())
}

/// Your own tests would assert that there is no bug.
#[test]
fn both_planted_bugs_are_found_and_cut_down() {
    let (message, explanation) = find_a_rejection().unwrap();
    assert_eq!(message, "a back edge does not lead to a loop header");
    assert!(explanation.diff().unwrap().contains("OpLabel"));

    let (verdict, module) = find_wrong_code().unwrap();
    let text = rspirv::dr::load_bytes(module).unwrap().disassemble();
    assert!(verdict.is_bug() && text.contains("OpISub") && text.lines().count() < 120, "{text}");
}
