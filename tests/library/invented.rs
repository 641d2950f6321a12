//! The functions that `invent-functions` makes up.

use std::process::Command;

use serde_json::{Value, json};
use spirv::Op;
use spirv_fuzz::{FuzzOptions, Fuzzer, Length, Shader, ShrinkOptions, Variant, shrink};

use crate::common::checks::{Dice, corpus, count, instructions, opcodes};
use crate::common::{assert_usually, seed, seeds};

fn invent(shader: &Shader, seed: u32) -> Variant {
    let mut options = FuzzOptions::default();
    options.passes = Some(vec!["invent-functions".into()]);
    options.length = Length::Exactly(200);
    Fuzzer::new(shader, options).unwrap().fuzz(seed).unwrap()
}

#[test]
fn every_module_gets_valid_functions_and_calls() {
    for (first_seed, input) in (seed(0)..).zip(corpus("")) {
        let original = input.shader.to_bytes();
        // One run may spend all its steps on declarations.
        let has_both = (first_seed..).take(50).any(|seed| {
            let variant = invent(&input.shader, seed);
            let context = format!("{} with seed {seed}", input.path.display());
            input.check_variant(&variant).expect(&context);
            input.check_subsequence(&variant, &mut Dice::new(seed)).expect(&context);
            let is_added = |op| count(&variant.module, op) > count(&original, op);
            is_added(Op::Function) && is_added(Op::FunctionCall)
        });
        assert!(has_both, "{} gets no function and call", input.path.display());
    }
}

#[test]
fn they_use_many_operations_but_each_run_only_some() {
    let input = corpus("empty_main.spv").remove(0);
    for op in [Op::Switch, Op::SpecConstantOp, Op::Undef, Op::SDiv, Op::Transpose, Op::CopyMemory] {
        let uses = |seed| count(&invent(&input.shader, seed).module, op) > 0;
        for (wanted, verb) in [(true, "have"), (false, "lack")] {
            let runs = seeds(0..2000).filter(|&seed| uses(seed) == wanted).take(5).count();
            assert_eq!(runs, 5, "too few runs {verb} {op:?}");
        }
    }
}

#[test]
fn an_optimiser_cannot_drop_them_even_without_facts() {
    let folder = tempfile::tempdir().unwrap();
    let optimised_size = |module: &[u8]| {
        let path = folder.path().join("module.spv");
        std::fs::write(&path, module).unwrap();
        // It fails or hangs on some variants, which then tell nothing.
        let mut command = Command::new("timeout");
        let output = command.args(["20", "spirv-opt", "-O", "-o", "-"]).arg(path).output().unwrap();
        output.status.success().then(|| opcodes(&output.stdout).len())
    };
    let input = corpus("crc_bits.spv").remove(0);
    let original = input.shader.to_bytes();
    let plain = optimised_size(&original).unwrap();
    for shader in [input.shader, Shader::load(&original).unwrap()] {
        let sizes = seeds(0..200).filter_map(|seed| optimised_size(&invent(&shader, seed).module));
        assert_usually("invented code is kept", sizes.map(|size| size > plain + 50));
    }
}

#[test]
fn a_function_shrinks_to_the_instructions_that_matter() {
    let input = corpus("empty_main.spv").remove(0);
    let is_interesting = |module: &[u8]| count(module, Op::Switch) > 0;
    let variants = seeds(0..2000).map(|seed| invent(&input.shader, seed));
    let shrinks_far = |variant: Variant| {
        let (steps, options) = (&variant.sequence.transformation, ShrinkOptions::default());
        let shrunk = shrink(&input.shader, steps, &options, |module| Ok(is_interesting(module)));
        let module = shrunk.unwrap().variant.module;
        input.check_valid(&module).unwrap();
        let added = opcodes(&module).len() - opcodes(&input.shader.to_bytes()).len();
        assert!(is_interesting(&module));
        count(&module, Op::LoopMerge) == 0 && added <= 30
    };
    let with_switch = variants.filter(|variant| is_interesting(&variant.module));
    assert_usually("little but the switch is left", with_switch.map(shrinks_far));
}

#[test]
fn a_chain_of_values_shrinks_to_its_ends() {
    let input = corpus("empty_main.spv").remove(0);
    let id = |id: u32| json!({ "operandType": 1, "operandData": [id] });
    let line = |op: Op, ty: u32, result: u32, operands: &[Value]| json!({ "opcode": op as u32, "resultTypeId": ty, "resultId": result, "inputOperand": operands });
    let none = json!({ "operandType": 39, "operandData": [0] });
    let instruction = [
        line(Op::Function, 100, 110, &[none, id(102)]),
        line(Op::Label, 0, 111, &[]),
        line(Op::BitReverse, 100, 112, &[id(101)]),
        line(Op::Not, 100, 113, &[id(112)]),
        line(Op::SNegate, 100, 114, &[id(113)]),
        line(Op::ReturnValue, 0, 0, &[id(114)]),
        line(Op::FunctionEnd, 0, 0, &[]),
    ];
    let steps: Vec<_> = serde_json::from_value(json!([
        { "addTypeInt": { "freshId": 100, "width": 32, "isSigned": true } },
        { "addConstantScalar": { "freshId": 101, "typeId": 100, "word": [5] } },
        { "addTypeFunction": { "freshId": 102, "returnTypeId": 100 } },
        { "addFunction": { "instruction": instruction } },
    ]))
    .unwrap();
    // Deleting what lies between would return a constant instead.
    let returns_reversed_bits = |module: &[u8]| {
        let mut needed = None;
        for (op, words) in instructions(module).into_iter().rev() {
            match (op, &words[..]) {
                (Op::ReturnValue, &[value]) => needed = Some(value),
                (Op::Not | Op::SNegate, &[_, result, operand]) if needed == Some(result) => {
                    needed = Some(operand)
                }
                _ => {}
            }
        }
        Ok(needed == Some(112))
    };
    let shrunk =
        shrink(&input.shader, &steps, &ShrinkOptions::default(), returns_reversed_bits).unwrap();
    assert_eq!([Op::Not, Op::SNegate].map(|op| count(&shrunk.variant.module, op)), [0, 0]);
}
