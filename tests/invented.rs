//! The functions that `invent-functions` makes up.

#[path = "common/checks.rs"]
mod checks;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use checks::{Dice, Input};
use spirv::Op;
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, Shader, ShrinkOptions, Variant, shrink};

fn corpus(name: &str) -> Vec<Input> {
    checks::inputs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_corpus").join(name)).unwrap()
}

fn invent(shader: &Shader, seed: u32) -> Variant {
    let mut options = FuzzOptions::default();
    options.passes = Some(vec!["invent-functions".into()]);
    options.length = Length::Exactly(200);
    Fuzzer::new(shader, options).unwrap().fuzz(seed).unwrap()
}

fn opcodes(module: &[u8]) -> Vec<Op> {
    let (mut rest, mut found) = (&module[20..], Vec::new());
    while let [a, b, c, d, ..] = *rest {
        found.push(Op::from_u32(u16::from_le_bytes([a, b]).into()).unwrap());
        rest = &rest[4 * usize::from(u16::from_le_bytes([c, d]))..];
    }
    found
}

fn count(module: &[u8], op: Op) -> usize {
    opcodes(module).into_iter().filter(|&found| found == op).count()
}

#[test]
fn every_module_gets_valid_functions_and_calls() {
    for (seed, input) in (0..).zip(corpus("")) {
        let (original, variant) = (input.shader.to_bytes(), invent(&input.shader, seed));
        let context = format!("{} with seed {seed}", input.path.display());
        input.check_variant(&variant).expect(&context);
        input.check_subsequence(&variant, &mut Dice::new(seed)).expect(&context);
        for op in [Op::Function, Op::FunctionCall] {
            assert!(count(&variant.module, op) > count(&original, op), "no {op:?} in {context}");
        }
    }
}

#[test]
fn they_use_many_operations_but_each_run_only_some() {
    let input = corpus("empty_main.spv").remove(0);
    let runs: Vec<BTreeSet<Op>> = (0..200)
        .map(|seed| opcodes(&invent(&input.shader, seed).module).into_iter().collect())
        .collect();
    for op in [Op::Switch, Op::SpecConstantOp, Op::Undef, Op::SDiv, Op::Transpose, Op::CopyMemory] {
        let users = runs.iter().filter(|run| run.contains(&op)).count();
        assert!((5..190).contains(&users), "{users} of 200 runs have {op:?}");
    }
}

#[test]
fn an_optimiser_cannot_drop_them_even_without_facts() {
    let folder = tempfile::tempdir().unwrap();
    let optimised_size = |module: &[u8]| {
        let path = folder.path().join("module.spv");
        std::fs::write(&path, module).unwrap();
        let output = Command::new("spirv-opt").args(["-O", "-o", "-"]).arg(path).output().unwrap();
        output.status.success().then(|| opcodes(&output.stdout).len())
    };
    let input = corpus("crc_bits.spv").remove(0);
    let original = input.shader.to_bytes();
    let plain = optimised_size(&original).unwrap();
    for shader in [input.shader, Shader::load(&original).unwrap()] {
        let sizes = (0..12).filter_map(|seed| optimised_size(&invent(&shader, seed).module));
        let kept = sizes.filter(|&size| size > plain + 50).count();
        assert!(kept >= 6, "only {kept} of 12 variants keep their invented code");
    }
}

#[test]
fn a_function_shrinks_to_the_instructions_that_matter() {
    let input = corpus("empty_main.spv").remove(0);
    let is_interesting = |module: &[u8]| count(module, Op::Switch) > 0;
    let variants = (0..).map(|seed| invent(&input.shader, seed));
    for variant in variants.filter(|variant| is_interesting(&variant.module)).take(4) {
        let (steps, options) = (&variant.sequence.transformation, ShrinkOptions::default());
        let shrunk = shrink(&input.shader, steps, &options, |module| Ok(is_interesting(module)));
        let module = shrunk.unwrap().variant.module;
        input.check_valid(&module).unwrap();
        let added = opcodes(&module).len() - opcodes(&input.shader.to_bytes()).len();
        assert!(is_interesting(&module) && added <= 30, "{added} instructions are left");
    }
}
